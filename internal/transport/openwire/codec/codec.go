// Package codec reads and writes version 12 of OpenWire, the protocol of ActiveMQ Classic. It does no I/O.
//
// It has only the loose encoding, without the cache of repeated objects. Each frame then stands alone, so one that is too
// large or malformed can be passed over. A frame is its length, a type and that type's fields. Every field that may be null
// starts with a flag that says whether it is there.
//
// The name of a Java class is only ever text here, and a serialized object is only bytes.
package codec

import "errors"

// Version is the version of the protocol that this package has. Classic has spoken it since 5.14.
const Version = 12

// ErrMalformed is the error for bytes that are not the OpenWire that they should be.
var ErrMalformed = errors.New("malformed OpenWire encoding")

// The types of the commands. Each starts with an id, and a flag that asks for an answer, except for the first.
const (
	typeWireFormatInfo         = 1
	typeBrokerInfo             = 2
	typeConnectionInfo         = 3
	typeSessionInfo            = 4
	typeConsumerInfo           = 5
	typeProducerInfo           = 6
	typeTransactionInfo        = 7
	typeDestinationInfo        = 8
	typeRemoveSubscriptionInfo = 9
	typeKeepAliveInfo          = 10
	typeShutdownInfo           = 11
	typeRemoveInfo             = 12
	typeFlushCommand           = 15
	typeConnectionError        = 16
	typeConsumerControl        = 17
	typeConnectionControl      = 18
	typeMessagePull            = 20
	typeMessageDispatch        = 21
	typeMessageAck             = 22
	typeMessage                = 23
	typeBytesMessage           = 24
	typeMapMessage             = 25
	typeObjectMessage          = 26
	typeStreamMessage          = 27
	typeTextMessage            = 28
	typeBlobMessage            = 29
	typeResponse               = 30
	typeExceptionResponse      = 31
)

// The types of the objects within commands. Those of the four kinds of destination are in the order of message.Kind.
const (
	typeNetworkBridgeFilter = 91
	typeQueue               = 100
	typeTopic               = 101
	typeTempQueue           = 102
	typeTempTopic           = 103
	typeMessageID           = 110
	typeLocalTransactionID  = 111
	typeXATransactionID     = 112
	typeConnectionID        = 120
	typeSessionID           = 121
	typeConsumerID          = 122
	typeProducerID          = 123
	typeBrokerID            = 124
)

// null stands for an absent field of any type.
const null = 0

// magic starts the greeting of both sides.
const magic = "ActiveMQ"

// The options that we read or write in a greeting.
const (
	optionNoDelay        = "TcpNoDelayEnabled"
	optionInactivity     = "MaxInactivityDuration"
	optionFirstDelay     = "MaxInactivityDurationInitalDelay" // The broker spells it so.
	optionMaxFrameSize   = "MaxFrameSize"
	optionLimitsFrames   = "MaxFrameSizeEnabled"
	optionProviderName   = "ProviderName"
	optionProviderNumber = "ProviderVersion"
)
