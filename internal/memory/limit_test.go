package memory

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/stretchr/testify/assert"
)

const (
	megabyte  = 1_000_000
	unlimited = int64(math.MaxInt64)
)

// limitAfter gives the runtime's limit once a budget has been told of its container.
func limitAfter(t *testing.T, b *budget, variable string, before int64, container memlimit.Provider) int64 {
	t.Setenv("GOMEMLIMIT", variable)
	old := debug.SetMemoryLimit(before)
	t.Cleanup(func() { debug.SetMemoryLimit(old) })
	b.limitTo(container)
	return debug.SetMemoryLimit(-1)
}

func TestTheLimitFollowsTheContainerAndItsJVMs(t *testing.T) {
	var b budget
	assert.EqualValues(t, 850*megabyte, limitAfter(t, &b, "", unlimited, memlimit.Limit(1000*megabyte)))
	for _, step := range []struct{ jvms, megabytes int }{{1, 500}, {2, 250}, {-3, 850}} {
		b.addJVMs(step.jvms)
		assert.EqualValues(t, step.megabytes*megabyte, debug.SetMemoryLimit(-1))
	}
}

func TestALimitThatIsNotOursToSetIsLeftAlone(t *testing.T) {
	var b budget
	container, none := memlimit.Limit(1000*megabyte), func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	assert.Equal(t, unlimited, limitAfter(t, &b, "", unlimited, none))
	assert.Equal(t, unlimited, limitAfter(t, &b, "off", unlimited, container))
	assert.EqualValues(t, 2000*megabyte, limitAfter(t, &b, "", 2000*megabyte, container))
	b.addJVMs(1)
	assert.EqualValues(t, 2000*megabyte, debug.SetMemoryLimit(-1))
}
