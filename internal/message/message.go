// Package message is the JMS message as both protocols and the JSON envelope see it.
package message

// DefaultPriority is the priority of a message whose sender chose none.
const DefaultPriority = 4

// Message is one JMS message, with every field that AMQP 1.0 can give it. A zero field is unset,
// except Priority. Times are epoch milliseconds.
//
// A received Message is shared by every retry of its epoch, so nobody may change it: copy it first.
type Message struct {
	ID            ID
	CorrelationID ID
	To            Destination
	ReplyTo       Destination
	Type          string // JMSType, the AMQP subject

	Persistent   bool
	Priority     uint8
	Timestamp    int64
	Expiration   int64
	DeliveryTime int64 // set only on a delayed message

	// Redeliveries counts earlier deliveries. A broker that only flags them gives 1.
	Redeliveries  uint32
	FirstAcquirer bool

	GroupID      string
	GroupSeq     uint32
	HasGroupSeq  bool
	ReplyToGroup string
	UserID       []byte

	ContentType     string
	ContentEncoding string

	Properties Map // keys are strings
	// Annotations omits those that other fields stand for: body type, destination kinds, delivery time.
	Annotations Map // keys are Symbol or uint64
	Footers     Map // likewise

	Body Body

	// MadeUpID is set where ID was drawn for this send and means nothing, so that a transport may give the message another.
	MadeUpID bool
	// FromJava is set on a message that a vendor's Java client has received, and so may have written properties on.
	FromJava bool
	// Lasting has those of a vendor's JMS_ properties that belong to the message and not to one delivery of it, such as
	// IBM's character set. A received message has them in Properties too. Only that vendor's client is given them to send.
	Lasting Map
	// DeadLetter is set on a copy that has nowhere else to go. A transport changes a property that it cannot send as it
	// is, where it would refuse any other message.
	DeadLetter bool
	// Renewal is set on a copy that replaces a message in its own queue.
	Renewal bool
}
