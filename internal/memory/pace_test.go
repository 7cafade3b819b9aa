package memory

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGrowthFollowsWhatTheHeapHolds(t *testing.T) {
	const mib = 1 << 20
	assert.Equal(t, maxPercent, percentFor(0, 0, false))
	assert.Equal(t, 300, percentFor(4*mib, 3*mib, false), "a small heap grows to the floor")
	assert.Equal(t, 50, percentFor(80*mib, 5*mib, false), "bodies")
	assert.Equal(t, 100, percentFor(80*mib, 90*mib, false), "pointers, as in stock Go")
	assert.Equal(t, 50, percentFor(300*mib, 200*mib, false), "large messages that are parsed")
	assert.Equal(t, 150, percentFor(16*mib, 8*mib, true), "a busy program that favours speed")
	assert.Equal(t, 50, percentFor(80*mib, 5*mib, true), "a large heap has room enough")
}

func TestThePaceIsSetAgainAfterEveryCollection(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC turns the pacing off")
	}
	Pace()
	becomes := func(holds func(percent uint64) bool) {
		assert.Eventually(t, func() bool {
			runtime.GC()
			percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
			metrics.Read(percent)
			return holds(percent[0].Value.Uint64())
		}, time.Minute, time.Millisecond)
	}
	bodies := make([]byte, 4*floor)
	becomes(func(percent uint64) bool { return percent == 50 })
	runtime.KeepAlive(bodies)
	becomes(func(percent uint64) bool { return percent > 100 })
}
