package engine

import (
	"context"
	"encoding/binary"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// pingChannel is that of the short session with which Ping makes its round trip. AMQP has no ping of its
// own, and beginning a session is the one request that every broker must answer and that needs no right.
const pingChannel = 1

// channelByte is where a frame's header has its channel.
const channelByte = 6

// ping is the state of that session.
type ping struct {
	stage pingStage
	// channel is the broker's, once it has begun.
	channel uint16
}

type pingStage uint8

const (
	pingIdle pingStage = iota
	pingBeginning
	pingBegun
	pingEnded
)

// Ping returns once the broker has answered a frame that was written after the call began.
func (a *Adapter) Ping(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	reached := func(stage pingStage) error { return a.await(ctx, func() bool { return a.ping.stage >= stage }) }
	if err := a.await(ctx, func() bool { return a.ping.stage == pingIdle }); err != nil {
		return err
	}
	a.ping.stage = pingBeginning
	a.sendOnPingChannel(amqpcodec.Begin, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Null() }), uintField(0), uintField(1), uintField(1))
	if err := reached(pingBegun); err != nil {
		return err
	}
	a.sendOnPingChannel(amqpcodec.End)
	if err := reached(pingEnded); err != nil {
		return err
	}
	a.ping.stage = pingIdle
	a.progress()
	return a.Err()
}

func (a *Adapter) sendOnPingChannel(kind amqpcodec.Descriptor, fields ...amqpcodec.Field) {
	f := a.out.begin(kind)
	binary.BigEndian.PutUint16(a.out.Buf[f.start+channelByte:], pingChannel)
	for _, field := range fields {
		a.out.Field(field)
	}
	a.out.end(f, nil)
}

// takes handles a frame of the ping's session, which go-amqp must not see, and reports whether it was one.
func (p *ping) takes(f *frame) bool {
	switch channel := binary.BigEndian.Uint16(f.raw[channelByte:]); {
	case p.stage == pingBeginning && f.kind == amqpcodec.Begin:
		p.stage, p.channel = pingBegun, channel
	case p.stage != pingBegun || channel != p.channel || f.kind == amqpcodec.Close || f.kind == amqpcodec.Unknown:
		return false
	case f.kind == amqpcodec.End:
		p.stage = pingEnded
	}
	return true
}
