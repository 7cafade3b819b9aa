package integration

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	_ "github.com/benthos-jms/benthos-jms/plugins/jms"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These helpers run a plugin inside the test, which so holds the acks and gets the race detector.

// logBuffer is a plugin's log.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) Logs() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logBuffer) WaitLog(t *testing.T, text string) {
	t.Helper()
	harness.Eventually(t, "the log to hold "+text, func() bool { return strings.Contains(l.Logs(), text) })
}

// host builds the resources in a config, which last until stop or the end of the test.
func host(t *testing.T, resourcesYAML string) (res *service.Resources, logs *logBuffer, stop func()) {
	t.Helper()
	logs = &logBuffer{}
	builder := service.NewResourceBuilder()
	builder.SetLogger(slog.New(slog.NewTextHandler(logs, &slog.HandlerOptions{Level: slog.LevelDebug})))
	require.NoError(t, builder.AddYAML(resourcesYAML))
	res, closeAll, err := builder.Build()
	require.NoError(t, err)
	stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), harness.Timeout)
		defer cancel()
		require.NoError(t, closeAll(ctx))
	})
	t.Cleanup(func() {
		stop()
		if t.Failed() {
			t.Log(logs.Logs())
		}
	})
	return res, logs, stop
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	t.Cleanup(cancel)
	return ctx
}

// reader is a jms_input whose acks the test gives by hand.
type reader struct {
	*logBuffer
	t    *testing.T
	res  *service.Resources
	stop func()
	read []held
}

// newReader starts a jms_input, given the inside of a YAML flow mapping.
func newReader(t *testing.T, fields string) *reader {
	t.Helper()
	res, logs, stop := host(t, "input_resources: [ { label: under_test, jms_input: { "+fields+" } } ]")
	// A resource starts when it is first used.
	require.NoError(t, res.AccessInput(patient(t), "under_test", func(*service.ResourceInput) {}))
	r := &reader{logBuffer: logs, t: t, res: res, stop: stop}
	t.Cleanup(r.Close)
	return r
}

// Close nacks what the test still holds, since Benthos would wait for it, and stops the input.
func (r *reader) Close() {
	for _, epoch := range r.read {
		epoch.Nack(context.Canceled)
	}
	r.stop()
}

// held is an epoch that a test has read.
type held struct {
	service.MessageBatch
	t      *testing.T
	ack    service.AckFunc
	answer *sync.Once
}

// Next waits for an epoch.
func (r *reader) Next() held {
	r.t.Helper()
	ctx, epoch := patient(r.t), held{t: r.t, answer: new(sync.Once)}
	require.NoError(r.t, r.res.AccessInput(ctx, "under_test", func(in *service.ResourceInput) {
		var err error
		epoch.MessageBatch, epoch.ack, err = in.ReadBatch(ctx)
		require.NoError(r.t, err)
	}))
	r.read = append(r.read, epoch)
	return epoch
}

// Take reads and acks epochs until it has n messages or more.
func (r *reader) Take(n int) (messages service.MessageBatch) {
	r.t.Helper()
	for len(messages) < n {
		epoch := r.Next()
		epoch.Ack()
		messages = append(messages, epoch.MessageBatch...)
	}
	return messages
}

// Ack returns before the commit has happened.
func (h held) Ack() { h.Nack(nil) }

func (h held) Nack(cause error) {
	h.t.Helper()
	h.answer.Do(func() { require.NoError(h.t, h.ack(context.Background(), cause)) })
}

func (h held) Numbers() []int { return numbersOf(h.t, h.MessageBatch) }

// numbersOf reads the bodies of a harness.Series.
func numbersOf(t *testing.T, batch service.MessageBatch) []int {
	t.Helper()
	numbers := make([]int, len(batch))
	for i, msg := range batch {
		body, err := msg.AsBytes()
		require.NoError(t, err)
		numbers[i], err = strconv.Atoi(strings.TrimSpace(string(body)))
		require.NoError(t, err)
	}
	return numbers
}

// writer is a jms_output.
type writer struct {
	*logBuffer
	t     *testing.T
	res   *service.Resources
	Close func()
}

// newWriter starts a jms_output, given the inside of a YAML flow mapping.
func newWriter(t *testing.T, fields string) *writer {
	t.Helper()
	res, logs, stop := host(t, "output_resources: [ { label: under_test, jms_output: { "+fields+" } } ]")
	require.NoError(t, res.AccessOutput(patient(t), "under_test", func(*service.ResourceOutput) {}))
	return &writer{logBuffer: logs, t: t, res: res, Close: stop}
}

// Write returns the output's answer to one batch.
func (w *writer) Write(batch ...*service.Message) error {
	ctx, result := patient(w.t), error(nil)
	if err := w.res.AccessOutput(ctx, "under_test", func(out *service.ResourceOutput) { result = out.WriteBatch(ctx, batch) }); err != nil {
		return err
	}
	return result
}

// numbered makes the messages 0 to n-1.
func numbered(n int) service.MessageBatch {
	batch := make(service.MessageBatch, n)
	for i := range batch {
		batch[i] = service.NewMessage([]byte(strconv.Itoa(i)))
	}
	return batch
}

// at gives the fields that name a broker and a destination.
func at(url, destination string) string {
	return "urls: [ " + strconv.Quote(url) + " ], destination: " + strconv.Quote(destination)
}

// onEveryTarget runs a test in parallel on Artemis and Classic, each over AMQP and STOMP.
func onEveryTarget(t *testing.T, test func(t *testing.T, tg harness.Target)) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		test(t, tg)
	})
}

// onOneTarget is for behaviour in which the broker plays no part. It runs a test on Artemis over AMQP, and leaves
// the rest of the matrix to make chaos-heavy.
func onOneTarget(t *testing.T, matrix func(*testing.T, func(*testing.T, harness.Target)), test func(*testing.T, harness.Target)) {
	if harness.Heavy || !harness.AMQP.Wanted() {
		matrix(t, test)
		return
	}
	t.Parallel()
	test(t, harness.Shared(t, harness.Artemis).Over(harness.AMQP))
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}
