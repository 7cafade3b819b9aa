package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// cellLength is how many characters of a body, or of a property's value, the table shows.
const cellLength = 60

func peekCommand() *cli.Command {
	return &cli.Command{
		Name:  "peek",
		Usage: "Show the first messages of a queue, and leave them there",
		Description: `The table cuts long values short, and shows a control character as a space. --json prints each message
whole, as an envelope that jms restore can send. The queue is browsed, which RabbitMQ cannot do, nor Artemis over STOMP.

  benthos-jms jms peek --url amqp://localhost:5672 --queue orders.dead
  benthos-jms jms peek --config ./config.yaml --selector "region = 'EU'" --limit 1 --json`,
		Flags:  append(queueFlags("show", "show at most `N` messages", 10), jsonFlag("print a JSON envelope for each message")),
		Action: runPeek,
	}
}

func runPeek(c *cli.Context) error {
	q, limit, err := readQueue(c, "browse")
	if err != nil {
		return err
	}
	return runOnScreen(c, func(ctx context.Context, res *service.Resources, s *screen) error {
		rows := [][]string{{"ID", "SENT", "TYPE", "BODY", "PROPERTIES"}}
		err := peek(ctx, q, limit, res, s, func(m *message.Message) error {
			if !s.json {
				rows = append(rows, rowOf(m))
				return nil
			}
			if !m.Body.Kept.IsZero() {
				res.Logger().Warnf("Message %q is shown without its body, since a Java object is never deserialized", m.ID.MessageID())
				bare := *m
				bare.Body, m = message.Body{Type: m.Body.Type}, &bare
			}
			text, err := envelope.Marshal(m)
			if err != nil {
				return fmt.Errorf("message %q: %w", m.ID.MessageID(), err)
			}
			return s.jsonLine(text)
		})
		switch {
		case len(rows) > 1:
			return cmp.Or(err, s.table(rows))
		case err == nil && !s.json:
			return s.result(nil, nil, "No messages to show on "+described(q))
		}
		return err
	})
}

// peek browses a queue until it has shown limit messages.
func peek(ctx context.Context, q *input.Queue, limit int64, res *service.Resources, s *screen, show func(*message.Message) error) error {
	r, err := startReading(ctx, q, 0, res)
	if errors.Is(err, subscription.ErrNoBrowser) {
		err = fmt.Errorf("%w; jms backup --drain takes the messages into a file, and jms restore puts them back", err)
	}
	if err == nil && !s.json { // A bar would come between the lines.
		s.startProgress("Browsing", limit)
	}
	// A new connection browses from the head again, so it passes over as many as have been shown.
	var shown, passed int64
	for connection := 1; err == nil && shown < limit; {
		attempt, nextErr := r.next(ctx)
		if attempt == nil {
			return r.end(ctx, nextErr)
		}
		if connection != r.connections {
			connection, passed = r.connections, 0
		}
		for _, item := range attempt.Epoch().Items {
			if m := consumer.MessageOf(item.Delivery); err == nil && shown < limit && r.Selects(m) {
				if passed++; passed > shown {
					shown, err = shown+1, show(m)
				}
			}
		}
		s.progress(shown)
		if err == nil {
			err = r.commit(ctx, attempt)
		}
	}
	return r.end(ctx, err)
}

func rowOf(m *message.Message) []string {
	sent := "-"
	if m.Timestamp != 0 {
		sent = time.UnixMilli(m.Timestamp).Format(time.RFC3339)
	}
	msg := convert.FormatBody.Inbound(context.Background(), m, "", 0)
	var properties []string
	for _, p := range m.Properties {
		if name, _ := p.Name(); !provider.IsOwnProperty(name) {
			value, _ := msg.MetaGetMut(convert.MetadataKey(name))
			properties = append(properties, shortened(name)+"="+shortened(convert.HeaderText(value)))
		}
	}
	payload, _ := msg.AsBytes() // Inbound gives raw bytes for a body that it cannot convert.
	body := shortened(string(payload[:min(len(payload), utf8.UTFMax*(cellLength+1))]))
	if !m.Body.Kept.IsZero() {
		body = "(not read)"
	} else if m.Body.Type == message.ObjectBody || !utf8.Valid(payload) {
		body = "(" + humanize.IBytes(uint64(len(payload))) + ")"
	}
	return []string{m.ID.MessageID(), sent, m.Body.Type.String(), body, strings.Join(properties, " ")}
}

func shortened(text string) string {
	if utf8.RuneCountInString(text) <= cellLength {
		return text
	}
	return fmt.Sprintf("%.*s…", cellLength-1, text)
}
