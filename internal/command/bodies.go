package command

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBodyBytes is the default max_message_bytes, so that an input can read whatever is sent.
const maxBodyBytes = 128 << 20

var (
	errTooLarge = fmt.Errorf("it has more than %d MiB", maxBodyBytes>>20)
	errNotText  = errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark: save it so, or send it as it is with --bytes")
)

// bodies are those that jms send was given: the arguments, or else the source, whole or by lines.
type bodies struct {
	args       []string
	source     io.Reader
	lines, raw bool
}

// each ends after an error, which never quotes a body.
func (b bodies) each(ctx context.Context) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		give := func(body []byte, err error, what string, number int) bool {
			if err == nil && !b.raw && (!utf8.Valid(body) || bytes.IndexByte(body, 0) >= 0) {
				err = errNotText
			}
			if err != nil {
				err = fmt.Errorf("cannot send %s %d: %w", what, number, err)
			}
			return yield(body, err) && err == nil
		}
		for i, arg := range b.args {
			if !give([]byte(arg), nil, "body", i+1) {
				return
			}
		}
		if len(b.args) > 0 {
			return
		}
		source := stoppable(ctx, b.source)
		defer func() { _ = source.Close() }() // A pipe always closes.
		text := io.Reader(source)
		if !b.raw {
			text = transform.NewReader(source, unicode.BOMOverride(transform.Nop))
		}
		if !b.lines {
			body, err := readWhole(text)
			give(body, err, "body", 1)
			return
		}
		scanner, number := bufio.NewScanner(text), 1
		for scanner.Buffer(nil, maxBodyBytes); scanner.Scan(); number++ {
			line := scanner.Bytes()
			var err error
			if !b.raw && bytes.IndexByte(line, '\r') >= 0 {
				err = errors.New("it has a carriage return in it: save the file with LF or CRLF line endings")
			}
			if !b.raw && len(bytes.TrimSpace(line)) == 0 {
				continue
			}
			// A read that fails also gives what it had of its last line, which must not be sent as if it were whole.
			if len(line) > 0 && scanner.Err() == nil && !give(bytes.Clone(line), err, "line", number) {
				return
			}
		}
		if err := scanner.Err(); errors.Is(err, bufio.ErrTooLong) {
			give(nil, errTooLarge, "line", number)
		} else if err != nil {
			give(nil, err, "line", number)
		}
	}
}

// readWhole refuses an empty source, which is more likely a command before the pipe that failed than a message.
func readWhole(source io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(source, maxBodyBytes+1))
	switch {
	case err != nil:
	case len(body) > maxBodyBytes:
		err = errTooLarge
	case len(body) == 0:
		err = errors.New(`the input is empty: to send an empty message, give "" as the body`)
	}
	return body, err
}

// stoppable gives a reader that ends with ctx, even while the source is silent.
func stoppable(ctx context.Context, source io.Reader) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
}
