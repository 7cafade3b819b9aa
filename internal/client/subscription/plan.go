// Package subscription decides how to get what an input asks for from the broker that answered:
// which subscription, under which names, and where the selector runs. It does no I/O.
package subscription

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/selector"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// ErrNoBrowser marks the refusal of a browse by a broker that has no browser.
var ErrNoBrowser = errors.New("mode browse is refused")

// Request is what an input wants to receive.
type Request struct {
	Destination message.Destination
	Selector    *selector.Selector // nil for none
	Consumers   int                // on each connection
	Connections int
	Browse      bool
	DeadLetter  message.Destination // zero for none
	MoveTo      message.Destination // where jms move sends the messages

	// The rest applies to topics.
	Name, Instance  string
	Durable, Shared bool
	NoLocal         bool
	ClientID        string
	// Exact is set where the user chose both the client id and the name, perhaps as a Java program did.
	Exact bool
}

// Plan is how one broker meets a Request.
type Plan struct {
	// Source lacks only its limits.
	Source transport.Source
	// ClientID is what the connection needs as its client id, where the request has none.
	ClientID string
	// Filter, if set, is the selector that the broker does not apply. What it rejects is to be acked unseen.
	Filter *selector.Selector
	// Means describes a topic's subscription, for the log.
	Means string
}

// Plan fails, with advice, where the broker would lose messages or give others than were asked for.
func (r *Request) Plan(b transport.Broker) (Plan, error) {
	p := Plan{Source: transport.Source{Destination: r.Destination, Consumers: r.Consumers, Browse: r.Browse}}
	err := r.checkNames(&b.Names)
	switch {
	case err != nil:
	case b.Contradicted && (r.Browse || r.Selector != nil):
		// RabbitMQ agrees to browse, and consumes.
		err = errors.New("the broker is not what provider says, so it might ignore a selector or consume what is browsed: set provider to auto")
	case r.Browse && !b.Browses:
		err = fmt.Errorf("%s is not known to browse without consuming, so %w", b, ErrNoBrowser)
	case r.Browse && (b.BrowsesByPage || b.Selectors == nil):
		err = r.planFilter(&p, b)
	case r.Destination.Kind == message.Topic:
		err = cmp.Or(r.planTopic(&p, b), r.checkConnections(&p, b))
	case r.Selector != nil && b.Selectors == nil:
		err = fmt.Errorf("%s is not known to honour a selector, and filtering here would consume the messages that do not match: "+
			"remove selector, and route with jms_selector() in a switch", b)
	default:
		err = r.planSelector(&p, b)
	}
	return p, err
}

func (r *Request) checkNames(names *provider.Names) error {
	if err := names.CheckSource(r.Destination); err != nil {
		return fmt.Errorf("destination: %w", err)
	}
	if r.DeadLetter.IsZero() {
		return nil
	}
	if err := names.CheckTarget(r.DeadLetter); err != nil {
		return fmt.Errorf("redelivery.dead_letter: %w", err)
	}
	if len(names.Reads(r.Destination, r.DeadLetter)) > 0 {
		return fmt.Errorf("redelivery.dead_letter: %s would read its own dead letters: choose a name that it does not match", r.Destination)
	}
	return nil
}

