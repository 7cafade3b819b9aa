package amqp

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// These tests hold the entries that have never met their brokers to a peer that follows the same
// documentation. They show what we put on the wire, not that the real broker likes it.

// documentedPeer is one connection of a broker with one session and no transactions. It accepts
// what is sent, and gives the first message back to a consumer.
type documentedPeer struct {
	net.Conn
	// kindOf is the broker's rule for telling a queue from a topic.
	kindOf func(address string, capabilities []string) message.Destination

	// intercept, if set, sees each frame first, and reports whether it has dealt with it.
	intercept func(kind amqpcodec.Descriptor, fields []amqpcodec.Field, payload []byte) bool

	// ackAnswer is the outcome with which an unsettled ack is settled. If it is nil, that is accepted.
	ackAnswer amqpcodec.Field

	attached  []message.Destination
	sent      [][]byte
	settled   []amqpcodec.Descriptor
	faults    []string
	delivered bool
}

func number(n uint32) amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Uint(n) })
}
func truth(b bool) amqpcodec.Field { return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Bool(b) }) }

func (p *documentedPeer) say(performative amqpcodec.Field, payload ...byte) {
	var frameType byte
	if kind, _ := performative.Described(); kind > amqpcodec.Close {
		frameType = 1 // SASL
	}
	size := binary.BigEndian.AppendUint32(nil, uint32(8+len(performative)+len(payload)))
	_, _ = p.Write(slices.Concat(size, []byte{2, frameType, 0, 0}, performative, payload))
}

func (p *documentedPeer) serve() {
	const saslMechanisms = 0x40
	for head := make([]byte, 8); ; {
		if _, err := io.ReadFull(p, head); err != nil {
			return
		}
		if string(head[:4]) == "AMQP" {
			if _, _ = p.Write(head); head[4] == 3 {
				p.say(amqpcodec.Compose(saslMechanisms, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbols("PLAIN") })))
			}
			continue
		}
		body, _ := io.ReadAll(io.LimitReader(p, int64(binary.BigEndian.Uint32(head))-8))
		if head[5] == 1 {
			p.say(amqpcodec.Compose(amqpcodec.SASLOutcome, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Ubyte(0) })))
		} else if performative, payload, err := amqpcodec.Cut(body); err == nil {
			p.answer(performative, payload)
		}
	}
}

func (p *documentedPeer) answer(performative amqpcodec.Field, payload []byte) {
	var f [14]amqpcodec.Field
	zero, plenty := number(0), number(1000)
	kind, _ := performative.Composite(f[:])
	if p.intercept != nil && p.intercept(kind, f[:], payload) {
		return
	}
	switch kind {
	case amqpcodec.Open:
		p.say(amqpcodec.Compose(amqpcodec.Open, f[0]))
	case amqpcodec.Begin:
		p.say(amqpcodec.Compose(amqpcodec.Begin, amqpcodec.Field{0x60, 0, 0}, zero, plenty, plenty))
	case amqpcodec.Attach:
		consumer := f[2].Bool()
		p.note(f[5], f[6], consumer)
		p.say(amqpcodec.Compose(amqpcodec.Attach, f[0], f[1], truth(!consumer), f[3], f[4], f[5], f[6], nil, nil, zero))
		if !consumer {
			p.say(amqpcodec.Compose(amqpcodec.Flow, zero, plenty, zero, plenty, f[1], zero, plenty))
		}
	case amqpcodec.Transfer:
		p.sent = append(p.sent, payload)
		p.say(amqpcodec.Compose(amqpcodec.Disposition, truth(true), f[1], nil, truth(true), amqpcodec.Compose(amqpcodec.Accepted)))
	case amqpcodec.Flow:
		handle, count, credit, drain := f[4], f[5].Uint32(), f[6].Uint32(), f[8].Bool()
		if credit > 0 && !p.delivered {
			p.delivered = true
			p.say(amqpcodec.Compose(amqpcodec.Transfer, handle, zero, amqpcodec.Field{0xa0, 1, 0}, zero), p.sent[0]...)
		} else if drain {
			p.say(amqpcodec.Compose(amqpcodec.Flow, f[2], plenty, number(1), plenty, handle, number(count+credit), zero))
		}
	case amqpcodec.Disposition:
		outcome, _ := f[4].Described()
		p.settled = append(p.settled, outcome)
		if answer := p.ackAnswer; !f[3].Bool() {
			if answer == nil {
				answer = f[4]
			}
			p.say(amqpcodec.Compose(amqpcodec.Disposition, truth(false), f[1], f[2], truth(true), answer))
		}
	case amqpcodec.Close:
		p.say(amqpcodec.Compose(amqpcodec.Close))
	}
}

