package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

func jsonFlag(usage string) cli.Flag { return &cli.BoolFlag{Name: "json", Usage: usage} }

// screen is where a subcommand for people on call reports. Results go to the standard output, and warnings and the
// progress bar to the standard error. Nothing that it prints can drive a terminal.
type screen struct {
	out, errOut io.Writer
	json        bool

	mu  sync.Mutex
	bar *progressbar.ProgressBar // It is nil unless one is showing.
}

// runOnScreen is runJob for a subcommand that reports its own result, so its components log only what goes wrong.
func runOnScreen(c *cli.Context, job func(context.Context, *service.Resources, *screen) error) error {
	s := &screen{out: c.App.Writer, errOut: c.App.ErrWriter, json: c.Bool("json")}
	return runLogged(c, terminal{s, slog.LevelWarn}, func(ctx context.Context, res *service.Resources) error {
		defer s.endProgress()
		switch err := job(ctx, res, s); {
		case err == nil:
			return nil
		case errors.Is(err, context.Canceled):
			return printable(replaceCancel(err, fmt.Errorf("jms %s was stopped before its end", c.Command.Name)))
		default:
			return printable(err)
		}
	})
}

// replaceCancel puts the reason in place of the error of a job whose context has ended. It keeps whatever was joined to
// that, such as a commit in doubt.
func replaceCancel(err, reason error) error {
	errs := []error{reason}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			if !errors.Is(err, context.Canceled) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// printable keeps an error from driving the terminal, since it may name a queue that a message has named. It keeps
// joined errors joined, a line each.
func printable(err error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || !strings.Contains(err.Error(), "\n") {
		return errors.Join(printableError{err})
	}
	var errs []error
	for _, err := range joined.Unwrap() {
		errs = append(errs, printableError{err})
	}
	return errors.Join(errs...)
}

type printableError struct{ error }

func (e printableError) Error() string { return convert.Printable(e.error.Error()) }
func (e printableError) Unwrap() error { return e.error }

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Write prints a line of the log in place of the bar, which comes back as it next moves.
func (s *screen) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear() // The write below reports a broken stream.
	}
	return s.errOut.Write(line)
}

// startProgress shows a bar if there is a terminal. With a total of 0, the bar only counts.
func (s *screen) startProgress(verb string, total int64) {
	s.endProgress()
	if !isTerminal(s.errOut) {
		return
	}
	if total == 0 {
		total = -1
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(s.errOut), progressbar.OptionSetDescription(verb), progressbar.OptionSetWidth(20),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("msg"),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
}

func (s *screen) progress(done int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Set64(done) // A bar that cannot be drawn is no reason to stop.
	}
}

func (s *screen) endProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		_ = s.bar.Clear() // As above.
		s.bar = nil
	}
}

// result prints the sentence, or with --json the value, whether or not the work is done. It returns the error that the
// subcommand ends with, which is the cause unless the printing fails too.
func (s *screen) result(cause error, value any, sentence string) (err error) {
	s.endProgress()
	if s.json {
		err = s.value(value)
	} else {
		_, err = fmt.Fprintln(s.out, convert.Printable(sentence))
	}
	return cmp.Or(cause, err)
}

func (s *screen) value(value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.jsonLine(text)
}

// jsonLine prints compact JSON. JSON lets a string hold DEL, the C1 controls and the marks that reverse text, so this
// escapes those too, which changes no value.
func (s *screen) jsonLine(text []byte) error {
	var line strings.Builder
	for _, r := range string(text) {
		if unicode.IsPrint(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err := fmt.Fprintln(s.out, line.String())
	return err
}

// table prints rows in columns. The first row has the heads.
func (s *screen) table(rows [][]string) error {
	s.endProgress()
	w := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = convert.Printable(cell)
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // Flush reports the error.
	}
	return w.Flush()
}

// messages words a count.
func messages(n int64) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}
