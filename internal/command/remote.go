package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/client/token"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// remoteSide has the flags for the broker to which a move goes.
var remoteSide = side{prefix: "to-", passwordVariable: "JMS_TO_PASSWORD", prefers: "jms_output"}

const (
	stateQueueFlag = "state-queue"
	// stateSuffix is not the .state of the samples, since a state queue serves either moves or one pipeline.
	stateSuffix = ".move_state"
	// stateAdvice takes the place of that for a pipeline, since a move has no config on which to run jms init.
	stateAdvice = "name another queue with --" + stateQueueFlag + ", with which the messages that an unfinished move had sent are sent again"
)

func remoteFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "to-url", Usage: "move them to the broker at this `URL`"},
		&cli.StringFlag{Name: "to-config", Usage: "move them to the broker of a JMS component of this `CONFIG`, an output if it has one"},
		&cli.StringFlag{Name: "to-label", Usage: "the `LABEL` of that component, where the config has several"},
		&cli.StringFlag{Name: "to-username", Usage: "with --to-url, log in there as this `USER`, with the password in $" + remoteSide.passwordVariable},
		&cli.StringFlag{Name: "to-password-file", Usage: "with --to-url, read that password from this `FILE` instead"},
		&cli.StringFlag{Name: stateQueueFlag, Usage: "the `QUEUE` of that broker that records what has arrived", DefaultText: "that of --to, with " + stateSuffix},
	}
}

// remote is a queue on another broker than the one that a move reads.
type remote struct {
	conn         connection.Settings
	queue, state message.Destination
	// broker is known once check has passed.
	broker transport.Broker
}

// readRemote gives nil for a move within one broker.
func readRemote(c *cli.Context) (*remote, error) {
	if !c.IsSet("to-url") && !c.IsSet("to-config") {
		for _, flag := range remoteFlags() {
			if name := flag.Names()[0]; c.IsSet(name) {
				return nil, fmt.Errorf("--%s is for a move to another broker: name that with --to-url or --to-config", name)
			}
		}
		return nil, nil
	}
	switch {
	case c.Bool("to-origin"):
		return nil, errors.New("--to-origin works only within one broker, since an origin names a queue of the dead letter's own: " +
			"move the messages to one queue of the other broker with --to, and run jms move --to-origin there")
	case !c.IsSet("to"):
		return nil, errors.New("name the queue on the other broker with --to")
	}
	s, _, err := remoteSide.read(c, nil)
	if err != nil {
		return nil, err
	}
	delete(s, fields.Destination)
	conf, err := s.parse(service.NewConfigSpec().Fields(connection.Fields()...))
	if err != nil {
		return nil, err
	}
	r := &fields.Reader{Conf: conf}
	t := &remote{conn: connection.Read(r)}
	if r.Err != nil {
		return nil, fmt.Errorf("the other broker: %w", r.Err)
	}
	t.conn.Options.ClientID = "" // A pipeline with that config may be running, and an id is for one connection at a time.

	if t.queue, err = t.resolve(c.String("to")); err != nil {
		return nil, fmt.Errorf("--to: %w", err)
	}
	switch t.state = (message.Destination{Name: t.queue.Name + stateSuffix}); {
	case c.IsSet(stateQueueFlag):
		t.state, err = t.resolve(c.String(stateQueueFlag))
	case t.queue.Lookup || strings.ContainsAny(t.queue.Name, "?,:"):
		err = fmt.Errorf("is needed, since %q is not a plain name to add %s to", t.queue.Name, stateSuffix)
	}
	if err == nil && t.state == t.queue {
		err = errors.New("must not be the queue of --to")
	}
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", stateQueueFlag, err)
	}
	return t, nil
}

func (t *remote) resolve(name string) (message.Destination, error) {
	queue, err := t.conn.Resolve(name)
	return queue, cmp.Or(err, subscription.CheckKeeps(queue))
}

func (t *remote) String() string { return fmt.Sprintf("%s at %s", t.queue, t.conn.Addresses()) }

// check refuses a broker that cannot keep the promise, and a target that is the source. It creates no lasting queue.
func (t *remote) check(ctx context.Context, from *input.Queue, source transport.Broker, log *service.Logger) error {
	conn, _, err := dial.New(t.conn.Config).Dial(ctx)
	if err != nil {
		return fmt.Errorf("the other broker: %w", err)
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	t.broker = conn.Broker()
	if token.Supports(t.broker, message.Destination{Name: "state"}) != nil {
		return fmt.Errorf("%s cannot take a move exactly once, which needs transactions that receive and send. "+
			"Use an amqp:// URL or a vendor's client if that has them, or else a pipeline, which is at least once", t.broker)
	}
	if err := token.Supports(t.broker, t.state); err != nil {
		return fmt.Errorf("--%s: %w", stateQueueFlag, err)
	}
	if err := t.broker.Names.CheckTarget(t.queue); err != nil {
		return fmt.Errorf("--to: %w", err)
	}
	if err := t.checkApart(ctx, conn, from, source, log); err != nil {
		return err
	}
	if converter, ok := conn.(transport.Converter); ok && t.broker.ForeignSelector != "" {
		if converts, err := converter.Converts(ctx); err == nil && !converts {
			log.Warnf("Only AMQP clients will be able to read these messages at %s, unless its connector has transport.transformer=jms", t.broker)
		}
	}
	return nil
}

// checkApart asks the brokers only where the names alone would let the source get what is sent.
func (t *remote) checkApart(ctx context.Context, conn transport.Conn, from *input.Queue, source transport.Broker, log *service.Logger) error {
	flag, names := "to", &source.Names
	switch {
	case reads(names, from.Destination(), t.queue):
	case reads(names, from.Destination(), t.state):
		flag = stateQueueFlag
	default:
		return nil
	}
	if a, b := provider.Named(source.Provider.Name), provider.Named(t.broker.Provider.Name); a != nil && b != nil && a.Contradicts(b) && b.Contradicts(a) {
		return nil // They are different products.
	}
	other, err := from.Question().Dial(ctx)
	if err != nil {
		return err
	}
	defer transport.CloseWithTimeout(ctx, other, nil)
	switch same, err := queuestats.SameBroker(ctx, conn, other); {
	case err != nil && ctx.Err() == nil:
		log.Warnf("Cannot make sure that the two ends are different brokers, which needs a temporary queue: %v", err)
	case same:
		return fmt.Errorf("both ends are the same broker, so %s would get its own messages back: check the URLs, or choose another queue with --%s",
			from.Destination(), flag)
	}
	return ctx.Err()
}

// open sets the state queue up if need be, and gives a sink that has connected. The caller closes it.
func (t *remote) open(ctx context.Context, log *service.Logger) (*token.Sink, error) {
	config := token.Config{
		Dialer: dial.New(t.conn.Config), Endpoints: t.conn.Endpoints, Queue: t.state, Owner: token.Owner{Destination: t.queue.Name}, Log: log,
		Advice: stateAdvice,
	}
	_, err := token.Init(ctx, config, token.Mending{})
	opened := token.New(config)
	if err == nil {
		err = opened.Connect(ctx)
	}
	if err != nil {
		opened.Close(context.WithoutCancel(ctx))
		return nil, fmt.Errorf("the other broker: %w", err)
	}
	return opened, nil
}
