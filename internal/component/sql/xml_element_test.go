package sql

import (
	"regexp"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAdviceForAnXMLElementAlsoReadsOneWithoutAttributes(t *testing.T) {
	advice, err := bloblang.Parse("root = " + regexp.MustCompile(`this\.[^,]*`).FindString(errXMLElement.Error()))
	require.NoError(t, err)
	for _, name := range []any{"Roe", map[string]any{"-nil": "false", "#text": "Roe"}} {
		text, err := advice.Query(map[string]any{"name": name})
		require.NoError(t, err)
		assert.Equal(t, "Roe", text)
	}
}

func TestAnXMLElementIsNotStoredAsJSONUnasked(t *testing.T) {
	for _, element := range []map[string]any{
		{"-type": "xsd:string", "#text": "Roe"}, {"-nil": "false", "#text": "Roe"}, {"-type": "xsd:string"}, {"-href": "#id0"},
		{"-nil": "true", "-currency": "EUR"}, {"#text": "Take 2", "#mixed": true, "b": "2"}, {"-a": "", "-b": "", "~layout": "<_/>"},
	} {
		_, err := valueOf(element)
		assert.ErrorIs(t, err, errXMLElement, element)
	}
	for _, document := range []map[string]any{{}, {"-1": 2}, {"-id": "7", "net": map[string]any{"#text": "2"}}} {
		_, err := valueOf(document)
		assert.NoError(t, err, document)
	}
}
