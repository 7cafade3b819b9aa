package stomp

import (
	"strings"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestTheWindowIsSplit(t *testing.T) {
	for _, tc := range []struct {
		broker, header  string
		messages, bytes int64
		want            []string
	}{
		{asClassic, "activemq.prefetchSize", 10, 1, []string{"3", "3", "4"}},
		{asClassic, "activemq.prefetchSize", 2, 1, []string{"1", "1"}},
		{asArtemis, "consumer-window-size", 10, 1 << 20, []string{"363", "363", "484"}},
		{asArtemis, "consumer-window-size", 10, 300, []string{"100", "100", "100"}},
		{asArtemis, "consumer-window-size", 1 << 40, 1 << 40, []string{"2147483647", "2147483647", "2147483647"}},
	} {
		c, p := connect(t, tc.broker, transport.Options{})
		frames, _ := p.subscribe(c, transport.Source{Consumers: 3, Window: message.Amount{Messages: tc.messages, Bytes: tc.bytes}})
		var got []string
		for _, f := range frames {
			got = append(got, f.Header.Get(tc.header))
		}
		assert.Equal(t, tc.want, got)
	}
}

func TestTheWindowIsFullWhenEveryConsumerIsFull(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	src := window(2)
	src.Consumers = 2
	_, deliveries := p.subscribe(c, src)
	p.say(messageFrame("0", "1", "a") + messageFrame("1", "2", "b"))
	first, second := next(t, deliveries), next(t, deliveries)
	assert.Equal(t, []bool{false, true}, []bool{first.fills, second.fills})

	wait := p.commit(c, transport.Work{Acks: []transport.Tag{first.Tag, second.Tag}})
	p.confirm(p.expect("ACK ACK")...)
	require.NoError(t, wait())
	p.say(messageFrame("0", "3", "c"))
	assert.False(t, next(t, deliveries).fills)
}

func TestTheWindowIsFullToTheByte(t *testing.T) {
	sent := messageFrame("0", "1", "a")
	for spare, want := range []bool{true, false} {
		c, p := connect(t, asArtemis, transport.Options{})
		src := window(10)
		src.Window.Bytes = int64(len(sent) + spare)
		_, deliveries := p.subscribe(c, src)
		p.say(sent)
		assert.Equal(t, want, next(t, deliveries).fills)
	}
}

func TestASpentConsumerIsReplaced(t *testing.T) {
	c, p := connect(t, asArtemis, transport.Options{})
	frames, deliveries := p.subscribe(c, window(5))
	p.say(messageFrame("0", "1", "small") + messageFrame("0", "2", strings.Repeat("x", 1001)))
	small, large := next(t, deliveries), next(t, deliveries)
	require.ErrorContains(t, large.Unreadable, "max_message_bytes")
	assert.True(t, large.fills)

	// Until this ack the old consumer holds part of the window, so a new one would overfill it.
	wait := p.commit(c, transport.Work{Acks: []transport.Tag{small.Tag}})
	got := map[string]*frame.Frame{}
	for range 2 {
		f, err := p.frames.Read()
		require.NoError(t, err)
		got[f.Command] = f
	}
	p.confirm(got["ACK"])
	require.NoError(t, wait())
	assert.Equal(t, "1", got["SUBSCRIBE"].Header.Get("id"))
	assert.Equal(t, frames[0].Header.Get("consumer-window-size"), got["SUBSCRIBE"].Header.Get("consumer-window-size"))

	p.say(messageFrame("1", "3", "behind"))
	assert.Equal(t, "behind", string(next(t, deliveries).Message.Body.Data))
	assert.ErrorIs(t, c.Commit(t.Context(), transport.Work{Acks: []transport.Tag{large.Tag}}).Err, errUnknownDelivery)
}

func TestASpentConsumerThatCannotBeReplacedFails(t *testing.T) {
	src := window(5)
	src.Destination = message.Destination{Kind: message.Topic, Name: "prices"}
	large := messageFrame("0", "2", strings.Repeat("x", 1001))

	c, p := connect(t, asArtemis, transport.Options{})
	_, deliveries := p.subscribe(c, src)
	p.say(large)
	require.Error(t, next(t, deliveries).Unreadable)
	assert.ErrorIs(t, c.(transport.Pusher).Probe(t.Context()), errBlocked)

	// What is readable is committed first.
	c, p = connect(t, asArtemis, transport.Options{})
	_, deliveries = p.subscribe(c, src)
	p.say(messageFrame("0", "1", "small") + large)
	small, _ := next(t, deliveries), next(t, deliveries)
	wait := p.commit(c, transport.Work{Acks: []transport.Tag{small.Tag}})
	p.confirm(p.expect("ACK")...)
	require.NoError(t, wait())
	assert.ErrorIs(t, c.Err(), errBlocked)
}

func TestProbeReturnsAfterItsDeliveries(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	_, deliveries := p.subscribe(c, window(5))
	wait := start(t, func() error { return c.(transport.Pusher).Probe(t.Context()) })
	p.confirm(p.expect("BEGIN ABORT")...)
	last := p.expect("BEGIN ABORT")[1]
	p.say(messageFrame("0", "1", "a") + "RECEIPT\nreceipt-id:" + last.Header.Get("receipt") + "\n\n\x00\n")
	require.NoError(t, wait())
	assert.Len(t, deliveries, 1)
}

func TestCloseSparesOnlyWhatIsUnseen(t *testing.T) {
	c, p, tags := holding(t, asArtemis)
	wait := start(t, func() error { c.Close(t.Context(), []transport.Held{{Tag: tags[0]}}); return c.Err() })
	p.confirm(p.expect("UNSUBSCRIBE DISCONNECT")...)
	assert.ErrorIs(t, wait(), transport.ErrClosed)

	// This would wait for a receipt if it said goodbye.
	c, _, tags = holding(t, asArtemis)
	c.Close(t.Context(), []transport.Held{{Tag: tags[0], Seen: true}})
	assert.ErrorIs(t, c.Err(), transport.ErrClosed)
}
