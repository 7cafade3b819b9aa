package integration

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The backlog is far past OpenMQ's 100 receives in a transaction, and in a long run its split is past the 1,000 sends.
func TestJavaRelaysABacklogInOrderWithNoTuning(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		n, parts := 450, sized(2, 12)
		in, out := harness.Name(t), harness.Name(t)
		p.Java(t).SendNumbered(in, n)
		relay := javaJob{from: through(t, p, in), output: joinedOutput(out), processors: fmt.Sprintf(
			"{ mapping: 'root = range(0, %d).map_each(i -> this * %[1]d + i)' }, { unarchive: { format: json_array } }", parts)}.run(t)
		assert.Equal(t, harness.Numbers(n*parts), p.Java(t).Audit(out))
		assert.Contains(t, relay.Logs(), fmt.Sprintf("Finished draining queue://%s: %d messages", in, n))
		p.WaitDepth(t, in, 0)
	}, harness.OpenMQProvider)
}

func TestJavaBrowsesAndDrainsBySelector(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		const n = 500 // This is past Classic's page of 400.
		queue := harness.Name(t)
		p.Java(t).SendNumbered(queue, n)
		browser := harness.Run(t, "input: { jms_input: { mode: browse, selector: 'n >= 50', "+through(t, p, queue)+" } }")
		require.Zero(t, browser.Wait())
		assert.Equal(t, between(50, n), printedNumbers(browser))

		drain := javaJob{from: through(t, p, queue), input: ", selector: 'n < 150'", output: toStdout}.run(t)
		assert.Equal(t, harness.Numbers(150), printedNumbers(drain))
		assert.Equal(t, between(150, n), p.Java(t).Audit(queue))
	}, harness.Classic5Provider, harness.ArtemisCore)
}

func TestJavaTakesOverADurableSubscriptionAndUnsubscribes(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		java, name := p.Java(t), harness.Name(t)
		topic, s := "topic://"+name, harness.Subscription{Name: "billing", ClientID: harness.Name(t), Durable: true, Selector: "n <> 1"}
		java.Subscribe(topic, s).Close()
		java.SendNumbered(topic, 4)
		job := javaJob{from: through(t, p, topic), output: toStdout,
			input: fmt.Sprintf(", client_id: %s, selector: %q, subscription: { name: billing, shared: false }", s.ClientID, s.Selector)}
		assert.Equal(t, []int{0, 2, 3}, printedNumbers(job.run(t)))
		require.Len(t, p.Subscriptions(t, name), 1)

		require.Zero(t, jmsCommand(t, "unsubscribe", harness.WriteFile(t, "config.yaml", job.String())).Wait())
		assert.Empty(t, p.Subscriptions(t, name))
	}, harness.Classic5Provider)
}

// JMS 1.1 has no shared subscriptions, so on Classic 5 one replica reads while the other stands by.
func TestJavaReplicasShareASubscription(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		const n = 300
		name := harness.Name(t)
		config := fmt.Sprintf("input: { jms_input: { %s, subscription: { name: %s }, redelivery: { block: true } } }", through(t, p, "topic://"+name), name)
		first, second := harness.Run(t, config), harness.Run(t, config)
		harness.Eventually(t, "both replicas to subscribe or stand by", func() bool {
			logs := first.Logs() + second.Logs()
			return strings.Count(logs, "Subscribed to")+strings.Count(logs, "Standing by") >= 2
		})
		p.Java(t).SendNumbered("topic://"+name, n)
		waitPrinted(t, n, first, second)
		require.Zero(t, first.Stop())
		require.Zero(t, second.Stop())
		assert.Equal(t, harness.Numbers(n), printedNumbers(first, second))
		subscriptions := p.Subscriptions(t, name)
		require.Len(t, subscriptions, 1)
		assert.True(t, subscriptions[0].Durable)
	}, harness.OpenMQProvider)
}

