package stomp

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func refusals(t *testing.T, err error) (r transport.Refusals, indexes []int) {
	require.ErrorAs(t, err, &r)
	for _, refusal := range r {
		indexes = append(indexes, refusal.Index)
	}
	return r, indexes
}

func TestCommitIsOneTransaction(t *testing.T) {
	c, p, tags := holding(t, asClassic)
	wait := p.commit(c, transport.Work{Sends: texts("a", "b"), Acks: tags, Transacted: true})
	sends := p.expect("BEGIN SEND SEND")
	p.confirm(sends[2], sends[1])
	rest := p.expect("ACK")
	p.confirm(rest...)
	rest = append(rest, p.expect("COMMIT BEGIN ABORT")...)
	p.confirm(rest[1])
	require.NoError(t, wait())
	for _, f := range append(sends, rest[:2]...) {
		assert.Equal(t, sends[0].Header.Get("transaction"), f.Header.Get("transaction"))
	}
}

func TestSendsAreNotCommittedAroundAFailedAck(t *testing.T) {
	c, p, tags := holding(t, asClassic)
	wait := p.commit(c, transport.Work{Sends: texts("a"), Acks: tags, Transacted: true})
	p.confirm(p.expect("BEGIN SEND")...)
	p.refuse(p.expect("ACK")[0], "Unexpected ACK", "")
	assert.EqualError(t, wait(), "Unexpected ACK")
	f, err := p.frames.Read()
	assert.Error(t, err, "the connection should have ended, but there came %v", f)
}

func TestNoOtherTransactionEndsBetweenTheAcksAndTheirCommit(t *testing.T) {
	c, p, tags := holding(t, asClassic)
	waitJoined := p.commit(c, transport.Work{Sends: texts("a"), Acks: tags, Transacted: true})
	p.confirm(p.expect("BEGIN SEND")...)
	ack := p.expect("ACK")[0]

	waitOther := p.commit(c, transport.Work{Sends: texts("b"), Transacted: true})
	p.confirm(p.expect("BEGIN SEND")...)
	assert.Equal(t, []*frame.Frame{nil}, c.(*conn).heartBeat(heartBeats{ask: true}))
	p.confirm(ack)
	end := p.expect("COMMIT BEGIN ABORT")
	assert.Equal(t, ack.Header.Get("transaction"), end[0].Header.Get("transaction"))
	p.confirm(end...)
	p.confirm(p.expect("COMMIT")...)
	require.NoError(t, errors.Join(waitJoined(), waitOther()))
}

func TestARefusedSendAcksNothing(t *testing.T) {
	c, p, tags := holding(t, asClassic)
	wait := p.commit(c, transport.Work{Sends: texts("a", "b"), Acks: tags, Transacted: true})
	frames := p.expect("BEGIN SEND SEND")
	p.confirm(frames[2], frames[2]) // a repeated receipt must not stand in for the missing one
	p.refuse(frames[1], "gone", "org.apache.activemq.DestinationDoesNotExistException: PAYLOAD")
	p.confirm(p.expect("ABORT")...)

	r, indexes := refusals(t, wait())
	assert.Equal(t, []int{0}, indexes)
	assert.True(t, r[0].NotFound)
	assert.NotContains(t, r.Error(), "PAYLOAD")

	wait = p.commit(c, transport.Work{Acks: tags, Transacted: true})
	again := p.expect("BEGIN ACK COMMIT BEGIN ABORT")
	p.confirm(again...)
	require.NoError(t, wait())
	assert.Equal(t, frames[0].Header.Get("transaction"), again[0].Header.Get("transaction"), "ids are reused")
}

func TestARefusalThatEndsTheConnection(t *testing.T) {
	c, p := connect(t, asArtemis, transport.Options{})
	wait := p.commit(c, transport.Work{Sends: texts("a", "b", "c")})
	frames := p.expect("SEND SEND SEND")
	p.confirm(frames[0])
	p.refuse(frames[1], "AMQ339011 Error sending message CoreMessage[PAYLOAD=AMQ339001]", "")
	require.NoError(t, p.socket.Close())

	r, indexes := refusals(t, wait())
	assert.Equal(t, []int{1, 2}, indexes, "an unconfirmed send does not pass for sent")
	assert.False(t, r[0].NotFound)
	assert.NotContains(t, r.Error(), "PAYLOAD")
	assert.Error(t, c.Err())
}

