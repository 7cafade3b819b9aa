package wire

import (
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// The packets that a client sends.
const (
	typeCreateSession       Type = 30
	typeDeleteQueue         Type = 35
	typeCreateConsumer      Type = 40
	typeCommit              Type = 43
	typeRollBack            Type = 44
	typeQueryQueue          Type = 45
	typeQueryAddress        Type = 49
	typeStart               Type = 67
	typeStop                Type = 68
	typeClose               Type = 69
	typeCredit              Type = 70
	typeSend                Type = 71
	typeLargeSend           Type = 72
	typeSendChunk           Type = 73
	typeMark                Type = 78
	typeAskForRoom          Type = 79
	typeAck                 Type = 81
	typeDescribe            Type = 105
	typeClaim               Type = 106
	typeWatchTopology       Type = 113
	typeCreateAddress       Type = -11
	typeCreateQueue         Type = -12
	typeCreateSharedQueue   Type = -13
	typeCreateRoutedSession Type = -18
)

// LargeSize is the size of a body from which it travels in chunks of that size, and the broker keeps it in a file. It is
// the default of Artemis's own client.
const LargeSize = 100 << 10

// Writer appends packets for one channel to a batch. The broker answers each packet unless its method says otherwise.
type Writer struct {
	*framed.Batch
	Channel Channel
}

func (w Writer) packet(t Type) framed.Mark {
	start := w.Open()
	w.Byte(byte(t))
	w.Int64(int64(w.Channel))
	return start
}

// Ping tells the broker how long we may stay silent. The broker sends it back.
func (w Writer) Ping(ttl time.Duration) {
	defer w.Close(w.packet(TypePing))
	w.Int64(ttl.Milliseconds())
}

// WatchTopology asks for a TypeTopology for each node, now and whenever it changes.
func (w Writer) WatchTopology() {
	defer w.Close(w.packet(typeWatchTopology))
	w.Bool(false) // We are no node of the cluster.
	w.Int32(Version)
}

// Session describes a session to create.
type Session struct {
	// Name must be unique in the broker.
	Name               string
	Channel            Channel
	Version            int32
	Username, Password string
	// ClientID is only for a router to choose a broker by.
	ClientID string
	// Transacted is set where sends wait for a commit. Acks always do.
	Transacted bool
}

// CreateSession is answered by TypeSessionCreated.
func (w Writer) CreateSession(s Session) {
	routed, t := s.Version >= Version, typeCreateSession
	if routed {
		t = typeCreateRoutedSession
	}
	defer w.Close(w.packet(t))
	writePacked(w.Batch, s.Name)
	w.Int64(int64(s.Channel))
	w.Int32(s.Version)
	writeOptional(w.Batch, s.Username, writePacked)
	if w.Bool(s.Username != ""); s.Username != "" {
		writePacked(w.Batch, s.Password)
	}
	w.Int32(LargeSize)
	w.Bool(false) // It is no XA session.
	w.Bool(!s.Transacted)
	w.Bool(false) // Acks do not commit themselves.
	w.Int32(-1)   // The broker keeps no packets to send again.
	w.Bool(false) // It acks nothing for us.
	w.Bool(false) // There is no default address.
	if routed {
		writeOptional(w.Batch, s.ClientID, writePacked)
	}
}

// JMSSessionKey is the key by which Describe marks a session as that of a JMS client.
const JMSSessionKey = "jms-session"

// Describe adds to what the broker's management shows of the session.
func (w Writer) Describe(key, value string) { w.metadata(typeDescribe, key, value) }

// ClaimClientID fails with CodeClaimed if another session has the id.
func (w Writer) ClaimClientID(id string) { w.metadata(typeClaim, "jms-client-id", id) }

func (w Writer) metadata(t Type, key, value string) {
	defer w.Close(w.packet(t))
	writePacked(w.Batch, key)
	writePacked(w.Batch, value)
	w.Bool(true)
}

// Start lets the session's consumers have deliveries. It gets no answer.
func (w Writer) Start() { w.Close(w.packet(typeStart)) }

// Stop undoes Start.
func (w Writer) Stop() { w.Close(w.packet(typeStop)) }

// CloseSession gives back every delivery, and counts an attempt only against those that were acked.
func (w Writer) CloseSession() { w.Close(w.packet(typeClose)) }

// Commit ends the session's transaction, and so begins the next.
func (w Writer) Commit() { w.Close(w.packet(typeCommit)) }

// RollBack also gives back every delivery of the session, acked or not.
func (w Writer) RollBack() {
	defer w.Close(w.packet(typeRollBack))
	w.Bool(false) // The oldest delivery is no more delivered than the rest.
}

// QueryQueue is answered by TypeQueue.
func (w Writer) QueryQueue(name string) { w.named(typeQueryQueue, name) }

// QueryAddress is answered by TypeAddress.
func (w Writer) QueryAddress(name string) { w.named(typeQueryAddress, name) }

// DeleteQueue fails if the queue has a consumer.
func (w Writer) DeleteQueue(name string) { w.named(typeDeleteQueue, name) }

func (w Writer) named(t Type, name string) {
	defer w.Close(w.packet(t))
	writeSimple(w.Batch, name)
}

// CreateAddress makes an address that the broker may delete like one that it had made itself. It replaces the routing of
// an address that exists.
func (w Writer) CreateAddress(name string, routing Routing) {
	defer w.Close(w.packet(typeCreateAddress))
	writeSimple(w.Batch, name)
	w.Int32(1)
	w.Byte(byte(routing))
	w.Bool(true) // We want an answer.
	w.Bool(true)
}

// NewQueue describes a queue to create.
type NewQueue struct {
	Address, Name, Filter string
	Routing               Routing
	Durable               bool
	// Temporary ends the queue with the connection.
	Temporary bool
	// AutoCreated lets the broker delete the queue like one that it had made itself.
	AutoCreated bool
	Defaults    QueueDefaults
}

// CreateQueue fails with CodeQueueExists if the name is taken.
func (w Writer) CreateQueue(q NewQueue) {
	defer w.Close(w.packet(typeCreateQueue))
	w.queueNames(q)
	w.Bool(q.Temporary)
	w.Bool(true) // We want an answer.
	w.Bool(q.AutoCreated)
	w.Byte(byte(q.Routing))
	w.Int32(q.Defaults.MaxConsumers)
	w.Bool(q.Defaults.PurgeOnNoConsumers)
}

// CreateSharedQueue makes a queue that, unless it is durable, ends with its last consumer.
func (w Writer) CreateSharedQueue(q NewQueue) {
	defer w.Close(w.packet(typeCreateSharedQueue))
	w.queueNames(q)
	w.Byte(byte(q.Routing))
	w.Bool(true) // We want an answer.
}

func (w Writer) queueNames(q NewQueue) {
	writeSimple(w.Batch, q.Address)
	writeSimple(w.Batch, q.Name)
	writeOptional(w.Batch, q.Filter, writeSimple)
	w.Bool(q.Durable)
}

// Consumer describes a consumer to create.
type Consumer struct {
	Queue, Filter string
	Browse        bool
	Priority      int32
}

// CreateConsumer is answered by TypeQueue. The consumer starts with no credit.
func (w Writer) CreateConsumer(id int64, c Consumer) {
	defer w.Close(w.packet(typeCreateConsumer))
	w.Int64(id)
	writeSimple(w.Batch, c.Queue)
	writeOptional(w.Batch, c.Filter, writeSimple)
	w.Bool(c.Browse)
	w.Bool(true) // We want an answer.
	w.Int32(c.Priority)
}

// Credit adds to a consumer's balance of bytes, and gets no answer. The broker delivers while the balance is above zero.
// The amount may be negative, but 0 would reset the balance and -1 would lift the limit.
func (w Writer) Credit(consumer int64, bytes int32) {
	defer w.Close(w.packet(typeCredit))
	w.Int64(consumer)
	w.Int32(bytes)
}

// AskForMarker has the broker try to deliver, and then send the consumer a marker. That is its only answer.
func (w Writer) AskForMarker(consumer, sequence int64) {
	defer w.Close(w.packet(typeMark))
	w.Int64(consumer)
	w.Int64(sequence)
}

// Ack adds one delivery to the transaction. If that fails, so does the commit.
func (w Writer) Ack(consumer, messageID int64, wantAnswer bool) {
	start := w.packet(typeAck)
	w.Int64(consumer)
	w.Int64(messageID)
	w.Bool(wantAnswer)
	w.Close(start)
}

// AskForRoom gets a TypeRoom once the address is not full, out of turn with other answers. An address that refuses what
// it has no room for sends a TypeNoRoom first.
func (w Writer) AskForRoom(address string, bytes int32) {
	defer w.Close(w.packet(typeAskForRoom))
	w.Int32(bytes)
	writeSimple(w.Batch, address)
}
