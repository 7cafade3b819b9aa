package command

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
)

const (
	batchMessages, batchBytes = 500, 4 << 20
	// batchPeriod is how long a body waits for others to share its batch.
	batchPeriod = 100 * time.Millisecond
	// destinationKey is the metadata that carries --queue. A field would run whatever in it looks like an interpolation.
	destinationKey = "jms_destination"
)

// headerKeys gives the metadata for each flag that sets a header, for the same reason.
var headerKeys = map[string]string{
	"correlation-id": convert.MetaCorrelationID, "reply-to": convert.MetaReplyTo, "type": convert.MetaType,
	"group-id": convert.MetaGroupID, "priority": convert.MetaPriority,
}

func sendCommand() *cli.Command {
	return &cli.Command{
		Name:      "send",
		Usage:     "Send messages to a queue or a topic",
		ArgsUsage: "[BODY...]",
		Description: `Each BODY is one persistent message. With none, the body is the whole of --file or of the standard input,
or with --lines each line of it that is not blank. A body is text in UTF-8, or UTF-16 with a byte order mark, unless
--bytes is given, and has at most 128 MiB. To send envelopes, use jms restore.

Messages go in batches of up to 500, which wait at most 100 ms to fill. A batch whose answer is lost is sent again, with a
warning, so it may arrive twice. After a failure, some of the batch that follows the count may have arrived too.
Text is read once three bytes have come or the input has ended, so a first line of one character waits for the next.

  benthos-jms jms send --url amqp://localhost:5672 --queue orders --property region=EU --property n:int=5 '{"id":1}'
  seq 100 | benthos-jms jms send --config ./config.yaml --lines`,
		Flags: append(brokerFlags("the `QUEUE`, or topic://NAME, in place of the config's"),
			&cli.StringFlag{Name: "file", Aliases: []string{"f"}, Usage: "read the body from this `FILE`"},
			&cli.BoolFlag{Name: "lines", Usage: "send each line as a message"},
			&cli.BoolFlag{Name: "bytes", Usage: "send a BytesMessage, with the body exactly as it is"},
			&cli.GenericFlag{
				Name: "property", Value: &properties{},
				Usage: "set a property, as `NAME=VALUE` for a string, or NAME:TYPE=VALUE for a boolean, int, long or double; may be repeated",
			},
			&cli.StringFlag{Name: "correlation-id", Usage: "the JMSCorrelationID, as `TEXT`"},
			&cli.StringFlag{Name: "reply-to", Usage: "the `QUEUE` for replies"},
			&cli.StringFlag{Name: "type", Usage: "the JMSType, as `TEXT`"},
			&cli.StringFlag{Name: "group-id", Usage: "the JMSXGroupID, as `TEXT`"},
			&cli.StringFlag{Name: "priority", Usage: "the `PRIORITY`, from 0 to 9", DefaultText: "4"},
			&cli.DurationFlag{Name: "time-to-live", Usage: "have the message expire after this `DURATION`", DefaultText: "never"},
			&cli.DurationFlag{Name: "delivery-delay", Usage: "have the broker hold the message for this `DURATION`", DefaultText: "none"},
			jsonFlag("print the result as a JSON object")),
		Action: runSend,
	}
}

// properties gathers the values of --property, under their metadata keys. The library's own list would split them at commas.
type properties map[string]any

func (p properties) String() string { return "" }

func (p properties) Set(flag string) (err error) {
	name, text, ok := strings.Cut(flag, "=")
	name, kind, _ := strings.Cut(name, ":")
	if !ok || name == "" {
		return errors.New("write NAME=VALUE or NAME:TYPE=VALUE")
	}
	var value any
	switch kind {
	case "", "string":
		value = text
	case "boolean":
		value, err = strconv.ParseBool(text)
	case "int":
		var n int64
		n, err = strconv.ParseInt(text, 10, 32)
		value = int32(n)
	case "long":
		value, err = strconv.ParseInt(text, 10, 64)
	case "double":
		value, err = strconv.ParseFloat(text, 64)
	default:
		return errors.New("the type must be string, boolean, int, long or double")
	}
	if err != nil {
		return fmt.Errorf("the value is no %s", kind)
	}
	key := convert.MetadataKey(name)
	if earlier, given := p[key]; given && earlier != value {
		return fmt.Errorf("%s is given more than once, and a property has only one value", name)
	}
	p[key] = value
	return nil
}

