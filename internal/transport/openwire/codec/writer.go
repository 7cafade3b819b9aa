package codec

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Each connection has one session, and one producer that can send to any destination.
const (
	session  = 1
	producer = 1
)

// Call is the id of a command that asks for an answer. It is never negative.
type Call int32

// NoAnswer is the Call of a command that asks for none. The broker reports its failure with a ConnectionError.
const NoAnswer Call = 0

// Transaction is the number of a transaction within its connection.
type Transaction int64

// NoTransaction is the Transaction of a send or an ack that takes effect at once.
const NoTransaction Transaction = 0

// Writer appends the frames of one connection to a batch. A method that fails leaves the batch as it was.
type Writer struct {
	*framed.Batch
	// Connection is the connection's id, in ASCII.
	Connection string
	// MaxFrameSize is the length past which a frame is refused, since the broker would hang up without a word.
	MaxFrameSize int
}

func (w *Writer) open(commandType byte, call Call) framed.Mark {
	start := w.Open()
	w.Byte(commandType)
	w.Int32(int32(call))
	w.Bool(call != NoAnswer)
	return start
}

// close ends a frame whose size and validity depend on what the caller gave.
func (w *Writer) close(start framed.Mark, errs ...error) error {
	size := w.Close(start)
	for _, err := range errs {
		if err != nil {
			w.Undo(start)
			return err
		}
	}
	if size > w.MaxFrameSize {
		w.Undo(start)
		return fmt.Errorf("it takes %d bytes, and the broker takes at most %d: raise wireFormat.maxFrameSize on its connector", size, w.MaxFrameSize)
	}
	return nil
}

// nulls writes so many fields that are null or false.
func (w *Writer) nulls(n int) { w.Buf = append(w.Buf, make([]byte, n)...) }

func (w *Writer) object(objectType byte) { w.Buf = append(w.Buf, 1, objectType) }

// text writes a string, or a null for the empty one. Its error starts with what the string is.
func (w *Writer) text(what, s string) error {
	if w.Bool(s != ""); s == "" {
		return nil
	}
	if err := w.shortText(s); err != nil {
		return fmt.Errorf("%s %w", what, err)
	}
	return nil
}

// id writes the id of the connection, or that of one of its parts.
func (w *Writer) id(idType byte, numbers ...int64) {
	w.Buf = append(w.Buf, 1, idType, 1)
	w.Uint16(uint16(len(w.Connection)))
	w.Buf = append(w.Buf, w.Connection...)
	for _, n := range numbers {
		w.Int64(n)
	}
}

func (w *Writer) transaction(tx Transaction) {
	if tx == NoTransaction {
		w.Byte(null)
		return
	}
	w.object(typeLocalTransactionID)
	w.Int64(int64(tx))
	w.id(typeConnectionID)
}

var errBadName = errors.New("a name cannot be empty, hold a question mark, or start or end with white space or a control character")

// destination refuses the names that the broker would change, or hang up on, as it reads them. It takes a name of commas alone
// for an empty list, and drops what is sent there.
func (w *Writer) destination(d message.Destination) error {
	if strings.TrimLeftFunc(d.Name, func(r rune) bool { return r == ',' || r <= ' ' }) == "" || d.Name[0] <= ' ' || d.Name[len(d.Name)-1] <= ' ' || strings.Contains(d.Name, "?") {
		return errBadName
	}
	w.object(typeQueue + byte(d.Kind))
	return w.text("the name", d.Name)
}

// AddressOf encodes a destination.
func AddressOf(d message.Destination) (Address, error) {
	w := Writer{Batch: new(framed.Batch)}
	err := w.destination(d)
	return w.Buf, err
}

func (w *Writer) raw(encoded []byte) { w.Buf = append(w.Buf, encoded...) }

// Greeting writes our first frame. An option applies only if both sides set it, so all that we leave out is off.
func (w *Writer) Greeting(maxInactivity time.Duration) {
	start := w.Open()
	w.Byte(typeWireFormatInfo)
	w.raw([]byte(magic))
	w.Int32(Version)
	w.Bool(true)
	options := w.Open()
	_ = w.entries(message.Map{ // Each of these can be written.
		{Key: optionNoDelay, Value: true},
		{Key: optionInactivity, Value: maxInactivity.Milliseconds()},
		{Key: optionFirstDelay, Value: maxInactivity.Milliseconds()},
		{Key: optionProviderName, Value: "benthos-jms"},
	}, place{})
	w.Close(options)
	w.Close(start)
}

