package host

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func TestANewMessageIsLikeAnyOther(t *testing.T) {
	require.True(t, knowsMessages, "this version of Benthos has other fields in a message")
	ctx := context.WithValue(t.Context(), handledKey{}, 1)
	message := NewMessage(ctx, []byte("body"), 20)
	message.MetaSetMut("a", 1)
	message.Copy().MetaSetMut("a", 2)

	want := service.NewMessage([]byte("body")).WithContext(ctx)
	want.MetaSetMut("a", 1)
	require.Equal(t, want, message)
}

func TestAPayloadIsParsedOnlyWhileItIsUsed(t *testing.T) {
	const spelled = ` { "b": 1.50, "a": [] }`
	message := service.NewMessage([]byte(spelled))
	WithParsed(message, func() {
		require.True(t, message.HasStructured())
		value, err := message.AsStructured()
		require.NoError(t, err)
		require.Equal(t, map[string]any{"a": []any{}, "b": json.Number("1.50")}, value)
	})
	require.Equal(t, service.NewMessage([]byte(spelled)), message)

	WithParsed(message, func() { message.SetStructuredMut([]any{true}) })
	raw, _ := message.AsBytes()
	require.Equal(t, "[true]", string(raw), "a new payload stays")

	large := service.NewMessage([]byte(spelled + strings.Repeat(" ", largestParsedAhead)))
	WithParsed(large, func() { require.False(t, large.HasStructured()) })
	require.True(t, MapsJSON("root = this.a"))
	require.False(t, MapsJSON("root = content().parse_json().map_each(this.a)"))

	invalid := service.NewMessage([]byte(`{"a":1} {}`))
	WithParsed(invalid, func() {
		_, err := invalid.AsStructured()
		require.ErrorContains(t, err, "multiple valid documents")
	})
}