func TestJavaRequests(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		for fields, by := range map[string]harness.Correlation{
			"correlate: correlation_id":    harness.ByCorrelationID,
			"correlate: message_id":        harness.ByMessageID,
			"reply_to: " + harness.Name(t): harness.ByCorrelationID,
		} {
			queue := harness.Name(t)
			p.Java(t).Respond(queue, by)
			caller := newCaller(t, through(t, p, queue)+", timeout: 1m, "+fields)
			caller.CallSeries("a", 120)
			caller.CallSeries("b", 1)
			caller.Close()
		}
	}, harness.OpenMQProvider)
}

func TestJavaAnswersRequests(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		queue := harness.Name(t)
		harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { block: true } } }
pipeline: { processors: [ mapping: 'root = "re:" + content().string()' ] }
output: { reject_errored: { jms_output: { reply: true, transactions: join } } }`, through(t, p, queue)))
		for _, replyTo := range []string{harness.TempQueue, harness.TempTopic, harness.Name(t)} {
			ids, replies := p.Java(t).Request(queue, replyTo, harness.Text("a"))
			assert.Equal(t, "re:a", replies[0].Text, replyTo)
			assert.Equal(t, ids[0], replies[0].CorrelationID, replyTo)
		}
	}, harness.ArtemisQpid)
}

// The sink commits, the broker's commit never arrives, and those messages come again.
func TestJavaJoinsASinkExactlyOnce(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		const n = 250
		drain := func(t *testing.T, output string) {
			queue, proxy, commits := harness.Name(t), p.Proxy(t), 0
			p.Java(t).SendNumbered(queue, n)
			proxy.Hook(func(c harness.Chunk) harness.Verdict {
				if c.Direction == harness.ToBroker && p.IsCommit(c.Data) {
					if commits++; commits == 3 {
						return harness.CutBefore
					}
				}
				return harness.Pass
			})
			relay := javaJob{from: through(t, p.At(proxy.Addr()), queue), output: output,
				processors: `log: { message: 'redelivered ${! @jms_redelivered }' }`}.run(t)
			assert.Contains(t, relay.Logs(), "redelivered true")
			p.WaitDepth(t, queue, 0)
		}
		t.Run("sqlite", func(t *testing.T) {
			db := harness.NewDatabase(t, "sqlite")
			db.Query(numberTable)
			drain(t, intoSQL{db: db, output: joinedSQL}.component())
			assert.Equal(t, harness.Numbers(n), db.Numbers(allNumbers))
		})
		t.Run("kafka", func(t *testing.T) {
			k, topic := harness.SharedKafka(t), harness.Name(t)
			drain(t, fmt.Sprintf("kafka_output: { seed_brokers: [ %q ], topic: %s, transactions: join }", k.Addr(), topic))
			assert.ElementsMatch(t, harness.Numbers(n), k.Audit(t, topic))
		})
	}, harness.OpenMQProvider)
}

func TestJavaLooksUpAFactoryAndDestinations(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.OpenMQProvider)
	java, directory := p.Java(t), harness.NewDirectory(t, p)
	lib := harness.LibDir(t, append(p.Classpath(t), p.Kind.Jars(t, "^fscontext")...))
	for _, c := range []struct{ name, properties, attribute string }{{"bindings", directory.Bindings, ""}, {"ldap", directory.LDAP, "cn="}} {
		t.Run(c.name, func(t *testing.T) {
			connection := fmt.Sprintf("java: { classpath: [ %s/*.jar ] }, jndi: { connection_factory: %sfactory, properties: %s }", lib, c.attribute, c.properties)
			name := func(name string) string { return "jndi:" + c.attribute + name }
			java.SendNumbered(directory.Prefix+"_in", 5)
			relay := javaJob{from: connection + ", destination: " + name("in"), dead: name("dead"), output: joinedOutput(name("out")),
				processors: `mapping: 'root = if this == 4 { throw("poison") } else { this }'`}.run(t)
			assert.ElementsMatch(t, harness.Numbers(4), java.Audit(directory.Prefix+"_out"))
			assert.Equal(t, []int{4}, java.Audit(directory.Prefix+"_dead"))
			assert.NotContains(t, relay.Logs(), "ldap-secret")
			if c.name == "ldap" {
				return
			}

			// Read as a queue, a topic would get a subscription that loses whatever comes between connections.
			topic := javaJob{from: connection + ", destination: " + name("news"), output: toStdout}
			refused := harness.Run(t, topic.String())
			assert.Equal(t, 1, refused.Wait())
			assert.Contains(t, refused.Logs(), "topic://jndi:")
			topic.input = ", subscription: { name: " + directory.Prefix + " }"
			requireExit(t, harness.Run(t, topic.String()), exitUnconfirmed, "other consumers may hold some")
			assert.True(t, p.Subscriptions(t, directory.Prefix+"_news")[0].Durable)
		})
	}
}

func TestJavaIsChecked(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		in := harness.Name(t)
		code, output := runCheck(t, javaJob{from: through(t, p, in), output: joinedOutput("out")}.String())
		require.Zero(t, code, output)
		assert.Regexp(t, `java:\S+ConnectionFactory .* Java.* at least once, a transaction per epoch`, output)
		assert.Contains(t, output, "exactly once, in the input's transaction")
		assert.False(t, p.Queue(t, in).Exists)
	}, harness.Classic5Provider)
}

func TestABadJavaBlockEndsTheRunWithOneError(t *testing.T) {
	t.Parallel()
	p := harness.SharedProvider(t, harness.Classic5Provider)
	for _, c := range []struct {
		field string
		value any
		names string
	}{
		{"command", "/absent/java", "java.command"},
		{"classpath", []string{"/absent/*.jar"}, "java.classpath"},
		{"connection_factory_class", "com.example.Absent", "java.connection_factory_class"},
		{"connection_factory_properties", map[string]string{"brokerURL": "tcp://" + p.Addr(), "pasword": "hunter2"}, "java.connection_factory_properties.pasword"},
		{"connection_factory_properties", map[string]string{"brokerURL": "tcp://" + p.Addr(), "closeTimeout": "hunter2"}, "java.connection_factory_properties.closeTimeout"},
	} {
		block := p.JavaBlock(t)
		block[c.field] = c.value
		text, err := json.Marshal(block)
		require.NoError(t, err)
		run := harness.Run(t, fmt.Sprintf("input: { jms_input: { java: %s, destination: q, redelivery: { block: true } } }", text))
		assert.Equal(t, 1, run.Wait(), c.names)
		assert.Contains(t, run.Logs(), c.names)
		assert.Equal(t, 1, strings.Count(run.Logs(), "level=error"), run.Logs())
		assert.NotContains(t, run.Logs(), "hunter2")
	}
}

func TestJavaSamplesRelay(t *testing.T) {
	t.Parallel()
	for sample, name := range map[string]harness.ProviderName{"openwire": harness.Classic5Provider, "artemis_core": harness.ArtemisCore} {
		t.Run(sample, func(t *testing.T) {
			p, orders, invoices := harness.SharedProvider(t, name), harness.Name(t), harness.Name(t)
			p.Java(t).Send(orders, harness.Text(`{"id":7,"quantity":3,"price":20}`))
			relay := harness.Start(t, []string{"run", "config/java_" + sample + ".yaml"}, "HTTP_ADDRESS=127.0.0.1:0",
				"JMS_JARS="+harness.LibDir(t, p.Classpath(t))+"/*.jar", "JMS_URL=tcp://"+p.Addr(), "ORDERS="+orders, "INVOICES="+invoices)
			assert.JSONEq(t, `{"order":7,"total":60}`, p.Java(t).ReceiveOne(invoices).Text)
			require.Zero(t, relay.Stop())
			p.WaitDepth(t, orders, 0)
		})
	}
}
