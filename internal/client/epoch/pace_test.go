package epoch

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// sizes gives the size of each epoch in a pipeline that takes one at a time.
func sizes(epochs int, took func(epoch, n int) time.Duration) (all []int) {
	l := New[int, int](Config{Policy: Policy{Eager: true, Count: 500}})
	for i := range epochs {
		n := l.epochSize()
		l.pacer.observe(n, took(i, n), 0)
		all = append(all, n)
	}
	return all
}

func costs(fixed, each time.Duration) func(int, int) time.Duration {
	return func(_, n int) time.Duration { return fixed + time.Duration(n)*each }
}

func TestEpochsGrowToAboutASecondOfWork(t *testing.T) {
	assert.Equal(t, []int{1, 8, 64, 500, 500}, sizes(5, costs(time.Millisecond, 10*time.Microsecond)), "a fast pipeline")
	assert.Equal(t, []int{1, 5, 6, 6, 6}, sizes(5, costs(0, 200*time.Millisecond)), "a slow processor")
	assert.Equal(t, []int{1, 2, 1, 1, 1}, sizes(5, costs(0, 5*time.Second)), "a very slow processor")
	assert.Equal(t, []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 500}, sizes(10, costs(5*time.Second, 0)), "an output that is slow whatever a call holds")
}

func TestEpochsRecoverFromAStall(t *testing.T) {
	got := sizes(12, func(epoch, _ int) time.Duration {
		if epoch == 4 {
			return time.Hour
		}
		return time.Millisecond
	})
	assert.Equal(t, 1, got[5])
	assert.Equal(t, 500, got[11])
}

func TestAPacedWindowFollowsWhatThePipelineTakes(t *testing.T) {
	paced := Config{Policy: Policy{Eager: true, Count: 5}, PaceWindow: true}
	play(t, paced, message.Amount{Messages: 20, Bytes: 1000}, `
		deliver a b c d
		room  -> 0
		# An output that is filling a batch of its own answers nothing, and keeps asking.
		next  -> a
		next  -> b
		room  -> 2
		pass a b
		room  -> 18`)
}

func TestEpochsShrinkToFitWhatTheyStage(t *testing.T) {
	play(t, Config{Policy: Policy{Eager: true, Count: 9, Bytes: 10}}, roomy, `
		deliver a b c d
		next  -> a
		stage a 12345
		pass a
		next  -> b c`)
}

func TestAStallAtTheStartLeadsToNoLargeEpoch(t *testing.T) {
	got := sizes(12, func(epoch, n int) time.Duration {
		if epoch < 2 {
			return 5 * time.Second
		}
		return time.Duration(n) * 200 * time.Millisecond
	})
	assert.LessOrEqual(t, slices.Max(got), 8, got)
}