func (p *documentedPeer) note(source, target amqpcodec.Field, consumer bool) {
	terminus, capabilities := target, 6
	if consumer {
		terminus, capabilities = source, 10
	}
	var f [11]amqpcodec.Field
	if kind, _ := terminus.Composite(f[:]); kind == amqpcodec.Coordinator {
		p.faults = append(p.faults, "a transaction coordinator was asked for")
	}
	p.attached = append(p.attached, p.kindOf(f[0].String(), f[capabilities].Symbols()))
}

func TestDocumentedBrokersAgainstAScriptedPeer(t *testing.T) {
	for name, c := range map[string]struct {
		options transport.Options
		kindOf  func(address string, capabilities []string) message.Destination
		topic   message.Destination // as the broker sees it
		delays  bool
	}{
		"ibm_mq": {
			options: transport.Options{Provider: provider.Named("ibm_mq")},
			kindOf: func(address string, capabilities []string) message.Destination {
				if slices.Contains(capabilities, "queue") {
					return message.Destination{Name: address}
				}
				return message.Destination{Kind: message.Topic, Name: address}
			},
			topic: message.Destination{Kind: message.Topic, Name: "prices"},
		},
		"solace": {
			options: transport.Options{Provider: provider.Named("solace")},
			kindOf: func(address string, _ []string) message.Destination {
				d, _ := message.ParseDestination(address)
				return d
			},
			topic: message.Destination{Kind: message.Topic, Name: "prices"},
		},
		"azure_service_bus": {
			options: transport.Options{VirtualHost: "billing.servicebus.windows.net"},
			kindOf:  func(address string, _ []string) message.Destination { return message.Destination{Name: address} },
			topic:   message.Destination{Name: "prices"},
			delays:  true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			peer := &documentedPeer{kindOf: c.kindOf}
			conn, finished := dialDocumented(ctx, t, peer, c.options)
			require.Equal(t, name, conn.Broker().Provider.Name)
			assert.True(t, conn.Broker().Provider.Untested)
			assert.False(t, conn.Broker().AtomicAck)

			orders, later := message.Destination{Name: "orders"}, time.Now().Add(time.Hour).UnixMilli()
			send := func(m message.Message) error {
				m.Body = message.Text([]byte("hello"))
				return conn.Commit(ctx, transport.Work{Sends: []*message.Message{&m}, Transacted: conn.Broker().AtomicSend}).Err
			}
			require.NoError(t, send(message.Message{To: orders}))
			require.NoError(t, send(message.Message{To: message.Destination{Kind: message.Topic, Name: "prices"}}))
			delayErr := send(message.Message{To: orders, DeliveryTime: later})

			got, window := make(chan transport.Delivery, 1), message.Amount{Messages: 10, Bytes: 1 << 20}
			source := transport.Source{Destination: orders, Consumers: 1, Window: window, MaxMessageBytes: 1 << 20}
			require.NoError(t, conn.Subscribe(ctx, source, func(b transport.Burst) { got <- b.Deliveries[0] }))
			transport.Allow(conn, window)
			delivery := <-got
			assert.Equal(t, orders, delivery.Message.To)
			require.NoError(t, conn.Commit(ctx, transport.Work{Acks: []transport.Tag{delivery.Tag}}).Err)
			conn.Close(ctx, nil)
			<-finished

			assert.Empty(t, peer.faults)
			assert.Equal(t, []message.Destination{orders, c.topic, orders}, peer.attached)
			assert.Equal(t, []amqpcodec.Descriptor{amqpcodec.Accepted}, peer.settled)
			if !c.delays {
				assert.ErrorContains(t, delayErr, "delivery_delay")
				return
			}
			require.NoError(t, delayErr)
			delayed, err := amqpcodec.DecodeMessage(peer.sent[2], orders, &conn.Broker().Provider.AMQP.Dialect)
			require.NoError(t, err)
			assert.Equal(t, message.Map{{Key: message.Symbol("x-opt-scheduled-enqueue-time"), Value: message.Timestamp(later)}}, delayed.Annotations)
		})
	}
}

func dialDocumented(ctx context.Context, t *testing.T, peer *documentedPeer, options transport.Options) (transport.Conn, <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		if socket, err := listener.Accept(); err == nil {
			peer.Conn = socket
			peer.serve()
			_ = socket.Close()
		}
	}()
	options.Address, options.Username, options.Password = listener.Addr().String(), "u", "p"
	options.IdleTimeout = cmp.Or(options.IdleTimeout, time.Minute)
	conn, err := Dial(ctx, options)
	require.NoError(t, err)
	return conn, finished
}
