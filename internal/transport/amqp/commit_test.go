package amqp

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fault is what transactingPeer does at one step, in place of its usual answer.
type fault int

const (
	noFault fault = iota
	reject
	hangUp
	closeConsumer
)

// transactingPeer adds transactions to documentedPeer. It records each step, such as "send t1".
type transactingPeer struct {
	documentedPeer
	faultAt  map[string]fault
	steps    []string
	declared int
	consumer amqpcodec.Field // its handle
}

// step takes the frames that belong to a transaction, and reports whether this was one.
func (p *transactingPeer) step(kind amqpcodec.Descriptor, f []amqpcodec.Field, payload []byte) bool {
	const attachHandle, attachRole, transferID, transferState, dispositionState = 1, 2, 1, 7, 4
	var name string
	answer := amqpcodec.Compose(amqpcodec.Accepted)
	switch kind {
	case amqpcodec.Attach:
		if f[attachRole].Bool() {
			p.consumer = f[attachHandle]
		}
		return false
	case amqpcodec.Disposition:
		name, answer = "ack "+transactionOf(f[dispositionState]), nil
	case amqpcodec.Transfer:
		var args [2]amqpcodec.Field
		_, body := amqpcodec.Field(payload).Described()
		request, _ := body.Composite(args[:])
		id, fail := args[0].String(), args[1].Bool()
		switch {
		case request == amqpcodec.Declare:
			p.declared++
			id = fmt.Sprint("t", p.declared)
			name = "declare " + id
			answer = amqpcodec.Compose(amqpcodec.Declared, amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Binary([]byte(id)) }))
		case request == amqpcodec.Discharge && fail:
			name = "roll back " + id
		case request == amqpcodec.Discharge:
			name = "commit " + id
		default:
			name = "send " + transactionOf(f[transferState])
		}
	default:
		return false
	}

	p.steps = append(p.steps, name)
	switch p.faultAt[name] {
	case reject:
		condition := amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbol("amqp:resource-limit-exceeded") })
		answer = amqpcodec.Compose(amqpcodec.Rejected, amqpcodec.Compose(amqpcodec.Error, condition))
	case hangUp:
		_ = p.Close()
	case closeConsumer:
		p.say(amqpcodec.Compose(amqpcodec.Detach, p.consumer, truth(true)))
	}
	if answer != nil {
		p.say(amqpcodec.Compose(amqpcodec.Disposition, truth(true), f[transferID], nil, truth(true), answer))
	}
	return true
}

func transactionOf(state amqpcodec.Field) string {
	var id [1]amqpcodec.Field
	_, _ = state.Composite(id[:])
	return id[0].String()
}

func TestTransact(t *testing.T) {
	for name, c := range map[string]struct {
		sends, acks bool
		faultAt     map[string]fault
		want        transport.Outcome
		steps       []string
	}{
		"sends, acks, a round trip, and then the commit": {
			sends: true, acks: true, want: transport.Committed,
			steps: []string{"declare t1", "send t1", "ack t1", "declare t2", "commit t1"},
		},
		"acks alone need no round trip before the commit": {
			acks: true, want: transport.Committed,
			steps: []string{"declare t1", "ack t1", "commit t1", "declare t2"},
		},
		"a refused send acks nothing": {
			sends: true, acks: true, faultAt: map[string]fault{"send t1": reject}, want: transport.Refused,
			steps: []string{"declare t1", "send t1", "roll back t1", "declare t2"},
		},
		"a refused declare sends nothing": {
			sends: true, acks: true, faultAt: map[string]fault{"declare t1": reject}, want: transport.RolledBack,
			steps: []string{"declare t1"},
		},
		"an unanswered send is not in doubt": {
			sends: true, acks: true, faultAt: map[string]fault{"send t1": hangUp}, want: transport.RolledBack,
			steps: []string{"declare t1", "send t1"},
		},
		"sends are not committed around the acks of a closed consumer": {
			sends: true, acks: true, faultAt: map[string]fault{"ack t1": closeConsumer}, want: transport.RolledBack,
			steps: []string{"declare t1", "send t1", "ack t1", "declare t2"},
		},
		"an unanswered commit is in doubt": {
			sends: true, acks: true, faultAt: map[string]fault{"commit t1": hangUp}, want: transport.InDoubt,
			steps: []string{"declare t1", "send t1", "ack t1", "declare t2", "commit t1"},
		},
		"a rejected commit with acks ends the connection": {
			sends: true, acks: true, faultAt: map[string]fault{"commit t1": reject}, want: transport.RolledBack,
			steps: []string{"declare t1", "send t1", "ack t1", "declare t2", "commit t1"},
		},
		"a rejected commit of sends alone refuses them": {
			sends: true, faultAt: map[string]fault{"commit t1": reject}, want: transport.Refused,
			steps: []string{"declare t1", "send t1", "commit t1", "declare t2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			peer := &transactingPeer{faultAt: c.faultAt}
			peer.intercept, peer.sent = peer.step, [][]byte{nil} // It delivers one empty message.
			peer.kindOf = func(string, []string) message.Destination { return message.Destination{} }
			conn, finished := dialDocumented(ctx, t, &peer.documentedPeer, transport.Options{Provider: provider.Named("classic")})

			queue := message.Destination{Name: "orders"}
			got, window := make(chan transport.Tag, 1), message.Amount{Messages: 1, Bytes: 1 << 20}
			source := transport.Source{Destination: queue, Consumers: 1, Window: window, MaxMessageBytes: 1 << 20}
			require.NoError(t, conn.Subscribe(ctx, source, func(b transport.Burst) { got <- b.Deliveries[0].Tag }))
			transport.Allow(conn, window)
			tag := <-got

			work := transport.Work{Transacted: true}
			if c.sends {
				work.Sends = []*message.Message{{To: queue, Body: message.Text([]byte("hello"))}}
			}
			if c.acks {
				work.Acks = []transport.Tag{tag}
			}
			result := conn.Commit(ctx, work)
			assert.Equal(t, c.want, result.Outcome, result.Err)
			assert.Equal(t, c.want == transport.RolledBack || c.want == transport.InDoubt, conn.Err() != nil, "the connection has ended")
			if c.want == transport.Refused && assert.Len(t, result.Refusals, 1) {
				assert.True(t, result.Refusals[0].Full, "although the password, p, occurs in the condition")
				assert.EqualError(t, result.Refusals[0].Reason, "amq***:resource-limit-exceeded")
			}
			conn.Close(ctx, []transport.Held{{Seen: true}}) // With none seen, Close would wait for a detach that the peer never answers.
			<-finished
			if c.faultAt["ack t1"] == closeConsumer && len(peer.steps) == len(c.steps)-1 {
				c.steps = c.steps[:len(peer.steps)] // The detach may end the connection before the declare is written.
			}
			assert.Equal(t, c.steps, peer.steps)
		})
	}
}