// Login opens the connection.
func (w *Writer) Login(call Call, clientID, username, password string) error {
	start := w.open(typeConnectionInfo, call)
	w.id(typeConnectionID)
	idErr, passwordErr, userErr := w.text("the client id", clientID), w.text("the password", password), w.text("the username", username)
	w.nulls(2)   // There is no path of brokers, and this is no master's connector.
	w.Bool(true) // The connection is manageable, so the broker names its cluster.
	w.Bool(true) // The client is a master, so the broker dispatches to it.
	w.Byte(null) // The client does not fail over by itself.
	// This must never say that the client has reconnected. The broker would drop the repeat of a send that was rolled back.
	w.Bool(false)
	w.Byte(null) // The broker knows our address.
	return w.close(start, idErr, passwordErr, userErr)
}

// AddSession opens the session.
func (w *Writer) AddSession(call Call) {
	start := w.open(typeSessionInfo, call)
	w.id(typeSessionID, session)
	w.Close(start)
}

// AddProducer opens the producer.
func (w *Writer) AddProducer(call Call) {
	start := w.open(typeProducerInfo, call)
	w.id(typeProducerID, producer, session)
	w.nulls(3) // It has no destination, no path of brokers and no asynchronous dispatch.
	// The window must stay 0. With one, a full queue drops a transaction's send without a word, and the commit succeeds.
	w.Int32(0)
	w.Close(start)
}

// Consumer describes a consumer to the broker.
type Consumer struct {
	Number   int64
	From     Address
	Prefetch int32
	Selector string
	// Durable is the name of a durable subscription, or empty.
	Durable         string
	Browse, NoLocal bool
}

// AddConsumer opens a consumer. All its dispatches go through the broker's queue for the connection, and so keep their order
// with those of other consumers, and with each ConnectionError.
func (w *Writer) AddConsumer(call Call, c Consumer) error {
	start := w.open(typeConsumerInfo, call)
	w.id(typeConsumerID, session, c.Number)
	w.Bool(c.Browse)
	w.raw(c.From)
	w.Int32(c.Prefetch)
	w.Int32(0)   // The limit on pending messages is the broker's own.
	w.Bool(true) // The dispatch is asynchronous.
	selectorErr := w.text("the selector", c.Selector)
	w.Byte(null) // The client id is the connection's.
	nameErr := w.text("the subscription's name", c.Durable)
	w.Bool(c.NoLocal)
	w.nulls(9) // It is neither exclusive nor retroactive, has priority 0, and has none of the settings of a network bridge.
	return w.close(start, selectorErr, nameErr)
}

// SetPrefetch changes how many unacked messages a consumer may hold. The broker then wakes the destination that is named.
func (w *Writer) SetPrefetch(call Call, consumer int64, wake Address, prefetch int32) {
	start := w.open(typeConsumerControl, call)
	w.raw(wake)
	w.Bool(false) // The consumer stays open.
	w.id(typeConsumerID, session, consumer)
	w.Int32(prefetch)
	w.nulls(3) // There is no flush, start or stop.
	w.Close(start)
}

// Patience is how long a pull waits for a message.
type Patience int64

const (
	// AtOnce has the broker send an empty dispatch if it has no message ready.
	AtOnce Patience = -1
	// Whenever waits without end.
	Whenever Patience = 0
)

// Pull asks for one message for a consumer whose prefetch is 0.
func (w *Writer) Pull(call Call, consumer int64, from Address, patience Patience) {
	start := w.open(typeMessagePull, call)
	w.id(typeConsumerID, session, consumer)
	w.raw(from)
	w.Int64(int64(patience))
	w.nulls(2) // It names no particular message.
	w.Close(start)
}

// NoneDelivered is the lastDelivered that counts a delivery against no message.
const NoneDelivered = -1

// AllDelivered is the lastDelivered that counts one against every message.
const AllDelivered = -2

