//go:build heavy

package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaKeysAndHeadersSurviveAVendorsClient(t *testing.T) {
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		testKafkaRoundTrip(t, "java: "+p.YAML(t), "redelivery: { block: true }, java: "+p.YAML(t), p.NewQueue(t))

		// Some clients take only a Java identifier as the name of a property.
		k, queue := harness.SharedKafka(t), p.NewQueue(t)
		topic := oddTopic(t, k, &kgo.Record{Value: []byte("0"), Headers: []kgo.RecordHeader{{Key: "x-request", Value: []byte("7")}}})
		bridge := harness.Run(t, kafkaInput(k, topic, kafkaDrain+", redelivery: { backoff: { initial_interval: 5ms, max_interval: 20ms } }")+
			fmt.Sprintf("output: { jms_output: { java: %s, destination: %s } }", p.YAML(t), queue))
		if bridge.Wait() == 0 {
			assert.Equal(t, harness.String("7"), p.Java(t).ReceiveOne(queue).Properties["x-request"])
		} else {
			assert.Contains(t, bridge.Logs(), "x-request")
		}
	})
}

func TestKafkaEveryJavaClientReadsOddRecords(t *testing.T) {
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		k := harness.SharedKafka(t)
		for _, client := range tg.Kind.Clients() {
			queue := tg.NewQueue(t)
			drainOf(t, kafkaInput(k, oddTopic(t, k, oddRecords()...), kafkaDrain)+
				fmt.Sprintf(`output: { jms_output: { urls: [ %q ], destination: %s, group_id: "${! @kafka_key }" } }`, tg.Sending().URL(), queue))
			first := tg.Java(t).Using(client).Receive(queue, len(oddRecords()))[0]
			assert.Equal(t, harness.String("00000000000000c8"), first.Properties["kafka_hex_kafka_key"], client)
		}
	})
}
