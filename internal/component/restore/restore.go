// Package restore is the jms_restore plugin, which reads a backup. Benthos's file input would not do: it forgets what
// the output has rejected once it reaches the end of the file, and then reports success.
package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	fieldPath  = "path"
	fieldAsNew = "as_new"

	batchLines, batchBytes = 500, 4 << 20
	// hopelessAfter is how many lines may fail, with none restored, before the file or the destination is to blame.
	hopelessAfter = 100
	progressEvery = 5 * time.Second
)

func init() { service.MustRegisterBatchInput("jms_restore", Spec(), New) }

// Spec describes the fields of jms_restore.
func Spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Local").
		Summary("Reads a backup, one JSON envelope a line, for a `jms_output` with `format: envelope`.").
		Description(`Lines go to the output in order, one batch at a time. A batch that the output rejects is tried again line by line.
A line that is no envelope, or that is rejected on its own, is logged by its number, and the rest are still sent.
If any line fails, or the run is stopped early, benthos-jms exits non-zero.`).
		Field(service.NewStringField(fieldPath).
			Description("The file to read: UTF-8, or UTF-16 with a byte order mark.").
			Example("orders.jsonl")).
		Field(service.NewBoolField(fieldAsNew).
			Description("Whether a joined `sql_output` or `kafka_output` is to write the messages even if it has before, with or without `identity`. "+
				"Each then gains the property `"+sink.AsNewProperty+"`, whose value is new for each run, and loses its `"+provider.DuplicateIDProperty+"`.").
			Example(true).Default(false)).
		Example("Restore", "Sends each message to the queue that it came from.", `
input:
  jms_restore: { path: orders.jsonl }
output:
  jms_output:
    urls: [ amqp://localhost:5672 ]
    format: envelope
`)
}

// input hands out one batch at a time, which keeps the file's order. Only the goroutine that reads touches it.
type input struct {
	path string
	file io.Closer
	log  *service.Logger
	job  *outcome.Job

	lines   *lines
	readErr error // This is what finished the file, once something has.
	// pending holds the lines that have been read and not settled. The output has the first inFlight of them,
	// and the first alone of them go one at a time.
	pending         []line
	inFlight, alone int
	answers         chan error

	restored, failed  int
	expired           int // These are among the failed, but say nothing of the lines that follow.
	firstFailed       int // These two are the numbers of lines.
	settled           int
	started, reported time.Time
	finished          bool
}

// New is the constructor of jms_restore. It opens the file, so that a wrong path stops the start.
func New(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
	path, err := conf.FieldString(fieldPath)
	if err != nil {
		return nil, err
	}
	asNew, err := conf.FieldBool(fieldAsNew)
	if err != nil {
		return nil, err
	}
	file, err := res.FS().Open(path)
	if err != nil {
		return nil, err
	}
	return &input{
		path: path, file: file, log: res.Logger(), job: outcome.Begin(res, "restoring "+path),
		lines: newLines(file, asNew), answers: make(chan error, 1), started: time.Now(), reported: time.Now(),
	}, nil
}

func (in *input) Connect(context.Context) error { return nil }

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if in.inFlight > 0 {
		select {
		case cause := <-in.answers:
			in.answered(cause)
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	for in.fill(); len(in.pending) > 0 && !in.hopeless(); in.fill() {
		if fault := in.pending[0].fault; fault != nil {
			in.fail(fault)
			continue
		}
		return in.nextBatch(), func(_ context.Context, cause error) error {
			in.answers <- cause
			return nil
		}, nil
	}
	in.end()
	return nil, nil, service.ErrEndOfInput
}

// fill reads a batch of lines, unless some are pending.
func (in *input) fill() {
	if len(in.pending) > 0 {
		return
	}
	for size := 0; in.readErr == nil && len(in.pending) < batchLines && size < batchBytes; {
		var next line
		if next, in.readErr = in.lines.next(); in.readErr == nil {
			in.pending, size = append(in.pending, next), size+len(next.text)
		}
	}
}

// nextBatch takes the pending lines up to the first that is no envelope.
func (in *input) nextBatch() (batch service.MessageBatch) {
	for _, l := range in.pending {
		if l.fault != nil || in.alone > 0 && len(batch) > 0 {
			break
		}
		batch = append(batch, convert.Restored(l.text))
	}
	in.inFlight = len(batch)
	return batch
}

var errRejected = errors.New("the output rejected it, for the reason that it has logged")

func (in *input) answered(cause error) {
	n := in.inFlight
	var unrestorable convert.Unrestorable
	switch in.inFlight = 0; {
	case cause == nil:
		in.restored += n
		in.settle(n)
	case n > 1:
		in.alone = n
	case errors.As(cause, &unrestorable):
		if unrestorable == convert.ErrExpired {
			in.expired++
		}
		in.fail(unrestorable)
	default:
		// Any other error may come from a processor, and quote the line.
		if refusals, ok := errors.AsType[transport.Refusals](cause); ok {
			in.fail(refusals)
		} else {
			in.fail(errRejected)
		}
	}
}

// fail gives up on the first pending line.
func (in *input) fail(cause error) {
	number := in.pending[0].number
	in.log.Errorf("Cannot restore line %d of %s: %v", number, in.path, cause)
	if in.failed++; in.failed == 1 {
		in.firstFailed = number
	}
	in.settle(1)
}

func (in *input) settle(n int) {
	in.settled = in.pending[n-1].number
	in.pending, in.alone = in.pending[n:], max(0, in.alone-n)
	if time.Since(in.reported) >= progressEvery {
		in.reported = time.Now()
		in.log.Infof("Still restoring %s: %s", in.path, in.tally())
	}
}

func (in *input) hopeless() bool { return in.restored == 0 && in.failed-in.expired >= hopelessAfter }

func (in *input) tally() string {
	elapsed := max(time.Since(in.started), time.Millisecond)
	return fmt.Sprintf("%d messages in %v, %.0f a second, up to line %d",
		in.restored, elapsed.Round(time.Millisecond), float64(in.restored)/elapsed.Seconds(), in.settled)
}

func (in *input) end() {
	var cause error
	switch {
	case in.hopeless():
		cause = fmt.Errorf("every line up to line %d failed, so nothing was restored and no more were tried", in.settled)
	case !errors.Is(in.readErr, io.EOF):
		cause = in.readErr
	case in.failed == 1:
		cause = fmt.Errorf("line %d failed, and the other %d were restored", in.firstFailed, in.restored)
	case in.failed > 1:
		cause = fmt.Errorf("%d lines failed, from line %d on, and the other %d were restored", in.failed, in.firstFailed, in.restored)
	default:
		in.finished = true
		if in.restored == 0 {
			in.log.Warnf("%s holds no messages", in.path)
		}
		in.log.Infof("Finished restoring %s: %s", in.path, in.tally())
	}
	in.job.End(cause)
}

// Close says how far an unfinished restore has come, since a second run would send those lines again.
func (in *input) Close(context.Context) error {
	select {
	case cause := <-in.answers:
		if cause == nil {
			in.answered(nil)
		}
	default:
	}
	if !in.finished {
		in.log.Warnf("Stopped restoring %s: %s", in.path, in.tally())
	}
	return in.file.Close()
}
