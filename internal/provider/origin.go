package provider

import "github.com/benthos-jms/benthos-jms/internal/message"

// OriginAnnotation is Artemis's mark, which a transport also gives a message whose broker names its origin in a header.
const OriginAnnotation = "x-opt-ORIG-QUEUE"

// originMarks lists the annotations and properties in which brokers note the queue that they took a dead letter from.
// Where the queue's address has another name, the queue may be a subscription's, and only both together name it.
var originMarks = []struct{ queue, address string }{
	{OriginAnnotation, "x-opt-ORIG-ADDRESS"}, // Artemis has both of these.
	{"_AMQ_ORIG_QUEUE", "_AMQ_ORIG_ADDRESS"},
	{queue: "x-last-death-queue"}, // RabbitMQ has both of these.
	{queue: "x-first-death-queue"},
}

// NotedOrigin gives the queue from which a broker says that it dead-lettered a message, or zero.
func NotedOrigin(m *message.Message) message.Destination {
	mark := func(name string) string {
		value, ok := m.Annotations.Get(name)
		if !ok {
			value, _ = m.Properties.Get(name)
		}
		text, _ := value.(string)
		return text
	}
	for _, names := range originMarks {
		switch queue, address := mark(names.queue), mark(names.address); {
		case queue == "":
		case address == "" || address == queue:
			return message.Destination{Name: queue}
		default:
			return message.Destination{Name: address + artemis.Capabilities[AMQP].Names.QueueSeparator + queue}
		}
	}
	return message.Destination{}
}
