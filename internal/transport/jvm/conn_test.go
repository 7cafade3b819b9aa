package jvm

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// shortPatience leaves a JVM on a busy machine the time to answer.
const shortPatience = 4 * time.Second

func TestPrintingCannotCorruptADelivery(t *testing.T) {
	t.Parallel()
	opts, out := fakeOptions(t, "")
	opts.Java.Options = []string{"-verbose:gc"}
	s := mustSubscribe(t, opts)
	for range 3 {
		require.Equal(t, transport.Committed, s.Commit(patient(t), s.pullOne()).Outcome)
		m := s.delivered[0].Message
		assert.Equal(t, message.Text([]byte("hello")), m.Body)
		assert.Equal(t, message.Map{{Key: "JMS_IBM_MQMD_MsgId", Value: []byte{1, 2}}, {Key: "JMS_IBM_MsgType", Value: int32(8)}}, m.Properties)
		assert.EqualValues(t, 2, m.Redeliveries)
	}
	for _, text := range []string{"queue queue:///Q?targetClient=1", "is noise", "System.gc()"} {
		out.await(t, text)
	}
}

func TestTextThatIsNotUnicodeIsKeptAndNotChanged(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "")
	opts.Java.Setters = []transport.Setting{{Key: "halfAPair", Value: "true"}}
	s := mustSubscribe(t, opts)
	s.pullOne()
	assert.ErrorContains(t, s.delivered[0].Unreadable, "not valid Unicode")
	assert.NotZero(t, s.delivered[0].Message.Body.Kept)
}

func TestTheHelperRefusesACommitOfMoreThanWeKnow(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "")
	s := mustSubscribe(t, opts)
	work := s.pullOne()
	s.pullOne()
	s.input.received--
	result := s.Commit(patient(t), work)
	assert.Equal(t, transport.RolledBack, result.Outcome)
	assert.ErrorContains(t, result.Err, "names 1 deliveries, but the session holds 2")
}

func TestAFailedCommitIsInDoubtUnlessItSaysThatItRolledBack(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]transport.Outcome{
		"commit:fail": transport.InDoubt, "commit:hang": transport.InDoubt, "commit:rollback": transport.RolledBack,
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			opts, _ := fakeOptions(t, fault)
			opts.IdleTimeout = shortPatience
			s := mustSubscribe(t, opts)
			assert.Equal(t, want, s.Commit(patient(t), s.pullOne()).Outcome)
			assert.NotErrorIs(t, s.Err(), context.DeadlineExceeded)
			<-s.finished
		})
	}
}

func TestARollbackWithNoKnownCauseCountsAgainstNoMessage(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "commit:rollback")
	s := mustSubscribe(t, opts)
	q := &message.Message{To: message.Destination{Name: "q"}}

	s.poseAs("com.solacesystems.")
	tooMany := slices.Repeat([]*message.Message{q}, 257)
	assert.ErrorIs(t, s.Commit(patient(t), transport.Work{Sends: tooMany, Transacted: true}).Err, transport.ErrTransactionTooLarge)
	assert.NotErrorIs(t, s.Commit(patient(t), transport.Work{Sends: tooMany[1:], Transacted: true}).Err, transport.ErrTransactionTooLarge)

	work := s.pullOne()
	work.Sends = []*message.Message{q}
	result := s.Commit(patient(t), work)
	require.Equal(t, transport.RolledBack, result.Outcome)
	assert.True(t, result.Refusals[0].Full)
}

func TestADeadLetterKeepsWhatItsOwnClientTakesBack(t *testing.T) {
	t.Parallel()
	opts, out := fakeOptions(t, "refuse:content-type refuse:JMS_IBM_Feedback")
	s := mustSubscribe(t, opts)
	s.poseAs("com.ibm.mq.")
	s.pullOne()
	received := s.delivered[0].Message.Lasting
	for want, m := range map[string]message.Message{
		"[JMS_IBM_MsgType=8]":                 {Lasting: append(message.Map{{Key: "JMS_Solace_isXML", Value: true}}, received...)},
		"[JMS_IBM_MsgType=8, content_type=x]": {Lasting: received, Properties: message.Map{{Key: "content-type", Value: "x"}}},
		"[_JMS_IBM_Feedback=1]":               {Lasting: message.Map{{Key: "JMS_IBM_Feedback", Value: int32(1)}}},
	} {
		m.To.Name, m.DeadLetter = "dead", true
		require.NoError(t, s.Commit(patient(t), transport.Work{Sends: []*message.Message{&m}, Transacted: true}).Err)
		out.await(t, "sending "+want)
	}
}

