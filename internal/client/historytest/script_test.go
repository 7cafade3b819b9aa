package historytest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// overflows is a property that fails once a jug holds more than it can.
func overflows(h *T) {
	capacity, level := h.Int("capacity", 1, 9), 0
	h.Repeat(map[string]func(*T){
		"pour in":  func(h *T) { level += h.Int("litres", 1, 5) },
		"pour out": func(*T) { level = 0 },
	}, func(h *T) { require.LessOrEqual(h, level, capacity, "it overflows") })
}

func parsed(t *testing.T, text string) script {
	s, err := parse(text)
	require.NoError(t, err)
	return s
}

func TestAFailureIsPrunedToAScriptThatFailsToo(t *testing.T) {
	kept := prune(parsed(t, `
		# Only two of these matter.
		start: capacity=6
		pour in: litres=1
		pour out:
		pour out:
		pour in: litres=4
		pour in: litres=3
		pour out:
	`), overflows).String()
	assert.Equal(t, "start: capacity=6\npour in: litres=4\npour in: litres=3\n", kept)
	assert.Contains(t, replay(parsed(t, kept), overflows).failure, "it overflows")
}

func TestAScriptThatTheModelCannotFollowSaysSo(t *testing.T) {
	for text, want := range map[string]string{
		"start: capacity=6\npour in:":           "",
		"start: capacity=10":                    "in event 1, capacity must be from 1 to 9",
		"start: capacity=6\npour out: litres=1": "in event 2, nothing asks for litres",
		"start: capacity=6\nboil:":              "in event 2, it ends before boil",
	} {
		h := replay(parsed(t, text), overflows)
		assert.Empty(t, h.failure)
		assert.Equal(t, want, h.misfit)
	}
}
