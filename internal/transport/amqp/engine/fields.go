package engine

// AMQP identifies a field by its position in a list. These are the positions that the adapter uses.

// The performatives (part 2, section 2.7), and the outcome of SASL (part 5, section 5.3.3.5).
const (
	openMaxFrameSize, openOffered, openDesired, openProperties = 2, 7, 8, 9

	beginNextOutgoingID, beginIncomingWindow, beginOutgoingWindow = 1, 2, 3

	attachName, attachHandle, attachRole, attachSource, attachTarget = 0, 1, 2, 5, 6
	attachInitialCount, attachMaxSize, attachOffered, attachDesired  = 9, 10, 11, 12

	flowNextIncomingID, flowIncomingWindow, flowHandle     = 0, 1, 4
	flowDeliveryCount, flowLinkCredit, flowDrain, flowEcho = 5, 6, 8, 9

	transferHandle, transferID, transferFormat   = 0, 1, 3
	transferMore, transferState, transferAborted = 5, 7, 9

	dispositionRole, dispositionFirst, dispositionLast = 0, 1, 2
	dispositionSettled, dispositionState               = 3, 4

	detachHandle, detachClosed, detachError = 0, 1, 2

	closeError      = 0 // the same in end
	saslOutcomeCode = 0
)

// An error (part 2, section 2.8.14), and the delivery states (part 3, section 3.4, and part 4, section 4.5).
const (
	errorCondition, errorDescription, errorInfo        = 0, 1, 2
	rejectedError, declaredTxnID, transactionalOutcome = 0, 0, 1
)

// A source and a target (part 3, sections 3.5.3 and 3.5.4).
const (
	sourceAddress, sourceExpiry, sourceMode, sourceFilter    = 0, 2, 6, 7
	sourceDefaultOutcome, sourceOutcomes, sourceCapabilities = 8, 9, 10
	targetDynamic, targetNodeProperties, targetCapabilities  = 4, 5, 6
	sourceFieldCount, targetFieldCount                       = 11, 7
)
