package wire

import (
	"errors"
	"strconv"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Code says what kind of failure the broker met.
type Code int32

// The codes that we tell apart.
const (
	CodeNoQueue       Code = 100
	CodeQueueExists   Code = 101
	CodeIllegalState  Code = 104
	CodeSecurity      Code = 105
	CodeNoAddress     Code = 106
	CodeAddressExists Code = 107
	CodeVersion       Code = 108
	CodeRolledBack    Code = 111
	CodeDuplicateID   Code = 113
	CodeClaimed       Code = 114
	CodeFull          Code = 210
)

// Failure is a broker's refusal of one packet. Its text may quote a secret or a message.
type Failure struct {
	Code Code
	Text string
}

// Verdict is a TypeSuccess or a TypeFailure.
type Verdict struct {
	// Serial is that of the send which is answered, and otherwise 0.
	Serial int64
	// Failure is nil for a success.
	Failure *Failure
}

// Verdict reads a TypeSuccess or a TypeFailure.
func (p *Packet) Verdict() (v Verdict, err error) {
	c := framed.NewCursor(p.Data)
	if p.Type == TypeFailure {
		v.Failure = readFailure(&c)
	}
	if c.Len() > 0 {
		v.Serial = max(0, c.Int64())
	}
	return v, malformed(c.Err())
}

func readFailure(c *framed.Cursor) *Failure {
	f := &Failure{Code: Code(c.Int32())}
	if c.Bool() {
		f.Text = readPacked(c)
	}
	return f
}

// Queue is what the broker says of a queue on its own node.
type Queue struct {
	Exists bool
	// Name is the one that we asked for, less any prefix that the acceptor strips. It is set even if there is no such queue.
	Name            string
	Address, Filter string
	Routing         Routing
	// Consumers is negative for the address of the broker's management, which passes for a queue.
	Consumers int32
	Messages  int64
}

// Queue reads a TypeQueue.
func (p *Packet) Queue() (q Queue, err error) {
	c := framed.NewCursor(p.Data)
	q.Exists = c.Bool()
	c.Take(2) // These say whether it is durable, and whether it is temporary.
	q.Consumers, q.Messages = c.Int32(), c.Int64()
	q.Filter, q.Address = readOptional(&c, readSimple), readOptional(&c, readSimple)
	q.Name = readOptional(&c, readSimple)
	c.Take(3) // These are settings for creating and purging it.
	q.Routing = Routing(c.Byte())
	return q, malformed(c.Err())
}

// Address is what the broker says of an address, and of the settings that match its name.
type Address struct {
	Exists bool
	// Queues also has those on other nodes of a cluster.
	Queues                          []string
	CreatesQueues, CreatesAddresses bool
	Defaults                        QueueDefaults
}

// QueueDefaults are the settings that a client must repeat when it creates a queue. The broker fills in the others.
type QueueDefaults struct {
	// MaxConsumers is -1 for no limit.
	MaxConsumers       int32
	PurgeOnNoConsumers bool
}

// Address reads a TypeAddress.
func (p *Packet) Address() (a Address, err error) {
	c := framed.NewCursor(p.Data)
	a.Exists = c.Bool()
	for range c.Count(int(c.Int32()), lengthSize) {
		a.Queues = append(a.Queues, readSimple(&c))
	}
	a.CreatesQueues, a.CreatesAddresses = c.Bool(), c.Bool()
	a.Defaults.PurgeOnNoConsumers, a.Defaults.MaxConsumers = c.Bool(), c.Int32()
	return a, malformed(c.Err())
}

// RoomAt reads the address of a TypeRoom or a TypeNoRoom.
func (p *Packet) RoomAt() (address string, err error) {
	c := framed.NewCursor(p.Data)
	c.Int32() // This is the amount that we asked for.
	address = readSimple(&c)
	return address, malformed(c.Err())
}

// Connector says where a broker listens.
type Connector struct {
	Host string
	Port int
	TLS  bool
}

// Node is one broker of a cluster, or the only one.
type Node struct {
	ID string
	// Active is nil outside a cluster, and Backup is nil unless a broker stands by. A node that has left has neither.
	Active, Backup *Connector
	// Last is set on the node that ends the first list.
	Last bool
}

// Node reads any packet of topology.
func (p *Packet) Node() (n Node, err error) {
	c := framed.NewCursor(p.Data)
	left := c.Bool()
	n.ID = readPacked(&c)
	c.Int64() // This is the number of the event.
	if !left {
		n.Active, n.Backup, n.Last = readConnector(&c), readConnector(&c), c.Bool()
	}
	return n, malformed(c.Err())
}

// Redirect reads a TypeDisconnect. It gives nil unless the broker sends us elsewhere.
func (p *Packet) Redirect() (*Connector, error) {
	const lastRedirectReason = 1
	c := framed.NewCursor(p.Data)
	readOptional(&c, readSimple) // This is the id of the node that sends it.
	reason := c.Byte()
	readOptional(&c, readSimple) // This is the id of the target.
	if to := readConnector(&c); reason <= lastRedirectReason {
		return to, malformed(c.Err())
	}
	return nil, malformed(c.Err())
}

// readConnector gives nil if its flag is not set. The defaults are those of Artemis's own client.
func readConnector(c *framed.Cursor) *Connector {
	const leastSetting = 6
	if !c.Bool() {
		return nil
	}
	readPacked(c) // These are its name and a Java class, which is only text to us.
	readPacked(c)
	to := &Connector{Host: "localhost", Port: 61616}
	for range c.Count(int(c.Int32()), leastSetting) {
		switch key, value := readPacked(c), readSetting(c); key {
		case "host":
			to.Host = value
		case "port":
			to.Port, _ = strconv.Atoi(value) // The dialer refuses port 0.
		case "sslEnabled":
			to.TLS, _ = strconv.ParseBool(value)
		}
	}
	return to
}

func readSetting(c *framed.Cursor) string {
	const boolean, integer, long, text = 0, 1, 2, 3
	switch c.Byte() {
	case boolean:
		return strconv.FormatBool(c.Bool())
	case integer:
		return strconv.Itoa(int(c.Int32()))
	case long:
		return strconv.FormatInt(c.Int64(), 10)
	case text:
		return readPacked(c)
	}
	c.Fail(errors.New("a connector has a setting of no known type"))
	return ""
}
