package stomp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/transport/assembly"
)

// The limits on a frame's headers. A message past one of them is unreadable.
const (
	maxHeaders     = 2000
	maxHeaderLine  = 64 << 10
	maxHeaderBytes = 1 << 20
)

// maxOtherBody is how much we hold of a body that is not a message's.
const maxOtherBody = 64 << 10

var (
	errNotAFrame   = errors.New("the broker sent something that is not a STOMP frame")
	errBadLength   = errors.New("the broker sent a frame whose content-length does not fit its body")
	errBadHeader   = errors.New("it has a malformed header")
	errManyHeaders = fmt.Errorf("it has more than %d headers, or more than %d bytes of them", maxHeaders, maxHeaderBytes)
	errLongHeader  = fmt.Errorf("it has a header longer than %d bytes", maxHeaderLine)
)

var (
	brokerCommands = []string{frame.MESSAGE, frame.RECEIPT, frame.ERROR, frame.CONNECTED}
	// framingHeaders are kept past the limits: without them a frame cannot be skipped or reported.
	framingHeaders = [...]string{frame.ContentLength, frame.Subscription, frame.MessageId, frame.ReceiptId}
	unescaper      = strings.NewReplacer(`\r`, "\r", `\n`, "\n", `\c`, ":", `\\`, `\`)
)

type header struct{ name, value string }

// inbound is a frame from the broker. Its strings and body may be kept, the rest only until the next read.
type inbound struct {
	command string
	headers []header // in wire order, repeats included
	body    []byte
	size    int64 // on the wire
	// unreadable says why part of the frame was skipped. The frames after it can still be read.
	unreadable error
}

// index returns the position of the first header of that name, which is the one that counts, or -1.
func (f *inbound) index(name string) int {
	return slices.IndexFunc(f.headers, func(h header) bool { return h.name == name })
}

func (f *inbound) get(name string) string {
	if i := f.index(name); i >= 0 {
		return f.headers[i].value
	}
	return ""
}

// reader reads frames in bounded memory, which frame.Reader does not.
type reader struct {
	in *bufio.Reader
	// maxBody gives the limit on a message's body. It may change while a read is blocked.
	maxBody func(*inbound) int64
	// keepCR is set for STOMP 1.1, where a carriage return is not part of a line's end.
	keepCR bool
	// endsWithNewline is set where a newline follows every frame, as part of it.
	endsWithNewline bool

	frame inbound
	lines []byte // the current frame's headers, a newline after each
}

func newReader(in io.Reader, maxBody func(*inbound) int64) *reader {
	return &reader{in: bufio.NewReaderSize(in, maxHeaderLine), maxBody: maxBody}
}

// read returns the next frame, passing over heart-beats. After an error the stream is of no more use.
func (r *reader) read() (*inbound, error) {
	r.frame = inbound{headers: r.frame.headers[:0]}
	for _, step := range [...]func() error{r.readCommand, r.readHeaders, r.readBody} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &r.frame, nil
}

// readCommand gives up at the first byte that fits no command, since another protocol may never send a newline.
func (r *reader) readCommand() error {
	for {
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		seen := r.buffered()
		if rest := bytes.TrimLeft(seen, "\r\n"); len(rest) < len(seen) {
			r.discard(len(seen) - len(rest))
			continue
		}
		command, length, possible := matchCommand(seen)
		switch {
		case !possible:
			return errNotAFrame
		case command != "":
			r.frame.command, r.frame.size = command, int64(length)
			r.discard(length)
			return nil
		}
		if _, err := r.in.Peek(len(seen) + 1); err != nil {
			return err
		}
	}
}

// matchCommand finds the command line at the start of data. If there is none, more data may make one possible.
func matchCommand(data []byte) (command string, length int, possible bool) {
	for _, command := range brokerCommands {
		n := min(len(command), len(data))
		if string(data[:n]) != command[:n] {
			continue
		}
		rest := bytes.TrimPrefix(data[n:], []byte("\r"))
		if len(rest) == 0 {
			return "", 0, true
		}
		if rest[0] == '\n' {
			return command, len(data) - len(rest) + 1, true
		}
	}
	return "", 0, false
}

func (r *reader) readHeaders() error {
	r.lines = r.lines[:0]
	var kept [len(framingHeaders)]bool
	for count := 1; ; count++ {
		line, err := r.readLine()
		if err != nil {
			return err
		}
		if len(line) == 0 {
			break
		}
		name, _, ok := bytes.Cut(line, []byte(":"))
		if !ok {
			r.frame.unreadable = errBadHeader
			continue
		}
		if count > maxHeaders || len(r.lines)+len(line) > maxHeaderBytes {
			r.frame.unreadable = errManyHeaders
			i := slices.Index(framingHeaders[:], string(name))
			if i < 0 || kept[i] {
				continue
			}
			kept[i] = true
		}
		r.lines = append(append(r.lines, line...), '\n')
	}

	// One string backs every name and value that has no escape in it.
	for line := range strings.Lines(string(r.lines)) {
		name, value, _ := strings.Cut(line[:len(line)-1], ":")
		if r.frame.command != frame.CONNECTED {
			name, value = unescape(name), unescape(value)
		}
		r.frame.headers = append(r.frame.headers, header{name, value})
	}
	return nil
}

func unescape(s string) string {
	switch escapes := strings.Count(s, `\`); escapes {
	case 0:
		return s
	case strings.Count(s, `\c`):
		return strings.ReplaceAll(s, `\c`, ":") // Every id has colons, and this is the faster way.
	}
	return unescaper.Replace(s)
}

// readLine returns the next line that is within the limit, without its end.
func (r *reader) readLine() ([]byte, error) {
	for skipping := false; ; {
		line, err := r.in.ReadSlice('\n')
		r.frame.size += int64(len(line))
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			r.frame.unreadable, skipping = errLongHeader, true
		case err != nil:
			return nil, err
		case skipping:
			skipping = false
		case r.keepCR:
			return line[:len(line)-1], nil
		default:
			return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
		}
	}
}

func (r *reader) readBody() error {
	body := bodyBuffer{limit: maxOtherBody}
	if r.frame.command == frame.MESSAGE {
		body.limit = r.maxBody(&r.frame)
	}
	var err error
	if i := r.frame.index(frame.ContentLength); i >= 0 {
		err = r.readSized(&body, r.frame.headers[i].value)
	} else {
		err = r.readTerminated(&body)
	}
	r.frame.body = body.data.Bytes()
	r.frame.size += body.length + 1
	if r.endsWithNewline {
		r.frame.size++
	}
	if body.length > body.limit {
		r.frame.unreadable = bodyTooLarge(body.length, body.limit)
	}
	return err
}

func bodyTooLarge(size, limit int64) error {
	return fmt.Errorf("its body of %d bytes is over max_message_bytes (%d)", size, limit)
}

func (r *reader) readSized(body *bodyBuffer, contentLength string) error {
	declared, err := strconv.ParseUint(contentLength, 10, 62)
	if err != nil {
		return errBadLength
	}
	body.declared = int64(declared)
	for body.length < body.declared {
		part, err := r.in.Peek(int(min(body.declared-body.length, int64(r.in.Size()))))
		if err != nil {
			return err
		}
		body.add(part)
		r.discard(len(part))
	}
	end, err := r.in.ReadByte()
	if err == nil && end != 0 {
		return errBadLength
	}
	return err
}

func (r *reader) readTerminated(body *bodyBuffer) error {
	for {
		part, err := r.in.ReadSlice(0)
		if errors.Is(err, bufio.ErrBufferFull) {
			body.add(part)
			continue
		}
		if err != nil {
			return err
		}
		body.add(part[:len(part)-1])
		if ended, err := r.atFrameEnd(); ended || err != nil {
			return err
		}
		body.add([]byte{0})
	}
}

// atFrameEnd reports whether the NUL just read ends the frame. A broker may send text with a NUL in it and no
// content-length. Only the bytes after the NUL then show that the body goes on.
func (r *reader) atFrameEnd() (bool, error) {
	if !r.endsWithNewline || r.frame.command != frame.MESSAGE {
		return true, nil
	}
	next, err := r.in.Peek(1)
	if err != nil || next[0] != '\n' {
		return false, err
	}
	_, _, possible := matchCommand(bytes.TrimLeft(r.buffered(), "\n"))
	return possible, nil
}

func (r *reader) buffered() []byte {
	data, _ := r.in.Peek(r.in.Buffered())
	return data
}

// discard drops bytes that have been peeked at, which cannot fail.
func (r *reader) discard(n int) { _, _ = r.in.Discard(n) }

// bodyBuffer holds the data that has arrived, and none of a body known to be over its limit.
type bodyBuffer struct {
	data     assembly.Buffer
	length   int64
	declared int64 // 0 if unknown
	limit    int64
}

func (b *bodyBuffer) add(part []byte) {
	b.length += int64(len(part))
	if max(b.length, b.declared) > b.limit {
		b.data = assembly.Buffer{}
	} else {
		b.data.Add(part)
	}
}
