package jvm

import (
	"bytes"
	"strings"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// maxLineBytes is where a line is dropped. Cutting it short could leave half of a secret.
	maxLineBytes = 64 << 10
	// firstLines is how much of its output explains a JVM that does not start.
	firstLines = 4
)

// output takes what a child prints, line by line.
type output struct {
	secrets secrets
	log     func(line string) // This may be nil.

	mu          sync.Mutex
	line        []byte
	first       []string
	outOfMemory bool
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for part := range bytes.Lines(data) {
		if len(o.line) <= maxLineBytes {
			o.line = append(o.line, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			o.endLine()
		}
	}
	return len(data), nil
}

func (o *output) endLine() {
	whole, line := len(o.line) <= maxLineBytes, strings.TrimSpace(o.secrets.scrub(string(o.line)))
	o.line = o.line[:0]
	// The JVM echoes JAVA_TOOL_OPTIONS, which may hold secrets that we do not know.
	if !whole || line == "" || strings.HasPrefix(strings.TrimPrefix(line, "NOTE: "), "Picked up ") {
		return
	}
	o.outOfMemory = o.outOfMemory || strings.Contains(line, "java.lang.OutOfMemoryError")
	if len(o.first) < firstLines {
		o.first = append(o.first, transport.Headline(line))
	}
	if o.log != nil {
		o.log(line)
	}
}

// firstWords gives the start of the output after a colon, or nothing if there was none.
func (o *output) firstWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.endLine(); len(o.first) == 0 {
		return ""
	}
	return ": " + strings.Join(o.first, " ")
}

func (o *output) ranOutOfMemory() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.outOfMemory
}
