package charset

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func query(t *testing.T, mapping string, value any) (any, error) {
	executor, err := bloblang.Parse("root = " + mapping)
	require.NoError(t, err)
	return executor.Query(value)
}

func TestTheCharsetIsANameANumberOrComesWithTheMessage(t *testing.T) {
	record := map[string]any{"data": []byte("\xd4\xd0\x93\x93\x85\x99"), "ccsid": 273.0}
	for _, charset := range []string{`"IBM273"`, `"273"`, `273`, `charset: "Cp1141"`, `this.ccsid`} {
		text, err := query(t, "this.data.decode_charset("+charset+")", record)
		require.NoError(t, err, charset)
		assert.Equal(t, "Müller", text, charset)
	}
}

func TestAnUnknownCharsetFailsLint(t *testing.T) {
	for _, charset := range []string{`"EBCDIC"`, `930`, `""`} {
		_, err := bloblang.Parse("root = content().decode_charset(" + charset + ")")
		assert.ErrorContains(t, err, "is not supported", charset)
	}
}

func TestWhatIsNotInTheCharsetFailsUnquoted(t *testing.T) {
	for value, want := range map[any]string{"4711\xe9": "not valid in the charset 1208", 4711: "needs bytes"} {
		_, err := query(t, "this.decode_charset(1208)", value)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "4711")
	}
}
