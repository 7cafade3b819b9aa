package chaos

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A variant is one way to write to a store.
type variant struct {
	name string
	mode mode
	// parts is how many rows or records a message becomes, if it is split.
	parts int
	// mixed has only some messages split, and some others poison.
	mixed bool
	// forgets makes the retention of claims much shorter than the run.
	forgets bool
}

var (
	joining    = variant{name: "join", mode: joined, parts: 1}
	forgetting = variant{name: "forgetting", mode: joined, parts: 1, forgets: true}
	splitting  = variant{name: "split", mode: joined, parts: 3}
	unjoined   = variant{name: "plain", mode: plain, parts: 1}

	variants = []variant{joining, forgetting, splitting, unjoined}

	mixedJoining  = variant{name: "join", mode: joined, parts: 3, mixed: true}
	mixedUnjoined = variant{name: "plain", mode: plain, parts: 3, mixed: true}
)

// In a mixed run, one number in splitEvery is split. One in mixedPoisonEvery is poison, and has the remainder mixedPoison.
const splitEvery, mixedPoisonEvery, mixedPoison = 10, 500, 251

func (v variant) transactions() string {
	if v.mode == joined {
		return "join"
	}
	return "auto"
}

// processors turn a number n into the numbers from n times parts upwards, and keep n in the metadata for the gate.
func (v variant) processors() string {
	if v.parts == 1 {
		return ""
	}
	parts := fmt.Sprint(v.parts)
	if v.mixed {
		parts = fmt.Sprintf(`if this %% %d == %d { throw("poison") } else if this %% %d == 0 { %d } else { 1 }`,
			mixedPoisonEvery, mixedPoison, splitEvery, v.parts)
	}
	// The size is no multiple of the parts, so some messages straddle two batches.
	return fmt.Sprintf(`
    { mapping: "meta n = this" }, { mapping: 'root = range(0, %s).map_each(part -> this * %d + part)' },
    { unarchive: { format: json_array } }, { split: { size: 40 } }`, parts, v.parts)
}

// partsOf is how many rows or records the processors make of a number.
func (v variant) partsOf(number int) int {
	switch {
	case v.mixed && number%mixedPoisonEvery == mixedPoison:
		return 0
	case v.mixed && number%splitEvery != 0:
		return 1
	}
	return v.parts
}

// poison lists the messages that belong in dead_letter.
func (v variant) poison(messages int) []int {
	return slices.DeleteFunc(harness.Numbers(messages), func(number int) bool { return v.partsOf(number) > 0 })
}

// gaps lists the numbers below messages times parts that the processors never make.
func (v variant) gaps(messages int) []int {
	return slices.DeleteFunc(harness.Numbers(messages*v.parts), func(n int) bool { return n%v.parts < v.partsOf(n/v.parts) })
}

func TestOnlyAMixedRunHasGaps(t *testing.T) {
	assert.Empty(t, splitting.gaps(1000))
	assert.Empty(t, splitting.poison(1000))
	assert.Equal(t, []int{4, 5, 7, 8}, mixedJoining.gaps(3))
	assert.Equal(t, []int{251, 751}, mixedJoining.poison(1000))
	assert.Contains(t, mixedJoining.gaps(1000), 251*3)
}
