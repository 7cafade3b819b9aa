package provider

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Management describes how a broker answers requests for a queue's counters. The zero value is a broker that does not.
type Management struct {
	Form ManagementForm
	// Address is where the requests go.
	Address string
	// LegacyPrefix is one that a broker may be set to strip from a queue's name.
	LegacyPrefix string
	// QueueType is a ManagementNode's name for the type of a queue.
	QueueType string
	// HoldAttribute, if set, is true of a queue that keeps its scheduled messages among the others until they are due.
	HoldAttribute string
	// SharedQueue, if set, names the queue of a durable subscription that belongs to no client id.
	SharedQueue func(subscription string) string
}

// ManagementForm is a way to word such requests.
type ManagementForm uint8

// The forms of management.
const (
	NoManagement ManagementForm = iota
	// JSONOperations names an operation in properties, with its arguments and its result as JSON. It is the only form
	// with a counter of scheduled messages, or of those that match a selector.
	JSONOperations
	// ManagementNode is that of the OASIS draft, AMQP Management.
	ManagementNode
	// StatisticsPlugin puts the queue's name after Address. The broker may well be without the plugin.
	StatisticsPlugin
	// HTTPOverAMQP is that of the OASIS draft of this name, on a pair of links.
	HTTPOverAMQP
)

// Takes reports whether a message that is sent to a destination could reach the management.
func (m Management) Takes(to message.Destination) bool {
	return m.Address != "" && strings.Contains(strings.ToLower(to.Name), strings.ToLower(m.Address))
}
