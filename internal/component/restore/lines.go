package restore

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// maxLineBytes holds a message of the default max_message_bytes, even if JSON takes six bytes for each of its own.
const maxLineBytes = 1 << 30

// line is a line of the file that is not blank.
type line struct {
	number int
	text   []byte
	// fault says why the line is no envelope. It never quotes the line.
	fault error
}

// lines reads a file as UTF-8, or in the encoding that its byte order mark gives.
type lines struct {
	scanner *bufio.Scanner
	number  int
	// run is the value of sink.AsNewProperty, or empty if the messages are to stay as they are.
	run string
}

func newLines(file io.Reader, asNew bool) *lines {
	scanner := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)
	l := &lines{scanner: scanner}
	if asNew {
		l.run = rand.Text()
	}
	return l
}

// next returns io.EOF after the last line.
func (l *lines) next() (line, error) {
	for l.scanner.Scan() {
		l.number++
		if text := l.scanner.Bytes(); len(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))) > 0 {
			text, fault := l.prepare(text)
			return line{number: l.number, text: text, fault: fault}, nil
		}
	}
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return line{}, fmt.Errorf("line %d is longer than %d MiB", l.number+1, maxLineBytes>>20)
	case err != nil:
		return line{}, fmt.Errorf("cannot read line %d: %w", l.number+1, err)
	}
	return line{}, io.EOF
}

// prepare gives the text to send for a line, which shares no memory with it.
func (l *lines) prepare(text []byte) ([]byte, error) {
	m, err := envelope.Unmarshal(text)
	switch {
	case err != nil:
		return bytes.Clone(text), explain(text, err)
	case l.run == "":
		return bytes.Clone(text), nil
	}
	m.Properties = slices.DeleteFunc(m.Properties, func(p message.Entry) bool {
		return p.Key == sink.AsNewProperty || p.Key == provider.DuplicateIDProperty
	})
	m.Properties = append(m.Properties, message.Entry{Key: sink.AsNewProperty, Value: l.run})
	return envelope.Marshal(m)
}

func explain(text []byte, err error) error {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("it has NUL bytes, as a compressed file has, or UTF-16 without a byte order mark: save the file as plain UTF-8")
	case bytes.ContainsRune(bytes.TrimSpace(text), '\r'):
		return errors.New("it has a carriage return in it: save the file with LF or CRLF line endings")
	}
	return err
}
