package provider

import (
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// STOMPQuirks is how a broker's STOMP differs from that of others. An empty header name means that the broker has no
// such header.
type STOMPQuirks struct {
	Dialect

	// ReplyPrefixes stand in for Prefixes in the reply-to header, where they differ.
	ReplyPrefixes [4]string
	// ReplyQueuePrefix is set where we put a queue's name alone in reply-to, and the broker delivers it
	// after this prefix. TempNames are then the starts of the names that it gives to temporary queues.
	ReplyQueuePrefix string
	TempNames        []string
	// AMQPTopicPrefix starts a reply-to in which an AMQP sender named a topic. The name is escaped as in a URL.
	AMQPTopicPrefix string
	// ExistingQueuePrefix addresses a queue in SUBSCRIBE, where the usual prefix would declare it.
	ExistingQueuePrefix string
	// SendKindHeader and SubscribeKindHeader state a destination's kind, as its entry in KindNames.
	SendKindHeader, SubscribeKindHeader string
	KindNames                           [4]string
	// NameSyntax lists the characters that the broker does not read as part of a destination's name.
	NameSyntax string
	// CommandAddress is where the properties that start with CommandPrefix are the sender's commands, and are not escaped.
	CommandAddress, CommandPrefix string
	// ReceiptStalls lists the characters that make a name stand for several queues, where the broker holds their
	// messages back until it has receipted the SUBSCRIBE, and then fails to wake them.
	ReceiptStalls string
	// TempKind is the kind of destination that serves as a temporary queue. TempPrefix is how the
	// connection that owns one addresses it.
	TempKind   message.Kind
	TempPrefix string
	// TempTopicPrefix is the same for a temporary topic, where the broker has both kinds.
	TempTopicPrefix string
	// TempHeaders are the names and values with which SUBSCRIBE makes such a queue.
	TempHeaders []string

	// SelectorHeader, SubscriptionHeader and BrowseHeader ask for what Capabilities offers. The last also
	// marks the frame that ends a browse.
	SelectorHeader, SubscriptionHeader, BrowseHeader string
	// NoLocalHeader is set where a durable subscription is emptied unless its noLocal flag is repeated.
	NoLocalHeader string

	// PrefetchHeader bounds what a subscription holds unacked.
	PrefetchHeader string
	// MaxPrefetch, where set, is the largest value of that header.
	MaxPrefetch int64
	// SmallestFrame is set where the prefetch counts the bytes of frames, not messages. No MESSAGE
	// frame is shorter, leaving out its subscription's id.
	SmallestFrame int64
	// AckByMessageID is set where the ack id is the message-id, and a property could pose as the ack header.
	AckByMessageID bool
	// AcksOwnIDsOnly is set where an ACK fails unless the message's id is in the broker's own form,
	// which ends in three numbers. An AMQP sender's id is not.
	AcksOwnIDsOnly bool
	// AbortAfterAcks is set where the broker remembers committed acks until the next ABORT, and scans
	// them at every COMMIT.
	AbortAfterAcks bool
	// SyncsForReceipts is set where the broker syncs its disk for each SEND that asks for a receipt, even in a
	// transaction, and where the end of a browse comes after the errors of all earlier frames.
	SyncsForReceipts bool
	// CleanCloseSkipsCount is set where messages given back by UNSUBSCRIBE or DISCONNECT do not count as
	// delivered. Only hanging up marks them.
	CleanCloseSkipsCount bool

	// EndsWithNewline is set where the broker follows every frame's NUL with a newline.
	EndsWithNewline bool
	// MaxHeaders and MaxHeaderBytes, where set, are the limits past which the broker drops the connection.
	MaxHeaders, MaxHeaderBytes int
	// MaxHeadersSince is the first version that has MaxHeaders, unless all have it.
	MaxHeadersSince []int
	// MaxFrameBytes, where set, is the size of frame past which the broker drops the connection.
	MaxFrameBytes int

	// LengthOnText is set where text has a content-length too. A bytes message is then told apart by having that
	// header before message-id.
	LengthOnText bool
	// SizedText is set where amq-msg-type makes text of a body with a content-length, so it may hold NUL.
	SizedText bool
	// BlanksBodies is set where a map, stream or object body arrives as empty text.
	BlanksBodies bool
	// MisreadsBodies is set where a map, stream or object body may also arrive as garbled text.
	MisreadsBodies bool
	// NativeClientHeader is a header that the broker's own client puts on every message, and no AMQP client does.
	NativeClientHeader string

	// EncodedHeader is the header of a message whose body is a whole AMQP message, still encoded.
	EncodedHeader string
	// EncodedType is the type header of a message whose body alone is so encoded, which we can read.
	EncodedType string
	// TypedByContent is set where every body is bytes, and only its content type marks it as text.
	TypedByContent bool

	// IDHeader holds the JMS message id of a delivery.
	IDHeader string
	// AssumesPriority is set where a message with no priority gets that of JMS, and where a header is worth saving.
	AssumesPriority bool
	// KeepsTimestamp is set where a sender may choose the timestamp.
	KeepsTimestamp     bool
	TimestampInSeconds bool
	// TimeToLiveHeader stands in for expires, and counts milliseconds from now.
	TimeToLiveHeader string
	// DeliveryCountHeader counts a message's earlier deliveries.
	DeliveryCountHeader string
	// GroupHeader stands in for JMSXGroupID.
	GroupHeader string
	// GroupSeqHeader sets JMSXGroupSeq.
	GroupSeqHeader string
	// DeliveryTimeHeader delays a message until an epoch time, and DelayHeader by some milliseconds.
	DeliveryTimeHeader, DelayHeader string
	// ScheduledHeader is set where the broker's scheduler may be turned off. It names a header that the scheduler adds
	// to the messages that it has delayed.
	ScheduledHeader string
	// LastOwnHeader, where a delivery has it, is followed only by properties.
	LastOwnHeader string
	// DeadLetterHeader marks a message that the broker has dead-lettered, and OriginHeader then says from where.
	DeadLetterHeader, OriginHeader string
	// InternalHeaders lists the headers that the broker adds for itself. A final * stands for any ending.
	InternalHeaders []string

	// Causes explain and classify errors, for which STOMP has no codes.
	Causes []Cause
}

// At gives the quirks of one version of the broker, such as "4.2.5".
func (q STOMPQuirks) At(version string) *STOMPQuirks {
	var numbers []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part) // What we cannot read counts as early, so that the broker decides.
		numbers = append(numbers, n)
	}
	if slices.Compare(numbers, q.MaxHeadersSince) < 0 {
		q.MaxHeaders = 0
	}
	return &q
}

// Cause is a known reason for an ERROR frame.
type Cause struct {
	Text    string // found at the head of the frame's message header or body
	Meaning string // empty where the frame's own words will do
	// NotFound and Full are passed on in a transport.Refusal.
	NotFound, Full bool
	// RefusesSend is set where the frame is about a SEND, yet names no receipt.
	RefusesSend bool
	// TakesBack is set where the broker has taken its deliveries back, because one was held for too long.
	TakesBack bool
}

// DetectSTOMP finds the provider by the server header of the broker's CONNECTED frame.
func DetectSTOMP(server string) *Provider {
	return detect(server, func(p *Provider) *Dialect { return &p.STOMP.Dialect })
}
