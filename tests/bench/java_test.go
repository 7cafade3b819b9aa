package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var javaOptions = flag.String("java-options", "", "the java.options with which BenchmarkJava runs our child JVM")

// BenchmarkJava compares our relay through a vendor's client with a bare loop and with Camel. All use the same client,
// set up as brokers.Peer does it, and one session. Our figures for CPU and memory are those of both processes together.
func BenchmarkJava(b *testing.B) {
	var r ratios
	b.Run("loop", func(b *testing.B) {
		us := throughCore(b)
		jvm := startPeer(b, us.broker, harness.Core, roomyHeap)
		loop, staged := jvm.loop(epochSize, 1), jvm.staged(epochSize)
		compareWithLoops(b, us, loop, staged)
		r.add("jvm_vs_java_loop", us, loop, rate)
		r.add("jvm_vs_staged_loop", us, staged, rate)
		r.add("staged_loop_vs_java_loop", staged, loop, rate)
	})
	b.Run("camel", func(b *testing.B) {
		us := throughCore(b)
		camel := startPeer(b, us.broker, harness.Core).camel(1)
		camel.warmUp(b, jitMessages/6)
		compareThroughJava(b, us, camel)
		r.add("jvm_vs_camel_default", us, camel, rate)
		r.add("jvm_rss_vs_camel", us, camel, memory)
		r.add("jvm_private_memory_vs_camel", us, camel, private)
	})
	r.print()
}

// BenchmarkWaitingClients makes the comparison with a loop on the clients that we have wait for each send.
func BenchmarkWaitingClients(b *testing.B) {
	var r ratios
	for _, other := range []struct {
		client harness.Client
		ours   func(*testing.B) *contender
	}{{harness.QpidJMS, throughQpid}, {harness.OpenWire, throughOpenWire}} {
		b.Run(string(other.client), func(b *testing.B) {
			us := other.ours(b)
			loop := startPeer(b, us.broker, other.client, roomyHeap).loop(epochSize, 1)
			compareWithLoops(b, us, loop)
			r.add(fmt.Sprintf("jvm_vs_%s_loop", other.client), us, loop, rate)
		})
	}
	r.print()
}

func compareWithLoops(b *testing.B, us *contender, loops ...*contender) {
	for _, loop := range loops {
		loop.warmUp(b, 2*jitMessages)
		loop.lead, loop.count = us.lead, us.count
	}
	compareThroughJava(b, append([]*contender{us}, loops...)...)
}

func compareThroughJava(b *testing.B, all ...*contender) {
	interleave(b, all...)
	table("Queue to queue through a vendor's client", all, rateColumn, cpuColumn, memoryColumn, privateColumn)
}

// throughCore asks for the stock prefetch, as the other two do. The loop has four times that, which gains us nothing.
func throughCore(b *testing.B) *contender {
	p := harness.SharedProvider(b, harness.ArtemisCore)
	return throughJava(b, p.Broker, harness.Core, p.Classpath(b), "org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory",
		"brokerURL", "tcp://"+p.Addr()+"?producerWindowSize=-1&cacheDestinations=true&consumerWindowSize=1048576")
}

func throughQpid(b *testing.B) *contender {
	p := harness.SharedProvider(b, harness.ArtemisQpid)
	return throughJava(b, p.Broker, harness.QpidJMS, p.Classpath(b), "org.apache.qpid.jms.JmsConnectionFactory",
		"remoteURI", "amqp://"+p.Addr()+"?jms.prefetchPolicy.all=1000")
}

func throughOpenWire(b *testing.B) *contender {
	classic := harness.Shared(b, harness.Classic)
	jars := classic.Kind.Jars(b, `^(activemq-client|hawtbuf-\d|jakarta\.jms-api|slf4j-api)`)
	return throughJava(b, classic, harness.OpenWire, jars, "org.apache.activemq.ActiveMQConnectionFactory",
		"brokerURL", "tcp://"+classic.NativeAddr()+"?tcpNoDelay=true&jms.alwaysSessionAsync=false&jms.copyMessageOnSend=false&jms.watchTopicAdvisories=false"+
			"&jms.prefetchPolicy.all=1000")
}

// throughJava is our joined relay with a java block, whose factory takes a URL in one setter.
func throughJava(b *testing.B, broker *harness.Broker, client harness.Client, jars []string, factory, setter, url string) *contender {
	java, err := json.Marshal(map[string]any{
		"classpath": jars, "options": append([]string{}, strings.Fields(*javaOptions)...),
		"connection_factory_class": factory, "connection_factory_properties": map[string]string{setter: url},
	})
	require.NoError(b, err)
	us := ours(b, fmt.Sprintf("%s, %s in a child JVM", product, clientTitles[client]), relaying, broker, func(j job) string {
		return fmt.Sprintf(`input: { jms_input: { java: %s, destination: %s, redelivery: { dead_letter: DLQ } } }
output: { reject_errored: { jms_output: { destination: %s, transactions: join } } }`, java, j.in, j.out)
	})
	us.filler = client
	// The peers stay warm between runs, but each of our runs has a new JVM. So the clock starts once that has warmed up.
	us.lead, us.count = jitMessages/2, jitMessages
	return us
}
