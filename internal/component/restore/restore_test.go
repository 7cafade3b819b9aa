package restore

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
)

// run restores a file to an output that rejects each batch with a body "bad". It returns the bodies that were accepted.
func run(t *testing.T, content string) (bodies []string, unfinished error) {
	path := filepath.Join(t.TempDir(), "backup")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	conf, err := Spec().ParseYAML("path: "+strconv.Quote(path), nil)
	require.NoError(t, err)
	res := service.MockResources()
	in, err := New(conf, res)
	require.NoError(t, err)
	defer in.Close(t.Context())
	for {
		batch, ack, err := in.ReadBatch(t.Context())
		if errors.Is(err, service.ErrEndOfInput) {
			return bodies, outcome.Unfinished(res)
		}
		require.NoError(t, err)
		require.Error(t, outcome.Unfinished(res), "a restore is unfinished until its last answer")
		accepted := bodies
		for _, msg := range batch {
			text, _ := msg.AsBytes()
			m, bad := envelope.Unmarshal(text)
			require.NoError(t, bad)
			if accepted = append(accepted, string(m.Body.Data)); string(m.Body.Data) == "bad" {
				err = errors.New("rejected")
			}
		}
		if err == nil {
			bodies = accepted
		}
		require.NoError(t, ack(t.Context(), err))
	}
}

const (
	first, second, bad = `{"body":"é"}`, `{"body":"😀"}`, `{"body":"bad"}`
	clean              = first + "\n" + second + "\n"
)

func utf16(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy) string {
	text, err := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	require.NoError(t, err)
	return text
}

func TestAFileRestoresTheSameHoweverItWasSaved(t *testing.T) {
	for name, content := range map[string]string{
		"clean":             clean,
		"byte order mark":   "\uFEFF" + clean,
		"two files joined":  "\uFEFF" + first + "\n\uFEFF" + second,
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"no final newline":  strings.TrimSpace(clean),
		"blank lines":       "\n" + first + "\n \t\r\n" + second + "\n\n",
		"UTF-16":            utf16(t, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian": utf16(t, unicode.BigEndian, unicode.UseBOM),
	} {
		bodies, err := run(t, content)
		assert.NoError(t, err, name)
		assert.Equal(t, []string{"é", "😀"}, bodies, name)
	}
}

func TestALineThatIsNoEnvelopeNamesItsCause(t *testing.T) {
	for content, cause := range map[string]string{
		utf16(t, unicode.LittleEndian, unicode.IgnoreBOM): "UTF-16 without a byte order mark",
		strings.ReplaceAll(clean, "\n", "\r"):             "LF or CRLF",
		"{\"body\":\"\xe9\"}":                             "not valid UTF-8",
		`{"body":"a`:                                      "not one JSON document",
	} {
		l, err := newLines(strings.NewReader(content), false).next()
		require.NoError(t, err)
		assert.ErrorContains(t, l.fault, cause)
	}
}

func TestARejectedLineFailsAloneAndInItsPlace(t *testing.T) {
	bodies, err := run(t, strings.Repeat(first+"\n", batchLines-1)+"\n"+bad+"\n"+second+"\n{\n"+bad+"\n"+first)
	assert.ErrorContains(t, err, "3 lines failed, from line 501 on, and the other 501 were restored")
	assert.Equal(t, strings.Repeat("é", batchLines-1)+"😀é", strings.Join(bodies, ""))
}

func TestARestoreInWhichNothingWorksGivesUp(t *testing.T) {
	_, err := run(t, strings.Repeat(bad+"\n", 10*hopelessAfter))
	assert.ErrorContains(t, err, "every line up to line 100 failed")

	bodies, err := run(t, first+"\n"+strings.Repeat(bad+"\n", 10*hopelessAfter)+second)
	assert.ErrorContains(t, err, "1000 lines failed")
	assert.Equal(t, []string{"é", "😀"}, bodies)
}
