package amqp

import (
	"context"
	"errors"
	"slices"
	"strconv"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqp/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Filters are written as Qpid JMS writes them, since some brokers look for no other key.
const (
	selectorKey              = "jms-selector"
	noLocalKey, noLocalValue = "no-local", "NoLocalFilter{}"
)

// attachReceiver opens the nth consumer, counting from 1. The link has no credit yet, so if the broker has not agreed
// to the selector or to browsing, we find out before it delivers anything.
func (c *conn) attachReceiver(ctx context.Context, source transport.Source, n int) error {
	s := source.Subscription
	options := &goamqp.ReceiverOptions{
		Name:                      c.linkName("receiver"),
		Credit:                    -1, // the adapter grants it
		RequestedSenderSettleMode: goamqp.SenderSettleModeUnsettled.Ptr(),
		SourceCapabilities:        append([]string{capabilities[source.Destination.Kind]}, sharing(s)...),
		SourceExpiryPolicy:        goamqp.ExpiryPolicyLinkDetach,
	}
	if s.Durable || s.Shared {
		options.Name = subscriptionLink(s, n)
	}
	if s.Durable {
		options.SourceDurability, options.SourceExpiryPolicy = goamqp.DurabilityUnsettledState, goamqp.ExpiryPolicyNever
	}
	if c.dialect.ConfirmsEachAck {
		options.SettlementMode = goamqp.ReceiverSettleModeSecond.Ptr()
	}
	if source.Browse {
		options.RequestedSenderSettleMode = goamqp.SenderSettleModeSettled.Ptr()
	}
	if source.Selector != "" {
		options.Filters = []goamqp.LinkFilter{goamqp.NewLinkFilter(selectorKey, engine.SelectorFilter, source.Selector)}
	}
	if s.NoLocal {
		options.Filters = append(options.Filters, goamqp.NewLinkFilter(noLocalKey, engine.NoLocalFilter, noLocalValue))
	}
	link := c.adapter.Expect(options.Name, engine.Receiver, source.MaxMessageBytes)
	link.AsksCopies = source.Browse || s.Durable
	if source.RenewsFrom > 0 {
		link.KeepsWhole = func(start []byte) bool {
			m, _ := amqpcodec.DecodeToCopy(start[:min(len(start), engine.MaxFrameSize)], source.Destination, c.dialect) // The rest is missing.
			return source.Renews(transport.Delivery{Message: m, Returns: c.returns(m)})
		}
	}
	address := c.dialect.Address(source.Destination)
	if source.Browse {
		address = c.dialect.BrowseAddress(address)
	}
	receiver, err := c.session.NewReceiver(ctx, address, options)
	if err != nil {
		return err
	}
	c.receivers = append(c.receivers, attachedReceiver{receiver, link})
	switch agreed := c.adapter.Source(link); {
	case source.Browse && !agreed.Copies:
		return errors.New("the broker would consume the messages instead of browsing them; check provider")
	case source.Selector != "" && agreed.Selector == "":
		return errors.New("the broker would ignore the selector; check provider")
	}
	return nil
}

// attachedReceiver is one consumer, as go-amqp and the adapter each know it.
type attachedReceiver struct {
	*goamqp.Receiver
	link *engine.Link
}

// detachReceivers closes the consumers of a stopped adapter. It would delete a durable subscription.
func (c *conn) detachReceivers(ctx context.Context) {
	if c.lockLinks(ctx) != nil {
		return
	}
	defer c.linkLock.Release(1)
	for _, receiver := range c.receivers {
		c.adapter.ExpectDetach(receiver.link)
		_ = receiver.Close(ctx) // Closing the connection gives the deliveries back in any case.
	}
	c.receivers = nil
}

func sharing(s transport.Subscription) []string {
	switch {
	case s.Global:
		return []string{"shared", "global"}
	case s.Shared:
		return []string{"shared"}
	}
	return nil
}

// subscriptionLink names a subscription's nth link as Qpid JMS does, which is how brokers find it.
func subscriptionLink(s transport.Subscription, n int) string {
	number := strconv.Itoa(n)
	switch {
	case !s.Durable && s.Global:
		return s.Name + "|global-volatile" + number
	case !s.Durable:
		return s.Name + "|volatile" + number
	case s.Global && n == 1:
		return s.Name + "|global"
	case s.Global:
		return s.Name + "|global" + number
	case n == 1:
		return s.Name
	}
	return s.Name + "|" + number
}

// inquire asks the broker to describe a source. If there is no such source, found is false and err is nil.
func (c *conn) inquire(ctx context.Context, q engine.Inquiry) (source engine.Terminus, found bool, err error) {
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	source, err = c.adapter.Inquire(ctx, q)
	if remote, ok := errors.AsType[*engine.RemoteError](err); ok && remote.Condition == string(goamqp.ErrCondNotFound) {
		return source, false, nil
	}
	return source, err == nil, err
}

func subscriptionInquiry(s transport.Subscription) engine.Inquiry {
	return engine.Inquiry{Name: subscriptionLink(s, 1), DesiredCapabilities: sharing(s)}
}

// asStored gives the source to attach with. A broker empties a durable subscription when a consumer attaches with
// other settings than the stored ones. So asStored adopts the stored spelling of the selector, and refuses any other
// difference.
func (c *conn) asStored(ctx context.Context, source transport.Source) (transport.Source, error) {
	s := source.Subscription
	if !s.Durable || !c.broker.Topics.Described {
		return source, nil
	}
	stored, found, err := c.inquire(ctx, subscriptionInquiry(s))
	if !found {
		return source, err
	}
	topic := c.dialect.Address(source.Destination)
	sameTopic := stored.Address == topic
	if separator := c.broker.Names.QueueSeparator; separator != "" {
		// This address exists only if the queue belongs to the topic.
		q := engine.Inquiry{Name: c.linkName("inquiry"), Address: topic + separator + stored.Address, Capability: capabilities[source.Destination.Kind]}
		_, sameTopic, err = c.inquire(ctx, q)
		if err != nil {
			return source, err
		}
	}
	switch {
	case !sameTopic:
		return source, transport.SubscriptionChanged{Name: s.Name, What: "topic"}
	case stored.Selector != source.Selector && !slices.Contains(s.Spellings, stored.Selector):
		return source, transport.SelectorChanged(s.Name, stored.Selector)
	case stored.NoLocal != s.NoLocal:
		return source, transport.SubscriptionChanged{Name: s.Name, What: "no_local", Stored: strconv.FormatBool(stored.NoLocal)}
	}
	source.Selector = stored.Selector
	return source, nil
}

// Unsubscribe closes the subscription's link, as Qpid JMS does.
func (c *conn) Unsubscribe(ctx context.Context, source transport.Source) error {
	if err := c.lockLinks(ctx); err != nil {
		return err
	}
	defer c.linkLock.Release(1)
	if _, err := c.asStored(ctx, source); err != nil { // It may be another input's subscription of the same name.
		return err
	}
	q := subscriptionInquiry(source.Subscription)
	q.Close = true
	switch _, found, err := c.inquire(ctx, q); {
	case err != nil:
		return err
	case !found:
		return transport.ErrNoSubscription
	case !c.dialect.UnsubscribeFailsSilently:
		return nil
	}
	_, found, err := c.inquire(ctx, subscriptionInquiry(source.Subscription))
	if found {
		return transport.ErrSubscriptionInUse
	}
	return err
}
