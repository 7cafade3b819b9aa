package stomp

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

var (
	aBatch      = transport.Work{Sends: texts(slices.Repeat([]string{"a"}, minUnreceipted)...), Transacted: true}
	batchFrames = "BEGIN" + strings.Repeat(" SEND", minUnreceipted)
)

func (p *peer) complain(reason string) { p.say("ERROR\nmessage:" + reason + "\n\n\x00\n") }

// passFence plays a fence. The complaints come after its receipt, as they may on Classic.
func (p *peer) passFence(complaints ...string) {
	browse := p.expect("SUBSCRIBE")[0]
	p.confirm(browse)
	for _, reason := range complaints {
		p.complain(reason)
	}
	p.say("MESSAGE\nsubscription:" + browse.Header.Get("id") + "\nbrowser:end\nmessage-id:0\n\n\x00\n")
	p.expect("UNSUBSCRIBE")
}

func asksForReceipt(f *frame.Frame) bool { return f.Header.Get("receipt") != "" }

func TestAnUnreceiptedBatchAsksForNoReceiptsAndCommitsAfterItsFence(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	for i := range 2 {
		wait := p.commit(c, aBatch)
		if i == 0 {
			p.passFence()
		}
		assert.False(t, slices.ContainsFunc(p.expect(batchFrames), asksForReceipt))
		p.passFence()
		p.confirm(p.expect("COMMIT")...)
		require.NoError(t, wait())
	}
}

func TestAnUnreceiptedBatchThatDrawsAnErrorIsRepeatedWithReceipts(t *testing.T) {
	repeat := func(t *testing.T, complaint string) (transport.Conn, *peer, []*frame.Frame, func() error) {
		c, p := connect(t, asClassic, transport.Options{})
		wait := p.commit(c, aBatch)
		p.passFence()
		p.expect(batchFrames)
		p.passFence(complaint)
		p.confirm(p.expect("ABORT")...)
		return c, p, p.expect(batchFrames)[1:], wait
	}
	t.Run("which name the refused send", func(t *testing.T) {
		c, p, sends, wait := repeat(t, "not authorized")
		p.refuse(sends[5], "not authorized", "")
		p.confirm(slices.Delete(sends, 5, 6)...)
		p.confirm(p.expect("ABORT")...)
		_, indexes := refusals(t, wait())
		assert.Equal(t, []int{5}, indexes)
		assert.NoError(t, c.Err())
	})
	t.Run("and commits if the broker has room again", func(t *testing.T) {
		_, p, sends, wait := repeat(t, "ResourceAllocationException")
		p.confirm(sends...)
		p.confirm(p.expect("COMMIT")...)
		assert.NoError(t, wait())
	})
	t.Run("and ends the connection if the error was about something else", func(t *testing.T) {
		c, p, sends, wait := repeat(t, "something else")
		p.confirm(sends...)
		assert.ErrorContains(t, wait(), "something else")
		assert.Error(t, c.Err())
	})
}

func TestWithoutTemporaryQueuesEverySendHasItsReceipt(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	wait := p.commit(c, aBatch)
	p.refuse(p.expect("SUBSCRIBE")[0], "not authorized to read from temp-queue://1", "")
	frames := p.expect(batchFrames)
	p.complain("not authorized to create temp-queue://1")
	assert.True(t, asksForReceipt(frames[1]))
	p.confirm(frames...)
	p.confirm(p.expect("COMMIT")...)
	require.NoError(t, wait())

	p.complain("anything else")
	next(t, c.Done())
}

func TestDoubtfulSendsEachHaveAReceipt(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{})
	work := aBatch
	work.Doubtful = true
	wait := p.commit(c, work)
	p.confirm(p.expect(batchFrames)...)
	p.confirm(p.expect("COMMIT")...)
	require.NoError(t, wait())
}
