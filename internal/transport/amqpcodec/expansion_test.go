package amqpcodec

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestExpansionCountsEveryValueThatWouldBeDecoded(t *testing.T) {
	many := slices.Repeat(message.List{true}, 1000)
	entries := slices.Repeat(message.Map{{Key: "k"}}, 500)
	for name, m := range map[string]message.Message{
		"stream":     {Body: message.Body{Section: message.SequenceSection, Value: many}},
		"nested":     {Body: message.Body{Section: message.ValueSection, Value: message.Map{{Key: message.List{many}}}}},
		"sections":   {Body: message.Body{Section: message.DataSection, Splits: make([]int, 1000)}},
		"properties": {Properties: entries},
		"footers":    {Footers: entries},
	} {
		var w Writer
		require.NoError(t, w.Message(&m, nil, 0))
		assert.InDelta(t, (1000-64)*32, Expansion(w.Buf), 10*32, name)
		assert.Zero(t, testing.AllocsPerRun(1, func() { Expansion(w.Buf) }), name)
	}

	var w Writer
	require.NoError(t, w.Message(&message.Message{Properties: entries[:20], Body: message.Bytes(make([]byte, 1<<20))}, nil, 0))
	assert.Zero(t, Expansion(w.Buf), "a plain message has its size on the wire")
}