// RemoveConsumer closes a consumer, and keeps its durable subscription. The broker counts a delivery against the unacked
// message whose MessageID.Sequence is lastDelivered, and against those before it.
func (w *Writer) RemoveConsumer(call Call, consumer, lastDelivered int64) {
	start := w.open(typeRemoveInfo, call)
	w.id(typeConsumerID, session, consumer)
	w.Int64(lastDelivered)
	w.Close(start)
}

// Logout closes the connection with all that is left of it, and rolls back its transactions.
func (w *Writer) Logout(call Call) {
	start := w.open(typeRemoveInfo, call)
	w.id(typeConnectionID)
	w.Int64(NoneDelivered)
	w.Close(start)
}

// Shutdown tells the broker that we are about to hang up, which it would otherwise log as a failure.
func (w *Writer) Shutdown() { w.Close(w.open(typeShutdownInfo, NoAnswer)) }

// Ping writes a command that does nothing.
func (w *Writer) Ping(call Call) { w.Close(w.open(typeFlushCommand, call)) }

// Step is what a TransactionInfo does.
type Step byte

// The steps of a local transaction.
const (
	Begin    Step = 0
	Commit   Step = 2
	Rollback Step = 4
)

// Transact begins or ends a transaction.
func (w *Writer) Transact(call Call, tx Transaction, step Step) {
	start := w.open(typeTransactionInfo, call)
	w.id(typeConnectionID)
	w.transaction(tx)
	w.Byte(byte(step))
	w.Close(start)
}

// AddDestination creates a temporary destination, which ends with the connection.
func (w *Writer) AddDestination(call Call, a Address) {
	start := w.open(typeDestinationInfo, call)
	w.id(typeConnectionID)
	w.raw(a)
	w.Byte(0)    // This is the operation that adds.
	w.Int64(0)   // It has no timeout.
	w.Byte(null) // It has no path of brokers.
	w.Close(start)
}

// Unsubscribe deletes a durable subscription.
func (w *Writer) Unsubscribe(call Call, clientID, name string) error {
	start := w.open(typeRemoveSubscriptionInfo, call)
	w.id(typeConnectionID)
	return w.close(start, w.text("the subscription's name", name), w.text("the client id", clientID))
}

// AckKind says what an ack means.
type AckKind byte

// The kinds of ack that we send.
const (
	// Consumed settles a range. It fails if the consumer does not hold both of its ends.
	Consumed AckKind = 2
	// redelivered changes nothing.
	redelivered AckKind = 3
	// Expired has the broker treat a range as it treats the messages that expire in its queues.
	Expired AckKind = 6
)

// Ack covers every message that was dispatched to a consumer from First to Last. In a transaction the broker does not check Count.
type Ack struct {
	Kind        AckKind
	Transaction Transaction
	Consumer    int64
	From        Address
	First, Last MessageID
	Count       int32
}

// Ack writes an ack.
func (w *Writer) Ack(call Call, a Ack) {
	start := w.open(typeMessageAck, call)
	w.raw(a.From)
	w.transaction(a.Transaction)
	w.id(typeConsumerID, session, a.Consumer)
	w.Byte(byte(a.Kind))
	w.raw(a.First)
	w.raw(a.Last)
	w.Int32(a.Count)
	w.Byte(null) // No exception has caused it.
	w.Close(start)
}

// nowhere is the id of a message that no producer has sent: it has no text, the producer "-", and zeros for all its numbers.
var nowhere = append(MessageID{1, typeMessageID, null, 1, typeProducerID, 1, 0, 1, '-'}, make([]byte, 4*8)...)

// Challenge writes a harmless ack of a message that does not exist. A living consumer of a queue or of a durable subscription
// answers with an exception that MeetsChallenge. For one that it has closed, the broker ignores the ack and reports success.
func (w *Writer) Challenge(call Call, consumer int64, from Address) {
	w.Ack(call, Ack{Kind: redelivered, Consumer: consumer, From: from, First: nowhere, Last: nowhere, Count: 1})
}

// MeetsChallenge reports whether the answer to a Challenge, which may be nil, came from a living consumer.
func (e *Exception) MeetsChallenge() bool {
	return e != nil && strings.HasPrefix(e.Message, "Could not correlate acknowledgment")
}
