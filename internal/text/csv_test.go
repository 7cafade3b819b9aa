package text

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
)

func TestCSVRefusesOnlyAFirstLineThatEndsInABareReturn(t *testing.T) {
	for content, want := range map[string]error{
		"a\r1\r": errBareReturn, "\"a\nb\"\r\"1\"": errBareReturn, "a\r\r1": errBareReturn,
		"a\r\n1\r\n": nil, "a\r\r\n1": nil, "a\r": nil, "\"a\rb\"\n1": nil, "a\n1\r2": nil, "": nil,
	} {
		reader := CSV(iotest.OneByteReader(strings.NewReader(content)))
		got, err := io.ReadAll(reader)
		assert.Equal(t, want, err, "%q", content)
		if want == nil {
			assert.Equal(t, content, string(got))
		}
		_, err = reader.Read(make([]byte, 1))
		assert.ErrorIs(t, err, io.EOF)
	}
}
