package integration

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// avroOrders is a new topic whose subject has the samples' schema.
type avroOrders struct {
	kafka  harness.Kafka
	client harness.Confluent
	// env points a sample at the topic and the registry.
	env []string
}

func newAvroOrders(t *testing.T) avroOrders {
	k, registry, topic := harness.SharedKafka(t), harness.SharedRegistry(t), harness.Name(t)
	createTopic(t, k, topic, 1)
	registry.Register(t, topic+"-value", sr.Schema{Schema: readText(t, filepath.Join(harness.Root(), "config", "order.avsc"))})
	return avroOrders{k, harness.Confluent{URL: registry.URL(), Type: sr.TypeAvro, Topic: topic},
		[]string{"KAFKA_BROKERS=" + k.Addr(), "TOPIC=" + topic, "REGISTRY_URL=" + registry.URL()}}
}

func xmlOrder(n int, price string) harness.Message {
	return harness.Text(fmt.Sprintf(`<order id="%04d"><customer>Müller</customer><placed>2026-03-05T10:00:00+01:00</placed>`+
		`<item><sku>pen</sku><quantity>%d</quantity><price>%s</price></item></order>`, n, n, price))
}

// pythonOrder is that order with a price of 19.90, as Confluent's client has it.
func pythonOrder(n int) string {
	return fmt.Sprintf(`{'id': '%04d', 'customer': 'Müller', 'placed': datetime.datetime(2026, 3, 5, 9, 0, tzinfo=datetime.timezone.utc), `+
		`'items': [{'sku': 'pen', 'quantity': %d, 'price': Decimal('19.90')}]}`, n, n)
}

func TestRegistrySampleMovesXMLOrdersToAvroOnceThroughKills(t *testing.T) {
	t.Parallel()
	const kills, wave = 3, 200
	orders, tg := newAvroOrders(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, dead, proxy := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tg.Proxy(t)
	start := func(mode string) *harness.Process {
		return startConfig(t, "xml_orders_to_avro", tg,
			append(orders.env, "JMS_URL="+proxy.URL(), "XML_ORDERS="+in, "DEAD_ORDERS="+dead, "MODE="+mode)...)
	}

	// Each process is killed as it acks, which is after Kafka has committed. So the broker delivers those orders again.
	var want []string
	for range kills {
		var messages []harness.Message
		for range wave {
			messages, want = append(messages, xmlOrder(len(want), "19.90")), append(want, pythonOrder(len(want)))
		}
		tg.Java(t).Send(in, messages...)
		var acked atomic.Bool
		proxy.Hook(func(c harness.Chunk) harness.Verdict {
			const disposition = "\x00\x53\x15"
			// A process that reconnected before its kill would use up the orders' deliveries.
			if acked.Load() || c.Direction == harness.ToBroker && bytes.Contains(c.Data, []byte(disposition)) {
				acked.Store(true)
				return harness.CutBefore
			}
			return harness.Pass
		})
		doomed := start("stream")
		harness.Eventually(t, "an ack", acked.Load)
		doomed.Kill()
		tg.WaitConsumers(t, in, 0)
	}
	require.Equal(t, len(want), tg.Queue(t, in).Depth, "an ack got through")
	proxy.Hook(nil)
	tooFine := xmlOrder(len(want), "19.901")
	tg.Java(t).Send(in, tooFine)
	require.Zero(t, start("drain").Wait())

	var payloads [][]byte
	for _, record := range orders.kafka.Records(t, orders.client.Topic) {
		payloads = append(payloads, record.Value)
	}
	require.Equal(t, len(want), len(payloads), "records")
	assert.Equal(t, want, slices.Sorted(slices.Values(orders.client.Read(t, payloads...))))
	letter := tg.Java(t).ReceiveOne(dead)
	assert.Equal(t, tooFine.Text, letter.Text)
	assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "field items[0].price")
	tg.WaitDepth(t, dead, 0)
	tg.WaitDepth(t, in, 0)
}

func TestRegistrySampleMovesConfluentsAvroToAQueue(t *testing.T) {
	t.Parallel()
	orders, tg := newAvroOrders(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	out, topic := tidyQueue(t, tg.Broker), orders.client.Topic
	tombstone := &kgo.Record{Topic: topic, Key: []byte("0006")}
	order := &kgo.Record{Topic: topic, Value: orders.client.Write(t, pythonOrder(7))[0]}
	require.NoError(t, kafkaClient(t, orders.kafka).ProduceSync(t.Context(), tombstone, order).FirstErr())

	env := append([]string{"GROUP=" + topic, "ORDERS=" + out}, orders.env...)
	initSample(t, "avro_to_queue", tg, env...)
	p := startConfig(t, "avro_to_queue", tg, env...)
	assert.Equal(t, `{"customer":"Müller","id":"0007","items":[{"price":19.90,"quantity":7,"sku":"pen"}],"placed":"2026-03-05T09:00:00Z"}`,
		tg.Java(t).ReceiveOne(out).Text)
	require.Zero(t, p.Stop())
	tg.WaitDepth(t, out, 0)
}
