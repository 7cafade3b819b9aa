package amqp

import (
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
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/codec"
)

// These tests hold the entries that have never met their brokers to a peer that follows the same
// documentation. They show what we put on the wire, not that the real broker likes it.

// documentedPeer is one connection of a broker with one session and no transactions. It accepts
// what is sent, and gives the first message back to a consumer.
type documentedPeer struct {
	net.Conn
	// kindOf is the broker's rule for telling a queue from a topic.
	kindOf func(address string, capabilities []string) message.Destination

	attached  []message.Destination
	sent      [][]byte
	settled   []codec.Descriptor
	faults    []string
	delivered bool
}

func number(n uint32) codec.Field { return codec.Encode(func(w *codec.Writer) { w.Uint(n) }) }
func truth(b bool) codec.Field    { return codec.Encode(func(w *codec.Writer) { w.Bool(b) }) }

func (p *documentedPeer) say(performative codec.Field, payload ...byte) {
	var frameType byte
	if kind, _ := performative.Described(); kind > codec.Close {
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
				p.say(codec.Compose(saslMechanisms, codec.Encode(func(w *codec.Writer) { w.Symbols("PLAIN") })))
			}
			continue
		}
		body, _ := io.ReadAll(io.LimitReader(p, int64(binary.BigEndian.Uint32(head))-8))
		if head[5] == 1 {
			p.say(codec.Compose(codec.SASLOutcome, codec.Encode(func(w *codec.Writer) { w.Ubyte(0) })))
		} else if performative, payload, err := codec.Cut(body); err == nil {
			p.answer(performative, payload)
		}
	}
}

func (p *documentedPeer) answer(performative codec.Field, payload []byte) {
	var f [14]codec.Field
	zero, plenty := number(0), number(1000)
	switch kind, _ := performative.Composite(f[:]); kind {
	case codec.Open:
		p.say(codec.Compose(codec.Open, f[0]))
	case codec.Begin:
		p.say(codec.Compose(codec.Begin, codec.Field{0x60, 0, 0}, zero, plenty, plenty))
	case codec.Attach:
		consumer := f[2].Bool()
		p.note(f[5], f[6], consumer)
		p.say(codec.Compose(codec.Attach, f[0], f[1], truth(!consumer), f[3], f[4], f[5], f[6], nil, nil, zero))
		if !consumer {
			p.say(codec.Compose(codec.Flow, zero, plenty, zero, plenty, f[1], zero, plenty))
		}
	case codec.Transfer:
		p.sent = append(p.sent, payload)
		p.say(codec.Compose(codec.Disposition, truth(true), f[1], nil, truth(true), codec.Compose(codec.Accepted)))
	case codec.Flow:
		handle, count, credit, drain := f[4], f[5].Uint32(), f[6].Uint32(), f[8].Bool()
		if credit > 0 && !p.delivered {
			p.delivered = true
			p.say(codec.Compose(codec.Transfer, handle, zero, codec.Field{0xa0, 1, 0}, zero), p.sent[0]...)
		} else if drain {
			p.say(codec.Compose(codec.Flow, f[2], plenty, number(1), plenty, handle, number(count+credit), zero))
		}
	case codec.Disposition:
		outcome, _ := f[4].Described()
		p.settled = append(p.settled, outcome)
	case codec.Close:
		p.say(codec.Compose(codec.Close))
	}
}

func (p *documentedPeer) note(source, target codec.Field, consumer bool) {
	terminus, capabilities := target, 6
	if consumer {
		terminus, capabilities = source, 10
	}
	var f [11]codec.Field
	if kind, _ := terminus.Composite(f[:]); kind == codec.Coordinator {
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
			transacted, _ := transport.TransactionsAuto.ForSends(conn.Broker())
			_, err := transport.TransactionsRequired.ForAcks(conn.Broker())
			require.ErrorContains(t, err, "cannot acknowledge in a transaction")

			orders, later := message.Destination{Name: "orders"}, time.Now().Add(time.Hour).UnixMilli()
			send := func(m message.Message) error {
				m.Body = message.Text([]byte("hello"))
				return conn.Commit(ctx, transport.Work{Sends: []*message.Message{&m}, Transacted: transacted})
			}
			require.NoError(t, send(message.Message{To: orders}))
			require.NoError(t, send(message.Message{To: message.Destination{Kind: message.Topic, Name: "prices"}}))
			delayErr := send(message.Message{To: orders, DeliveryTime: later})

			got, window := make(chan transport.Delivery, 1), transport.Amount{Messages: 10, Bytes: 1 << 20}
			source := transport.Source{Destination: orders, Consumers: 1, Window: window, MaxMessageBytes: 1 << 20}
			require.NoError(t, conn.Subscribe(ctx, source, func(d []transport.Delivery) { got <- d[0] }))
			conn.Allow(window)
			delivery := <-got
			assert.Equal(t, orders, delivery.Message.To)
			require.NoError(t, conn.Commit(ctx, transport.Work{Acks: []transport.Tag{delivery.Tag}}))
			conn.Close(ctx, nil)
			<-finished

			assert.Empty(t, peer.faults)
			assert.Equal(t, []message.Destination{orders, c.topic, orders}, peer.attached)
			assert.Equal(t, []codec.Descriptor{codec.Accepted}, peer.settled)
			if !c.delays {
				assert.ErrorContains(t, delayErr, "delivery_delay")
				return
			}
			require.NoError(t, delayErr)
			delayed, err := codec.DecodeMessage(peer.sent[2], orders, conn.Broker().Dialect)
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
	options.Address, options.Username, options.Password, options.IdleTimeout = listener.Addr().String(), "u", "p", time.Minute
	conn, err := Dial(ctx, options)
	require.NoError(t, err)
	return conn, finished
}
