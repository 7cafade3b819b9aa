package stomp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// after returns the refitter of the connection that follows the one given.
func after(last *refitter, src transport.Source) *refitter {
	src.PrefetchChange = new(last.refit())
	return newRefitter(&provider.STOMPQuirks{}, src)
}

func sourceOf(kind message.Kind) transport.Source {
	return transport.Source{Destination: message.Destination{Kind: kind}, Window: message.Amount{Messages: 2000, Bytes: 10_000}}
}

func TestThePrefetchFollowsTheSizesDownAndUp(t *testing.T) {
	queue := sourceOf(message.Queue)
	p := after(nil, queue)
	for held := int64(0); held < 20_000; held += 1000 {
		require.True(t, p.admit(1000, held))
	}
	assert.False(t, p.admit(1000, 20_000))
	assert.False(t, p.admit(1000, 0), "a later message would overtake the one turned away")

	p = after(p, queue)
	assert.EqualValues(t, 10, p.messages)
	for range 3 * sampleSize {
		require.True(t, p.admit(1000, 9000))
	}
	p = after(p, queue)
	assert.EqualValues(t, 10, p.messages, "a lost connection changes nothing")
	for range sampleSize {
		require.True(t, p.admit(2, 0))
	}
	assert.False(t, p.admit(2, 0))
	assert.EqualValues(t, 2000, after(p, queue).messages)
}

func TestThePrefetchCannotShrinkForEver(t *testing.T) {
	p, refits := after(nil, sourceOf(message.Queue)), 0
	for ; !p.admit(1, 1<<30); refits++ {
		require.Less(t, refits, 11)
		p = after(p, sourceOf(message.Queue))
	}
	assert.EqualValues(t, 1, p.messages)
}

func TestNothingIsTurnedAwayThatWouldNotComeAgain(t *testing.T) {
	keeps := func(source transport.Source) bool {
		return after(nil, source).admit(1, 1<<30)
	}
	browse, durable := sourceOf(message.Queue), sourceOf(message.Topic)
	browse.Browse, durable.Subscription.Durable = true, true
	assert.True(t, keeps(browse))
	assert.True(t, keeps(sourceOf(message.Topic)))
	assert.True(t, keeps(sourceOf(message.TempQueue)))
	assert.False(t, keeps(durable))
}
