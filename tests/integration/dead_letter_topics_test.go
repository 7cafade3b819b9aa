package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const notKept = "is no lasting queue"

// poisoning is the config of an input whose every message is a dead letter.
func poisoning(connection, from, dead string) string {
	return fmt.Sprintf(`
input: { jms_input: { %s, destination: %q, redelivery: { max_attempts: 1, dead_letter: %q } } }
output: { reject: poison }
`, connection, from, dead)
}

func TestTopicInAJNDIFileIsNoPlaceForDeadLetters(t *testing.T) {
	t.Parallel()
	jndi := jndiFile(t, "connectionfactory.main=amqp://127.0.0.1:1", "topic.dead=orders.dead")
	for _, dead := range []string{"jndi:dead", "jndi:dynamicTopics/orders.dead"} {
		p := harness.Run(t, poisoning(jndi, "orders", dead))
		assert.Equal(t, 1, p.Wait())
		assert.Contains(t, p.Logs(), notKept)
	}
}

func TestTopicInJavasJNDIIsNoPlaceForDeadLetters(t *testing.T) {
	if !harness.Heavy {
		t.Skip("it starts a directory and a client, each in a JVM")
	}
	t.Parallel()
	p := harness.SharedProvider(t, harness.OpenMQProvider)
	directory := harness.NewDirectory(t, p)
	connection := fmt.Sprintf("java: { classpath: [ %s/*.jar ] }, jndi: { connection_factory: factory, properties: %s }",
		harness.LibDir(t, append(p.Classpath(t), p.Kind.Jars(t, "^fscontext")...)), directory.Bindings)
	p.Java(t).SendNumbered(directory.Prefix+"_in", 1)
	harness.Run(t, poisoning(connection, "jndi:in", "jndi:news")).WaitLog(notKept)
	assert.Equal(t, []int{0}, p.Java(t).Audit(directory.Prefix+"_in"))
}

// The name is written as a queue's, but the broker knows it as a multicast address or an exchange, with no subscriber.
func TestDeadLetterForATopicInDisguiseIsKept(t *testing.T) {
	t.Parallel()
	roads := []road{artemisAMQP, artemisSTOMP, artemisOwn, {kind: harness.Qpid, protocol: harness.AMQP}}
	if harness.Heavy {
		roads = append(roads, artemisCore, artemisQpid)
	}
	for _, r := range roads {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			b, from, dead := harness.Shared(t, r.kind), harness.Name(t), "amq.topic/"+harness.Name(t)
			if r.kind == harness.Artemis {
				dead = harness.Name(t)
				b.Java(t).SendNumbered("topic://"+dead, 1)
			}
			b.Java(t).SendNumbered(from, 1)
			p := harness.Run(t, poisoning(strings.TrimPrefix(r.fields(t), "redelivery: { block: true }, "), from, dead))
			harness.Eventually(t, "the letter to move or be refused", func() bool {
				return b.Queue(t, from).Depth == 0 || strings.Contains(p.Logs(), "refused")
			})
			p.Stop()
			require.Equal(t, 1, b.Queue(t, from).Depth+b.Queue(t, dead).Depth)
		})
	}
}
