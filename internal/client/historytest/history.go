package historytest

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"pgregory.net/rapid"
)

// T is one history, whose choices come either from rapid or from a script. It can be given to assert and require.
type T struct {
	// events is the history so far.
	events script

	// These are set in a random history.
	random *rapid.T
	dice   *rand.Rand

	// In a replay, ahead has the events to come, and unused the choices of this one that have yet to be asked for.
	ahead  script
	unused []choice
	// failure says why the property failed, and misfit where the model could not follow the script.
	failure, misfit string
}

func newT(random *rapid.T, ahead script) *T {
	h := &T{random: random, ahead: ahead}
	h.begin(start)
	return h
}

// stopped is the panic that ends a replay which has failed.
type stopped struct{}

func replay(s script, property func(*T)) (h *T) {
	h = newT(nil, s)
	defer func() {
		if cause := recover(); cause != nil && cause != (stopped{}) {
			h.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	property(h)
	if h.checkAllUsed(); len(h.ahead) > 0 {
		h.noteMisfit("it ends before " + h.ahead[0].name)
	}
	return h
}

// Errorf fails the history.
func (h *T) Errorf(format string, args ...any) {
	if h.random != nil {
		h.random.Errorf(format, args...)
	}
	h.failure += fmt.Sprintf(format+"\n", args...)
}

// FailNow ends a history that has failed.
func (h *T) FailNow() {
	if h.random != nil {
		h.random.FailNow()
	}
	panic(stopped{})
}

// Fatalf fails the history and ends it.
func (h *T) Fatalf(format string, args ...any) {
	h.Errorf(format, args...)
	h.FailNow()
}

// Int chooses a number from low to high, and favours small ones and the two bounds. A label has no spaces.
func (h *T) Int(label string, low, high int) int {
	if h.random == nil {
		return h.scripted(label, low, high)
	}
	return h.record(label, rapid.IntRange(low, high).Draw(h.random, label))
}

// Bool chooses either answer equally often.
func (h *T) Bool(label string) bool {
	switch {
	case h.random == nil:
		return h.scripted(label, 0, 1) == 1
	case rapid.Bool().Draw(h.random, label):
		return h.record(label, 1) == 1
	default:
		return h.record(label, 0) == 1
	}
}

// OneOf chooses one of the values. A script gives its index.
func OneOf[V any](h *T, label string, values ...V) V { return values[h.Int(label, 0, len(values)-1)] }

// Roll chooses a number below n, and favours none. It is far cheaper than Int, and suits a [T.Walk].
func (h *T) Roll(label string, n int) int {
	if h.random == nil {
		return h.scripted(label, 0, n-1)
	}
	return h.record(label, h.roller().IntN(n))
}

func (h *T) roller() *rand.Rand {
	if h.dice == nil {
		h.dice = rand.New(rand.NewPCG(rapid.Uint64().Draw(h.random, "dice"), 0))
	}
	return h.dice
}

// Repeat takes some 150 of the actions in any order, and calls check after each.
func (h *T) Repeat(actions map[string]func(*T), check func(*T)) {
	if h.random == nil {
		h.follow(actions, check)
		return
	}
	drawn := map[string]func(*rapid.T){}
	for name, action := range actions {
		drawn[name] = func(*rapid.T) {
			h.begin(name)
			action(h)
			check(h)
		}
	}
	for range 5 { // One of rapid's own gives too short a history.
		h.random.Repeat(drawn)
	}
	h.begin(finish)
}

// Walk is Repeat for a history of thousands of steps. mix lists the names of the actions, each as often as it should happen.
func (h *T) Walk(steps int, mix func(*rand.Rand) []string, actions map[string]func(*T), check func(*T)) {
	if h.random == nil {
		h.follow(actions, check)
		return
	}
	names := mix(h.roller())
	h.events = slices.Grow(h.events, steps+1)
	for range steps {
		name := names[h.dice.IntN(len(names))]
		h.begin(name)
		actions[name](h)
		check(h)
	}
	h.begin(finish)
}

// follow takes the actions that the script names.
func (h *T) follow(actions map[string]func(*T), check func(*T)) {
	for len(h.ahead) > 0 && actions[h.ahead[0].name] != nil {
		name := h.ahead[0].name
		h.begin(name)
		actions[name](h)
		check(h)
	}
	h.begin(finish)
}

func (h *T) begin(name string) {
	h.checkAllUsed()
	h.events, h.unused = append(h.events, event{name: name}), nil
	if len(h.ahead) > 0 && h.ahead[0].name == name {
		h.unused, h.ahead = slices.Clone(h.ahead[0].choices), h.ahead[1:]
	}
}

func (h *T) record(label string, value int) int {
	e := &h.events[len(h.events)-1]
	e.choices = append(e.choices, choice{label, value})
	return value
}

// scripted gives the event's next choice with that label. If there is none it gives the number nearest to zero, since a
// history goes on past the end of its script once its bug is mended.
func (h *T) scripted(label string, low, high int) int {
	value := 0
	if i := slices.IndexFunc(h.unused, func(c choice) bool { return c.label == label }); i >= 0 {
		value = h.unused[i].value
		h.unused = slices.Delete(h.unused, i, i+1)
		if value < low || value > high {
			h.noteMisfit(fmt.Sprintf("%s must be from %d to %d", label, low, high))
		}
	}
	return h.record(label, min(max(value, low), high))
}

func (h *T) checkAllUsed() {
	if len(h.unused) > 0 {
		h.noteMisfit("nothing asks for " + h.unused[0].label)
	}
}

func (h *T) noteMisfit(what string) {
	if h.misfit == "" {
		h.misfit = fmt.Sprintf("in event %d, %s", len(h.events), what)
	}
}
