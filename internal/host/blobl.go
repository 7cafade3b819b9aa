package host

import (
	"bytes"
	"errors"
	"io"
	"runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
)

// Blobl watches Benthos's command blobl, which returns before it has printed its last result, and succeeds whatever has
// become of its lines.
type Blobl struct{ ran, failed atomic.Bool }

// Option keeps the hooks that earlier options have set.
func (b *Blobl) Option() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		Hooks{FlagsParsed: func(command *cli.Context) error {
			if command.Command.Name == "blobl" {
				b.ran.Store(true)
				stderr := cliOptions(builder).FieldByName("Stderr").Addr().Interface().(*io.Writer)
				*stderr = editedWriter{*stderr, func(failure []byte) ([]byte, error) {
					b.failed.Store(true)
					return failure, nil
				}}
			}
			return nil
		}}.Option()(builder)
	}
}

// Finish waits until every result is printed, and reports whether a line has failed. The goroutine that prints tells
// nobody of its end, so only the list of goroutines shows that.
func (b *Blobl) Finish() error {
	for b.ran.Load() {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // A buffer takes every write.
		if !bytes.Contains(stacks.Bytes(), []byte("/internal/cli/blobl.run")) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	if b.failed.Load() {
		return errors.New("the mapping has failed for some lines")
	}
	return nil
}
