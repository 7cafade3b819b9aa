package database

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Receivers remember ids, so the recipe may not change.
func TestTheMessageIDIsPinned(t *testing.T) {
	// This is the start of the SHA-256 of ["outbox",7,{"a":1.50,"b":"AQ==","c":null}].
	id, err := messageID("outbox", int64(7), map[string]any{"c": nil, "b": []byte{1}, "a": json.Number("1.50")})
	require.NoError(t, err)
	assert.Equal(t, "ID:sql-1-bb5ec38e13650d8f197350096c36a3a6", id)
}
