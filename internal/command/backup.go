package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:      "backup",
		Usage:     "Copy the messages of a queue into a new file, one JSON envelope a line",
		ArgsUsage: "FILE",
		Description: `The queue keeps its messages, unless --drain is given. The exit code is 0 only if the file has
every message of the queue, and 3 if the broker cannot confirm that.

  benthos-jms jms backup --url amqp://localhost:5672 --queue orders orders.jsonl
  benthos-jms jms backup --config ./config.yaml --drain drained.jsonl`,
		Flags: append(brokerFlags("the `QUEUE` to back up"),
			&cli.BoolFlag{Name: "drain", Usage: "take each message off the queue once it is on disk; this also works where the broker cannot browse"},
			&cli.StringFlag{Name: "selector", Usage: "take only the messages that match this JMS `SELECTOR`"},
			&cli.StringFlag{Name: "max-message-bytes", Usage: "the largest message to take, as a `SIZE`", DefaultText: "128MiB"}),
		Action: runBackup,
	}
}

func runBackup(c *cli.Context) error {
	path, err := fileArgument(c)
	if err != nil {
		return err
	}
	s, label, err := readBroker(c, "selector", "subscription", "max_message_bytes")
	if err != nil {
		return err
	}
	if s[fields.Destination] == nil {
		return errNoQueueNamed
	}
	// With another selector or topic, the config's subscription would lose messages. Without its name, a topic is refused.
	if c.IsSet("selector") || c.IsSet("destination") {
		delete(s, "subscription")
		label = ""
	}
	s.override(c, readingFields)
	s["format"], s["mode"] = "envelope", "browse"
	if c.Bool("drain") {
		s["mode"], s["redelivery"] = "drain", map[string]any{"block": true} // A backup moves nothing aside.
	}
	conf, err := s.parse(input.Spec())
	if err != nil {
		return err
	}
	return runJob(c, func(ctx context.Context, res *service.Resources) error {
		in, err := input.NewForCommand(conf, res, label)
		if err != nil {
			return err
		}
		defer func() { _ = in.Close(context.WithoutCancel(ctx)) }() // Only processors could fail to close.
		return backup(ctx, in, path, c.Bool("drain"), res.Logger())
	})
}

func backup(ctx context.Context, in service.BatchInput, path string, drains bool, log *service.Logger) error {
	file, err := createBackup(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // What was written is on disk already.
	if err := in.Connect(ctx); err != nil {
		if errors.Is(err, subscription.ErrNoBrowser) {
			err = fmt.Errorf("%w; --drain moves the messages into the file instead", err)
		}
		return errors.Join(err, file.Close(), os.Remove(path))
	}

	for {
		batch, ack, err := in.ReadBatch(ctx)
		if errors.Is(err, service.ErrNotConnected) {
			if err = reconnect(ctx, log, in.Connect); err == nil && !drains {
				err = file.cut(0) // The browse starts again from the head.
			}
		} else if err == nil {
			// If the write fails, closing the input gives the messages back.
			if err = file.append(batch); err == nil {
				err = ack(context.WithoutCancel(ctx), nil)
			}
		}
		switch {
		case errors.Is(err, service.ErrEndOfInput):
			return nil
		case err != nil:
			return err
		}
	}
}

// backupFile holds only whole lines that are on disk.
type backupFile struct {
	*os.File
	size int64
}

// createBackup makes a file that only its owner can read. It never replaces one, which may be the only copy of
// an earlier drain.
func createBackup(path string) (*backupFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists: give each backup a new file", path)
	}
	if err != nil {
		return nil, err
	}
	if err := syncDirectory(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &backupFile{File: file}, nil
}

// syncDirectory puts the name of a new file on disk. Windows has no such call, and needs none.
func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// append returns once the whole batch is on disk, or else takes back what it has written of it.
func (f *backupFile) append(batch service.MessageBatch) error {
	w, size := bufio.NewWriterSize(io.NewOffsetWriter(f, f.size), 64<<10), f.size
	for _, msg := range batch {
		text, err := msg.AsBytes()
		if err := errors.Join(err, msg.GetError()); err != nil {
			return errors.Join(err, f.cut(f.size))
		}
		_, _ = w.Write(text) // Flush reports the error.
		_ = w.WriteByte('\n')
		size += int64(len(text)) + 1
	}
	if err := errors.Join(w.Flush(), f.Sync()); err != nil {
		return errors.Join(err, f.cut(f.size))
	}
	f.size = size
	return nil
}

func (f *backupFile) cut(size int64) error {
	f.size = size
	return f.Truncate(size)
}
