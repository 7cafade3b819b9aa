package provider

import "github.com/benthos-jms/benthos-jms/internal/selector"

// artemisSelectors renames the JMS headers in a selector, as Artemis's own JMS client does. The broker itself renames
// them only for an AMQP consumer of a queue.
var artemisSelectors = &selector.Dialect{
	Identifiers: map[string]selector.Rename{
		"JMSDeliveryMode": {Name: "AMQDurable", Values: map[string]string{"PERSISTENT": "DURABLE", "NON_PERSISTENT": "NON_DURABLE"}},
		"JMSExpiration":   {Name: "AMQExpiration"},
		"JMSMessageID":    {Name: "AMQUserID"},
		"JMSPriority":     {Name: "AMQPriority"},
		"JMSTimestamp":    {Name: "AMQTimestamp"},
		"JMSXGroupID":     {Name: "AMQGroupID"},
	},
	ReplacesValues:    true,
	RepairActiveMQ:    true,
	QuotedIdentifiers: true,
}

var qpidSelectors = &selector.Dialect{RepairActiveMQ: true, NullIsUnequal: true, Unseen: []string{"JMSXGroupID"}}

var classicSelectors = &selector.Dialect{RepairActiveMQ: true}