func (r *Request) planTopic(p *Plan, b transport.Broker) error {
	topics := &b.Topics
	asInJMS := r.Exact && topics.Durable
	if topics.ConsumerQueue != "" && r.Durable && !asInJMS && strings.HasPrefix(r.Destination.Name, topics.VirtualPrefix) {
		name := strings.ReplaceAll(r.name(), ".", cmp.Or(topics.NameDot, "."))
		queue := strings.NewReplacer("{name}", name, "{topic}", r.Destination.Name).Replace(topics.ConsumerQueue)
		p.Source.Destination = message.Destination{Kind: message.Queue, Name: queue}
		p.Means = fmt.Sprintf("the queue %q, which the broker fills from the topic", queue)
		// A selector on the queue would leave the other messages in it for ever.
		return r.planFilter(p, b)
	}
	if err := r.planSelector(p, b); err != nil {
		return err
	}

	s := &p.Source.Subscription
	s.Name, s.Durable, s.NoLocal = r.name(), r.Durable, r.NoLocal
	switch {
	case topics.QueuesOnly:
		return r.refuse(b)
	case !r.Durable && !r.Shared:
		s.Name, p.Means = "", "a subscription of its own"
	case topics.NamedQueues:
		s.Name, s.Shared = r.identity(p.Source.Selector), true
		p.Means = fmt.Sprintf("the queue %q, which the broker binds to the topic", s.Name)
	case topics.Shared && (r.Shared || r.ClientID == ""):
		// JMS has no unshared durable subscription without a client id. The instance keeps this one apart.
		s.Shared, s.Global = true, r.ClientID == ""
		p.Means = fmt.Sprintf("the subscription %q", s.Name)
	case r.Durable && topics.Durable && (!r.Shared || topics.SharedClientID):
		s.Shared = topics.SharedClientID && (r.Shared || !r.Exact)
		p.Means = fmt.Sprintf("the subscription %q of client id %q", s.Name, r.identify(p))
	case topics.SoleClientID && (topics.Durable || !r.Durable):
		p.Means = fmt.Sprintf("the subscription %q of client id %q, which one replica reads while the others stand by", s.Name, r.identify(p))
	default:
		return r.refuse(b)
	}
	s.ClientID = cmp.Or(r.ClientID, p.ClientID)
	if !s.Shared {
		p.Source.Consumers = 1 // each would get its own copy, or be refused
	}
	return nil
}

// checkConnections refuses a subscription that only one connection can read.
func (r *Request) checkConnections(p *Plan, b transport.Broker) error {
	if r.Connections <= 1 || p.Source.Destination.Kind == message.Queue || (p.Source.Subscription.Shared && p.ClientID == "") {
		return nil
	}
	return fmt.Errorf("%s cannot share a subscription between connections: set connections to 1, "+
		"or have the broker route the topic to a queue and receive from that", b)
}

// identify returns the connection's client id, deriving one if the request has none.
func (r *Request) identify(p *Plan) string {
	if r.ClientID == "" {
		p.ClientID = r.identity(p.Source.Selector)
	}
	return cmp.Or(r.ClientID, p.ClientID)
}

func (r *Request) refuse(b transport.Broker) error {
	return fmt.Errorf("%s offers no subscription with durable: %t and shared: %t; %s", b, r.Durable, r.Shared,
		cmp.Or(b.Topics.Advice, "have the broker route the topic to a queue and receive from that, or set both to false"))
}

func (r *Request) planSelector(p *Plan, b transport.Broker) (err error) {
	if r.Selector == nil || b.Selectors == nil {
		return r.planFilter(p, b)
	}
	dialect := *b.Selectors
	repaired, repairErr := r.Selector.Render(dialect)
	dialect.NullIsUnequal = false
	unguarded, _ := r.Selector.Render(dialect) // Subscriptions that earlier releases made have this text.
	dialect.RepairActiveMQ = false
	renamed, renameErr := r.Selector.Render(dialect)

	// A broker empties a durable subscription whose selector's text changes, so one that Java may
	// take back gets the text that Java would send. That goes by the client id alone: a name may be
	// written out or left to the label, and be the same subscription.
	p.Source.Selector, err = repaired, repairErr
	if r.ClientID != "" && r.Durable {
		p.Source.Selector, err = renamed, renameErr
	}
	if err != nil {
		return fmt.Errorf("%s cannot run the selector: %w", b, err)
	}
	for _, text := range []string{r.Selector.String(), renamed, unguarded, repaired} {
		if text != "" {
			p.Source.Subscription.Spellings = append(p.Source.Subscription.Spellings, text)
		}
	}
	return nil
}

func (r *Request) planFilter(p *Plan, b transport.Broker) error {
	if r.Selector != nil && b.Untyped && !r.Selector.TextOnly() {
		return fmt.Errorf("on %s the selector has to run here, where properties have lost their types and it would miss messages that match: "+
			"compare only properties with strings, or use an amqp:// URL", b)
	}
	p.Filter = r.Selector
	return nil
}
