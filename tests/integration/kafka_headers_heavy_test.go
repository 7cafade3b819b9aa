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
		var garbled []string
		if p.Name == harness.Classic5Provider {
			garbled = []string{"emoji"} // That client replaces such a character in a property.
		}
		testKafkaRoundTrip(t, p.Broker, "java: "+p.YAML(t), "redelivery: { block: true }, java: "+p.YAML(t), garbled...)

		// Some clients take only a Java identifier as the name of a property.
		k, queue := harness.SharedKafka(t), p.NewQueue(t)
		topic := oddTopic(t, k, &kgo.Record{Value: []byte("0"), Headers: []kgo.RecordHeader{{Key: "x-request", Value: []byte("7")}}})
		createTopic(t, k, topic+".dead", 1)
		drainOf(t, kafkaInput(k, topic, kafkaDrain+kafkaRedelivery(topic))+
			fmt.Sprintf("output: { jms_output: { java: %s, destination: %s } }", p.YAML(t), queue))
		if letters := k.Records(t, topic+".dead"); len(letters) == 0 {
			assert.Equal(t, harness.String("7"), p.Java(t).ReceiveOne(queue).Properties["x-request"])
		} else {
			assert.Contains(t, letters[0].Headers["dead_letter_reason"], "x-request")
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