func TestAReceiveThatThrowsIsExplainedOnlyIfTheBrokerAnswers(t *testing.T) {
	t.Parallel()
	for faults, explained := range map[string]bool{"receive:fail": true, "receive:fail createTemporaryQueue:fail": false} {
		opts, _ := fakeOptions(t, faults)
		s := mustSubscribe(t, opts)
		s.poseAs("com.ibm.mq.")
		err := s.tryPull()
		require.ErrorContains(t, err, "JMSException: failed")
		assert.Equal(t, explained, strings.Contains(err.Error(), "BOTHRESH"), err)
	}
}

func TestAWitnessWhoseTemporaryQueueHasGoneConfirmsNothing(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "browsed:gone")
	s := mustSubscribe(t, opts)
	require.NoError(t, s.Unbroken(patient(t)))
	assert.ErrorContains(t, s.Unbroken(patient(t)), "connected again by itself")
	assert.Error(t, s.Err())
}

func TestASessionThatIsNotReallyTransactedIsRefused(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "container")
	_, err := subscribe(t, opts, message.Destination{Name: "q"})
	assert.ErrorContains(t, err, "sessions with no transaction")
}

func TestAClientThatHangsIsEnded(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "receive:hang close:hang")
	opts.IdleTimeout = shortPatience
	s := mustSubscribe(t, opts)
	assert.ErrorContains(t, s.tryPull(), "has not answered within idle_timeout")
	<-s.finished
}

func TestACommitThatIsGivenUpDuringASendHasRolledBack(t *testing.T) {
	t.Parallel()
	opts, out := fakeOptions(t, "send:hang")
	s := mustSubscribe(t, opts)
	ctx, giveUp := context.WithCancel(t.Context())
	results := make(chan transport.Result)
	go func() {
		results <- s.Commit(ctx, transport.Work{Sends: []*message.Message{{To: message.Destination{Name: "q"}}}, Transacted: true})
	}()
	out.await(t, "hanging")
	giveUp()
	assert.Equal(t, transport.RolledBack, (<-results).Outcome)
}

func TestWhatJMSCannotCarryIsRefusedByName(t *testing.T) {
	c := &conn{id: 1, broker: transport.Broker{Provider: new(provider.Provider)}}
	for want, m := range map[string]message.Message{
		"no serialized bytes":             {Body: message.Body{Type: message.ObjectBody, Section: message.ValueSection, Value: message.Map{}}},
		"transactions: join":              {Body: message.Body{Kept: message.Handle{Connection: 2, Delivery: 1}}},
		"needs JMS 2.0":                   {DeliveryTime: 1},
		`property "p" is not valid UTF-8`: {Properties: message.Map{{Key: "p", Value: "\xff"}}},
		`property "p" has a type`:         {Properties: message.Map{{Key: "p", Value: uint64(1 << 63)}}},
		"not valid UTF-8":                 {Body: message.Text([]byte{0xFF})},
	} {
		m.To.Name = "q"
		r := newRequest(opBuild, 0)
		assert.ErrorContains(t, c.encode(r, &m, true), want)
		assert.Len(t, r.buf, headerBytes)
	}
}

func TestAnUnknownClientRefusesAnObjectRatherThanSendItEmpty(t *testing.T) {
	t.Parallel()
	opts, _ := fakeOptions(t, "")
	object := &message.Message{To: message.Destination{Name: "q"}, Body: message.Body{Type: message.ObjectBody, Section: message.DataSection, Data: []byte{0xAC}}}
	result := mustSubscribe(t, opts).Commit(t.Context(), transport.Work{Sends: []*message.Message{object}, Transacted: true})
	assert.Equal(t, transport.Refused, result.Outcome)
	assert.ErrorContains(t, result.Err, "send it with an amqp:// URL")
}
