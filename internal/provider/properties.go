package provider

// These are vendors' properties that have a meaning for us. They keep it on any broker, since a message may have come
// from any other.
const (
	// DuplicateIDProperty makes Artemis drop a message whose value it has seen.
	DuplicateIDProperty = "_AMQ_DUPL_ID"
	// LastValueProperty makes Artemis replace the message that has the same value.
	LastValueProperty = "_AMQ_LVQ_NAME"
	// GroupIDProperty is Artemis's name for JMSXGroupID.
	GroupIDProperty = "_AMQ_GROUP_ID"
	// GroupSeqProperty is Artemis's name for JMSXGroupSeq.
	GroupSeqProperty = "_AMQ_GROUP_SEQUENCE"
	// DeliveryTimeProperty is Artemis's name for JMSDeliveryTime.
	DeliveryTimeProperty = "_AMQ_SCHED_DELIVERY"
	// ResourceProperty names the target of a request of the form JSONOperations.
	ResourceProperty = "_AMQ_ResourceName"
	// OperationProperty names what such a request asks for.
	OperationProperty = "_AMQ_OperationName"
	// BinaryPropertyPrefix starts the only properties that a client wants as bytes, such as IBM's message id.
	BinaryPropertyPrefix = "JMS_IBM_MQMD_"
)

// InstructsBroker reports whether a property is in a namespace that a broker reads for its orders.
func InstructsBroker(name string) bool { return Listed([]string{"_AMQ_*", "_HQ_*", "AMQ_*"}, name) }
