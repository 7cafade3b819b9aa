// Package wire reads and writes the packets and messages of Core, the protocol of Artemis's own client. It does no I/O.
//
// A packet is its length, its type, its channel and its fields. The layouts are those of protocol versions 130 and 131,
// which every later broker still speaks to a client that announces them.
package wire

import (
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Greeting comes before a client's first packet, and gets no answer.
const Greeting = "ARTEMIS"

// The protocol versions that we can announce.
const (
	// Version is that of Artemis 2.18, which brought redirects.
	Version = 131
	// OldVersion is that of Artemis 2.7.
	OldVersion = 130
)

// Channel is one conversation on a connection.
type Channel int64

// The channels. Each session has one of its own, from FirstSession on.
const (
	PingChannel  Channel = 0
	LoginChannel Channel = 1
	FirstSession Channel = 10
)

// Type is the type of a packet.
type Type int8

// The packets that a broker sends.
const (
	TypePing           Type = 10
	TypeConsumerClosed Type = 12
	TypeKilled         Type = 13
	TypeFailure        Type = 20
	TypeSuccess        Type = 21
	TypeSessionCreated Type = 31
	TypeDelivery       Type = 75
	TypeLargeDelivery  Type = 76
	TypeChunk          Type = 77
	TypeRoom           Type = 80
	TypeNoRoom         Type = 82
	TypeQueue          Type = -14
	TypeAddress        Type = -15
	TypeTopology       Type = -17
	TypeDisconnect     Type = -19

	// A broker from before Version sends these in place of the last two.
	TypeOldestTopology Type = 114
	TypeOldTopology    Type = 122
	TypeOldDisconnect  Type = 124
)

const (
	lengthSize = 4
	// headSize is that of the type and the channel.
	headSize = 9
)

// ErrMalformed marks a packet that has no meaning, after which the connection cannot be trusted.
var ErrMalformed = errors.New("the broker sent a malformed packet")

// Packet is one that the broker has sent.
type Packet struct {
	Type    Type
	Channel Channel
	// Frame has the fields as its Data.
	framed.Frame
	// Cost is what a packet for a consumer takes of its credit.
	Cost int64
}

// ReadPacket parts a frame's head from its fields.
func ReadPacket(f framed.Frame) (Packet, error) {
	c := framed.NewCursor(f.Data)
	p := Packet{Type: Type(c.Byte()), Channel: Channel(c.Int64()), Frame: f, Cost: int64(f.Size) + lengthSize}
	p.Data, p.Size = c.Rest(), f.Size-headSize
	if p.Cut() && p.Type != TypeDelivery {
		return p, fmt.Errorf("%w: one of type %d has %d bytes", ErrMalformed, p.Type, f.Size)
	}
	return p, malformed(c.Err())
}

// StartsPacket reports whether the first five bytes from a peer can be those of a broker's first packet.
func StartsPacket(start []byte) bool {
	switch Type(start[lengthSize]) {
	case TypePing, TypeTopology, TypeOldTopology, TypeOldestTopology, TypeDisconnect, TypeOldDisconnect:
		return start[0] == 0 && start[1] == 0
	}
	return false
}

func malformed(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return nil
}

// Routing is how an address gives its messages to its queues.
type Routing int8

// The kinds of routing.
const (
	Multicast Routing = 0
	Anycast   Routing = 1
	// AnyRouting on a message reaches queues of both kinds, and never makes the broker create one.
	AnyRouting Routing = -1
)
