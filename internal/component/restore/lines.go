package restore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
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
}

func newLines(file io.Reader) *lines {
	scanner := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)
	return &lines{scanner: scanner}
}

// next returns io.EOF after the last line.
func (l *lines) next() (line, error) {
	for l.scanner.Scan() {
		l.number++
		if text := l.scanner.Bytes(); len(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF")))) > 0 {
			return line{number: l.number, text: bytes.Clone(text), fault: check(text)}, nil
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

func check(text []byte) error {
	_, err := envelope.Unmarshal(text)
	switch {
	case err == nil:
		return nil
	case bytes.IndexByte(text, 0) >= 0:
		return errors.New("it has NUL bytes, as a compressed file has, or UTF-16 without a byte order mark: save the file as plain UTF-8")
	case bytes.ContainsRune(bytes.TrimSpace(text), '\r'):
		return errors.New("it has a carriage return in it: save the file with LF or CRLF line endings")
	}
	return err
}
