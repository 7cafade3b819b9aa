package input

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/commit"
	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/client/durable"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/selectorfn"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/selector"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// source adapts an input's request to each broker that answers. Only the goroutine that connects
// and reads touches it.
type source struct {
	settings
	res    *service.Resources
	log    commit.Logger
	reader feed.Reader
	filter *selector.Selector // This is the selector, if the current broker cannot apply it.
	means  string
	// windowOn, if set, gives the window for a broker.
	windowOn func(transport.Broker) message.Amount
	// doubt is the durable.Guard's.
	doubt func()
	// browsesOnce is set for a browse that cannot take back what it has passed on, as the jms command can.
	browsesOnce bool

	reconnector dial.Reconnector
	connected   bool // It has connected at least once.
	passedOn    bool // It has given the pipeline a batch.
}

// consumerConfig completes the settings' config for this connection.
func (s *source) consumerConfig(metrics engine.Metrics) consumer.Config {
	config := s.consumer
	config.Dialer, config.Adapt, config.Log, config.Rescued = dial.New(s.conn.Config), s.adapt, s.log, metrics.DeadLetter
	config.Guard = (&durable.Guard{Request: s.request, Log: s.log, Doubt: s.doubt}).Subscribe
	return config
}

// adapt is a consumer.Config.Adapt.
func (s *source) adapt(broker transport.Broker, limits transport.Source) (transport.Source, error) {
	plan, err := s.planFor(broker)
	s.filter, s.means = plan.Filter, plan.Means
	plan.Source.Window, plan.Source.MaxMessageBytes = limits.Window, limits.MaxMessageBytes
	if s.windowOn != nil {
		plan.Source.Window = s.windowOn(broker)
	}
	if best := broker.BestWindow; err == nil && !s.connected && best > 0 && plan.Source.Window.Messages > 2*best {
		s.log.Infof("%s is fastest with a window of about %d messages: for speed, lower max_in_flight_messages or batching.count, and raise connections",
			broker.Provider.Title, best)
	}
	return plan.Source, err
}

var errBrowseCut = errors.New("the connection was lost, and a browse can only start again from the head, which would repeat messages: " +
	"discard what it has written, and run it again")

// connect stands by for as long as another connection has the client id.
func (s *source) connect(ctx context.Context) error {
	if s.browsesOnce && s.passedOn {
		return drain.Unfinished{Cause: errBrowseCut}
	}
	standingBy := false
	err := s.reconnector.Connect(ctx, s.reader.Connect, func(err error, news bool) (retry bool) {
		if errors.As(err, new(drain.Unfinished)) || s.misconfigured(err) {
			return false
		}
		taken := errors.Is(err, transport.ErrClientIDTaken)
		if taken && !standingBy {
			s.log.Warnf("Standing by, to take over when it leaves: %v", err)
		}
		standingBy = taken
		return standingBy || dial.ReturnNews(err, news)
	})
	if s.misconfigured(err) {
		return feed.Misconfigured{Err: err}
	}
	s.connected = s.connected || err == nil
	if err != nil || s.means == "" {
		return err
	}
	s.log.Infof("Subscribed to %s through %s", s.request.Destination, s.means)
	if s.filter != nil {
		s.log.Infof("The selector runs here, not on the broker: messages that do not match are acknowledged unseen")
	}
	if !s.request.Durable {
		s.log.Infof("The subscription is not durable: what is published or in flight while nobody is connected is lost")
	}
	return nil
}

// misconfigured reports whether a failure to connect is a fault of the java field, which no retry can mend.
// Once the field has worked, such a failure is more likely an upgrade of the jars that is under way.
func (s *source) misconfigured(err error) bool {
	return !s.connected && errors.Is(err, transport.ErrJavaSetup)
}

// prepare is a feed.Connection.Prepare.
func (s *source) prepare(ctx context.Context, attempt *engine.Attempt, batch service.MessageBatch) (service.MessageBatch, func(error) error, error) {
	s.passedOn = true
	objects := s.objectsOf(attempt, batch)
	err := s.admitObjects(objects)
	if err == nil {
		batch, err = s.batching.process(ctx, batch)
	}
	return batch, func(answer error) error { return keepingObjects(attempt, objects, answer) }, err
}

// selects applies a selector that the broker could not.
func (s *source) selects(msg *service.Message) bool {
	return s.filter == nil || selectorfn.Selects(s.filter, func(key string) any {
		value, _ := msg.MetaGetMut(key)
		return value
	})
}
