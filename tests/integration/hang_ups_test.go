package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// pastClassicsFrame is a Bloblang expression for a text on which a stock Classic hangs up.
const pastClassicsFrame = `"x".repeat(10 * 1024 * 1024 + 1)`

// statedFrameLimit is the refusal over OpenWire, where Classic states its limit and so is never sent more.
const statedFrameLimit = "raise wireFormat.maxFrameSize"

func TestAJoinedSendThatClassicHangsUpOnMovesAlone(t *testing.T) {
	t.Parallel()
	harness.Shared(t, harness.Classic).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n = 30
		in, out, dead := backlog(t, tg, n), tg.NewQueue(t), tg.NewQueue(t)
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, client_id: %s, mode: drain, redelivery: { max_attempts: 2, dead_letter: %s, %s } } }
pipeline: { processors: [ { mapping: 'root = if this == 0 || this == 17 { %s } else { content() }' } ] }
output: %s`, at(tg.URL(), in), in, dead, quickRetries, pastClassicsFrame, joinedTo(out)))
		require.Zero(t, p.Wait())

		assert.Equal(t, without(between(1, n), 17), sortedAudit(t, tg, out))
		reason, hangUps := "hangs up on this message", 2
		if tg.Protocol == harness.OwnOpenWire {
			reason, hangUps = statedFrameLimit, 0
		}
		for _, letter := range tg.Java(t).Receive(dead, 2) {
			assert.Contains(t, []string{"0", "17"}, letter.Text)
			assert.Equal(t, "max_attempts", letter.Properties["dead_letter_rule"].Text)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, reason)
		}
		tg.WaitDepth(t, dead, 0)
		assert.Len(t, linesWith(p.Logs(), "Lost the connection"), hangUps)
	})
}

// cutAt has a proxy end every connection that sends a word.
func cutAt(proxy *harness.Proxy, word string) {
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if strings.Contains(c.Text(), word) {
			return harness.CutBefore
		}
		return harness.Pass
	})
}

func TestAJoinedSendThatEndsEveryConnectionHoldsUpNoOther(t *testing.T) {
	onEveryJoinTarget(t, func(t *testing.T, tg harness.Target) {
		const n, fatal = 30, 5
		in, out, proxy := backlog(t, tg, n), tg.NewQueue(t), tg.Proxy(t)
		cutAt(proxy, "fatal")
		p := harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2 } } }
pipeline: { processors: [ { mapping: 'root = if this == %d { "fatal" } else { content() }' } ] }
output: %s`, at(proxy.URL(), in), fatal, joinedTo(out)))
		p.WaitLog("for ever")
		tg.WaitDepth(t, in, 1)
		p.Stop()
		assert.Equal(t, without(harness.Numbers(n), fatal), sortedAudit(t, tg, out), "a rehearsal sends nothing")
		assert.Equal(t, []int{fatal}, tg.Java(t).Audit(in))
	})
}

func TestAWriteThatClassicHangsUpOnFallsBackAlone(t *testing.T) {
	t.Parallel()
	harness.Shared(t, harness.Classic).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		const n, large = 100, 3
		out := tg.NewQueue(t)
		p := harness.Run(t, fmt.Sprintf(`
input: { generate: { count: %d, interval: "", mapping: 'root = counter() - 1' } }
pipeline: { threads: 1, processors: [ { mapping: 'meta n = content().string()' }, { mapping: 'root = if this == %d { %s } else { content() }' } ] }
output:
  fallback:
    - jms_output: { %s, max_in_flight: 16 }
    - { stdout: {}, processors: [ mapping: 'root = @n + " " + @fallback_error' ] }
logger: { level: none }`, n, large, pastClassicsFrame, at(tg.URL(), out)))
		require.Zero(t, p.Wait())
		reason := "3 connections in a row"
		if tg.Protocol == harness.OwnOpenWire {
			reason = ".*" + statedFrameLimit
		}
		assert.Regexp(t, fmt.Sprintf("^%d %s.*\n$", large, reason), p.Stdout())
		assert.Equal(t, without(harness.Numbers(n), large), slices.Compact(sortedAudit(t, tg, out)))
	})
}

func TestAnAddressThatIsAlreadyFullFailsOrWaitsAsItsPolicySays(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	start := func(t *testing.T, policy string) (*harness.Process, string) {
		t.Parallel()
		out := policy + harness.Name(t)
		overfill(t, tg, out)
		return harness.Run(t, fmt.Sprintf(`
input: { generate: { count: 3, interval: "", mapping: 'root = counter() - 1' } }
output: { fallback: [ { jms_output: { %s } }, { stdout: {}, processors: [ mapping: 'root = "fell back: " + @fallback_error' ] } ] }`,
			at(tg.URL(), out))), out
	}
	t.Run("FAIL", func(t *testing.T) {
		p, out := start(t, "full-fail.")
		require.Zero(t, p.Wait())
		fellBack := linesWith(p.Stdout(), "fell back")
		require.Len(t, fellBack, 3)
		for _, line := range fellBack {
			assert.Contains(t, line, "AMQ229102", "the broker's own refusal")
		}
		assert.Equal(t, []int{-1, -1}, tg.Java(t).Audit(out))
	})
	t.Run("BLOCK", func(t *testing.T) {
		p, out := start(t, "full-block.")
		p.WaitLog("goes on waiting")
		assert.Equal(t, 2, tg.Queue(t, out).Depth, "asking sends nothing")
		arrived := tg.Java(t).Audit(out)
		require.Zero(t, p.Wait())
		assert.ElementsMatch(t, []int{-1, -1, 0, 1, 2}, append(arrived, tg.Java(t).Audit(out)...))
		assert.NotContains(t, p.Stdout(), "fell back")
	})
}

// Sends to temporary queues share one link, whose credit Artemis takes away when any of them is full.
func TestAFullTemporaryQueueHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	tg := harness.Private(t, harness.Artemis).Over(harness.AMQP)
	owner, c := dialBare(t, tg), dialBare(t, tg)
	send := func(to message.Destination) transport.Result {
		m := textTo("", strings.Repeat("x", 1000))
		m.To = to
		return c.Commit(patient(t), transport.Work{Sends: []*message.Message{m}, Transacted: true})
	}
	full, err := owner.TempQueue(patient(t))
	require.NoError(t, err)
	other, err := owner.TempQueue(patient(t))
	require.NoError(t, err)
	require.NoError(t, send(full).Err)
	tg.Fill(t, full.Name, harness.Fail)
	for range 3 {
		result := send(full)
		require.Equal(t, transport.Refused, result.Outcome, result.Err)
		assert.True(t, result.Refusals[0].Full, result.Err)
		require.NoError(t, send(other).Err)
	}
	tg.WaitDepth(t, other.Name, 3)
}

func TestAPasswordDoesNotHideAClientIDClash(t *testing.T) {
	t.Parallel()
	harness.Shared(t, harness.Classic).EachProtocol(t, func(t *testing.T, tg harness.Target) {
		queue := tg.NewQueue(t)
		newReader(t, at(tg.URL(), queue)+", client_id: "+queue)
		tg.WaitConsumers(t, queue, 1)
		for _, password := range []string{"connected", "container"} {
			newReader(t, at(tg.URL(), queue)+", username: u, password: "+password+", client_id: "+queue).WaitLog(t, "another connection has the client id")
		}
	})
}
