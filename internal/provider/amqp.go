package provider

import (
	"slices"
	"strings"
	"time"
)

// AMQPQuirks is how a broker's AMQP 1.0 differs from that of others.
type AMQPQuirks struct {
	Dialect

	// OwnProperty is a property that only this broker's open frame has, whatever its product says.
	OwnProperty string
	// HostSuffixes are the endings of the host names of a service that does not introduce itself.
	HostSuffixes []string
	// VirtualHostPrefix marks the open frame's host name as a virtual host. Without it the name is ignored.
	VirtualHostPrefix string
	// DiscardCapability is the capability of a target that accepts, and drops, what it cannot route.
	DiscardCapability string
	// DelayAnnotation names a message annotation with the time of delivery. It is set for a broker that honours the
	// annotation without offering the capability of delayed delivery.
	DelayAnnotation string
	// NeedsBody is set where a message without a body section ends the connection.
	NeedsBody bool
	// OneBodySection is set where the broker may drop all but the first data or sequence section.
	OneBodySection bool
	// AlwaysOffersDelay is set where the broker offers delayed delivery even with its scheduler off.
	AlwaysOffersDelay bool

	// CompressedProperty marks a message that its sender compressed, and InflatedSizeProperty holds the size that it had.
	// They are set where the broker inflates a body of bytes, but sends as many as it had stored.
	CompressedProperty, InflatedSizeProperty string
	// ContentTypeProperty is where the broker leaves the content type that a sender gave over another protocol.
	ContentTypeProperty string

	// ConfirmsAcks is set where the broker is known to settle a delivery that we accept and leave
	// unsettled. That answer confirms acks outside a transaction. Elsewhere they count once written.
	ConfirmsAcks bool
	// ConfirmsEachAck is set where an ack can fail, and the broker answers each one that we leave unsettled.
	ConfirmsEachAck bool
	// LockAnnotation names the message annotation with the time at which the broker takes a delivery back.
	LockAnnotation string
	// ReturnsAnnotation names the message annotation that gives transport.Delivery.Returns.
	ReturnsAnnotation string
	// HoldingAdvice says how to have the broker let us hold a delivery for longer.
	HoldingAdvice string
	// MinIdleTimeout is the least idle timeout with which the broker accepts a connection.
	MinIdleTimeout time.Duration
	// FullWithholdsCredit is set where a link to a full destination gets no credit, even if the broker is set to refuse
	// sends and not to hold them back. A send through a new anonymous relay still gets the refusal.
	FullWithholdsCredit bool
	// ReleaseRequeues is set where a released delivery goes back to its queue. Elsewhere it comes
	// straight back on the same link, so closing the connection is the only way to return it.
	ReleaseRequeues bool
	// DetachCountsNothing is set where closing a receiver returns its deliveries uncounted, while closing
	// the connection counts an attempt against each.
	DetachCountsNothing bool
	// RelayTemporaries is set where a link to a temporary destination outlives it, and the broker then makes a
	// permanent queue of the same name. Sends to such a destination go through the anonymous relay instead. They do
	// not state its kind, since that too would make the broker create a queue.
	RelayTemporaries bool
	// NotFoundTexts are found in the description of a rejection that has no condition to say that
	// the destination does not exist.
	NotFoundTexts []string
	// NotFoundIsAddress is set where the broker says that a destination does not exist by giving its address as the
	// whole description.
	NotFoundIsAddress bool

	// UnsubscribeFailsSilently is set where deleting a subscription that is in use fails with no error.
	UnsubscribeFailsSilently bool
}

// DetectAMQP finds the provider by the properties of the broker's open frame, or by its host name.
func DetectAMQP(host string, properties map[string]any) *Provider {
	for _, p := range All {
		hosted := slices.ContainsFunc(p.AMQP.HostSuffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(host), suffix) })
		if hosted || (p.AMQP.OwnProperty != "" && properties[p.AMQP.OwnProperty] != nil) {
			return p
		}
	}
	product, _ := properties["product"].(string)
	return detect(product, func(p *Provider) *Dialect { return &p.AMQP.Dialect })
}
