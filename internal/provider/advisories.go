package provider

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Advisories describes the messages by which a broker announces each consumer of a queue. It repeats them to a new
// subscriber. The zero value is a broker that sends none.
type Advisories struct {
	// ConsumerTopic comes before the queue's name, in which Comma stands for each comma.
	ConsumerTopic, Comma string
	// CountProperty holds the number of the queue's consumers and browsers.
	CountProperty string
}

// TopicOf gives the topic that announces the consumers which spell their queue so.
func (a Advisories) TopicOf(queue string) message.Destination {
	return message.Destination{Kind: message.Topic, Name: a.ConsumerTopic + strings.ReplaceAll(queue, ",", a.Comma)}
}

// ListOfItself is the name of a list that has a queue twice, as the broker reads it from a Dialect's BrowseAddress.
func ListOfItself(queue string) string {
	list := Dialect{ListsCreateNothing: true}
	return strings.TrimPrefix(list.BrowseAddress(message.Queue.Prefix()+queue), message.Queue.Prefix())
}

// Queues lists the queues, or wildcards, that a source names, without their options.
func (n *Names) Queues(source message.Destination) (queues []message.Destination) {
	for _, member := range n.members(n.withoutOptions(source)) {
		if member.Kind == message.Queue {
			queues = append(queues, member)
		}
	}
	return queues
}