func TestAMessageThatCannotBeSentFailsAlone(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	sends := texts("a", "b")
	sends[0].Body.Type = message.MapBody
	_, indexes := refusals(t, c.Commit(t.Context(), transport.Work{Sends: sends, Transacted: true}).Err)
	assert.Equal(t, []int{0}, indexes)

	wait := p.commit(c, transport.Work{Sends: sends})
	p.confirm(p.expect("SEND")...)
	p.confirm(p.expect("BEGIN ABORT")...)
	_, indexes = refusals(t, wait())
	assert.Equal(t, []int{0}, indexes)
}

func TestDoubt(t *testing.T) {
	faults := map[string]func(*peer, context.CancelFunc){
		"cut":          func(p *peer, _ context.CancelFunc) { _ = p.socket.Close() },
		"cancelled":    func(_ *peer, cancel context.CancelFunc) { cancel() },
		"stray error":  func(p *peer, _ context.CancelFunc) { p.say("ERROR\nmessage:Unexpected ACK\n\n\x00\n") },
		"not a frame":  func(p *peer, _ context.CancelFunc) { p.say("?") },
		"wrong answer": func(p *peer, _ context.CancelFunc) { p.say("RECEIPT\nreceipt-id:1.0\n\n\x00\n?") },
	}
	stages := map[string]struct {
		transacted            bool
		confirmed, unanswered string
		outcome               transport.Outcome
	}{
		"before COMMIT":  {true, "", "BEGIN SEND", transport.RolledBack},
		"after COMMIT":   {true, "BEGIN SEND, ACK", "COMMIT BEGIN ABORT", transport.InDoubt},
		"among the acks": {true, "BEGIN SEND", "ACK", transport.RolledBack},
		"plain send":     {false, "", "SEND", transport.InDoubt},
		"plain ack":      {false, "SEND", "ACK", transport.InDoubt},
	}
	for faultName, fault := range faults {
		for stageName, stage := range stages {
			t.Run(faultName+"/"+stageName, func(t *testing.T) {
				c, p, tags := holding(t, asClassic)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				var result transport.Result
				wait := start(t, func() error {
					result = c.Commit(ctx, transport.Work{Sends: texts("a"), Acks: tags, Transacted: stage.transacted})
					return result.Err
				})
				for step := range strings.SplitSeq(stage.confirmed, ",") {
					p.confirm(p.expect(step)...)
				}
				p.expect(stage.unanswered)
				fault(p, cancel)

				err := wait()
				require.Error(t, err)
				assert.Equal(t, stage.outcome, result.Outcome, err)
				assert.Error(t, c.Err())
			})
		}
	}
}

func TestSendOnlyCommitsOverlap(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	work := transport.Work{Sends: texts("a"), Transacted: true}
	waitSlow := p.commit(c, work)
	slow := p.expect("BEGIN SEND")
	waitQuick := p.commit(c, work)
	quick := p.expect("BEGIN SEND")
	assert.NotEqual(t, slow[0].Header.Get("transaction"), quick[0].Header.Get("transaction"))

	p.confirm(quick...)
	p.confirm(p.expect("COMMIT")...)
	require.NoError(t, waitQuick())
	p.confirm(slow...)
	p.confirm(p.expect("COMMIT")...)
	require.NoError(t, waitSlow())
}

func TestDelayNeedsAScheduler(t *testing.T) {
	for mark, scheduled := range map[string]bool{"": false, "scheduledJobId:7\n": true} {
		c, p := connect(t, asClassic, transport.Options{})
		work := transport.Work{Sends: texts("a")}
		work.Sends[0].DeliveryTime = 1 << 50
		wait := p.commit(c, work)
		p.confirm(p.expect("SUBSCRIBE")...)
		p.confirm(p.expect("SEND")...)
		p.say("MESSAGE\nsubscription:scheduler\n" + mark + "\n\x00\n")
		if scheduled {
			p.confirm(p.expect("SEND")...)
			require.NoError(t, wait())
		} else {
			r, _ := refusals(t, wait())
			assert.ErrorContains(t, r, "schedulerSupport")
		}
	}
}