type sendReport struct {
	Sent int64 `json:"sent"`
	Done bool  `json:"done"`
}

func runSend(c *cli.Context) error {
	args, err := arguments(c)
	if err != nil {
		return err
	}
	conf, metadata, err := readSend(c)
	if err != nil {
		return err
	}
	source := c.App.Reader
	switch {
	case len(args) > 0 && (c.IsSet("file") || c.Bool("lines")):
		return errors.New("--file and --lines take the place of BODY, so give only one or the other")
	case c.IsSet("file"):
		file, err := os.Open(c.String("file"))
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // It was only read.
		source = file
	case len(args) == 0 && isTerminal(source):
		return errors.New("give the body as an argument, with --file, or through a pipe")
	}
	all := bodies{args: args, source: source, lines: c.Bool("lines"), raw: c.Bool("bytes")}

	return runOnScreen(c, func(ctx context.Context, res *service.Resources, s *screen) error {
		out, _, _, err := output.New(conf, res)
		if err != nil {
			return err
		}
		defer func() { _ = out.Close(context.WithoutCancel(ctx)) }() // Only processors could fail to close.
		if err := out.Connect(ctx); err != nil {
			return err
		}
		s.startProgress("Sending", int64(len(args)))
		n, err := send(ctx, all.each(ctx), metadata, out, res.Logger(), s)
		return s.result(err, sendReport{n, err == nil}, "Sent "+messages(n))
	})
}

// readSend gives the config of the output, and the metadata of every message.
func readSend(c *cli.Context) (*service.ParsedConfig, map[string]any, error) {
	s, _, err := readBroker(c)
	if err != nil {
		return nil, nil, err
	}
	delete(s, "client_id") // The config's own pipeline may be using it.
	metadata := maps.Clone(*c.Generic("property").(*properties))
	if c.IsSet("destination") {
		s[fields.Destination], metadata[destinationKey] = "${! @"+destinationKey+" }", c.String("destination")
	} else if s[fields.Destination] == nil {
		return nil, nil, errNoQueueNamed
	}
	for flag, key := range headerKeys {
		if c.IsSet(flag) {
			metadata[key] = c.String(flag)
		}
	}
	s.override(c, map[string]string{"time-to-live": "time_to_live", "delivery-delay": "delivery_delay"})
	s["message_type"] = map[bool]string{false: "text", true: "bytes"}[c.Bool("bytes")]
	conf, err := s.parse(output.Spec())
	return conf, metadata, err
}

// send sends the bodies in order, and counts those that the broker has confirmed. It stops at the first failure.
func send(
	ctx context.Context, all iter.Seq2[[]byte, error], metadata map[string]any, out service.BatchOutput, log *service.Logger, s *screen,
) (sent int64, err error) {
	var batch service.MessageBatch
	size := 0
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		if err := write(ctx, out, batch, log); err != nil {
			return err
		}
		sent, batch, size = sent+int64(len(batch)), nil, 0
		s.progress(sent)
		return nil
	}
	arrivals, stop := inBackground(all)
	defer stop()
	var overdue <-chan time.Time
	for err == nil {
		select {
		case <-overdue:
			err = flush()
		case next, more := <-arrivals:
			if !more || next.err != nil {
				err = errors.Join(next.err, flush()) // Those before a bad one are sent, so that the count says where to go on.
				return sent, err
			}
			if len(batch) == 0 {
				overdue = time.After(batchPeriod)
			}
			msg := service.NewMessage(next.body)
			for key, value := range metadata {
				msg.MetaSetMut(key, value)
			}
			if batch, size = append(batch, msg), size+len(next.body); len(batch) == batchMessages || size >= batchBytes {
				err = flush()
			}
		}
	}
	return sent, err
}

// arrival is a body, or the error in its place.
type arrival struct {
	body []byte
	err  error
}

// inBackground reads the bodies on another goroutine, so that a source which falls silent holds back none that it has given.
func inBackground(all iter.Seq2[[]byte, error]) (_ <-chan arrival, stop func()) {
	arrivals, unwanted := make(chan arrival), make(chan struct{})
	go func() {
		defer close(arrivals)
		for body, err := range all {
			select {
			case arrivals <- arrival{body, err}:
			case <-unwanted:
				return
			}
		}
	}()
	return arrivals, func() { close(unwanted) }
}
