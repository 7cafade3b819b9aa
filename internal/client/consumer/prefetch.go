package consumer

import (
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const (
	// overrunAt is the multiple of the window's bytes at which deliveries are no longer kept.
	overrunAt = 2
	// A prefetch is widened again once a stretch of this many deliveries would fit widenAt times as many.
	stretch = 1000
	widenAt = 4
)

// prefetch holds the window's bytes where the broker counts only messages, and takes that count only
// as a consumer subscribes. Once the count proves wrong, it turns deliveries away: they stay unacked,
// and come again on a connection with a better one.
//
// A nil prefetch keeps everything.
type prefetch struct {
	window   transport.Amount // as configured
	least    int64            // one message for each consumer
	messages int64            // in force
	seen     transport.Amount // in this stretch
	outgrown bool
}

// refit returns the prefetch for a new connection, given that of the last.
func (p *prefetch) refit(broker transport.Broker, source transport.Source) *prefetch {
	// Anywhere else, subscribing again would lose or repeat messages.
	resumable := !source.Browse && (source.Destination.Kind == message.Queue || source.Subscription.Durable)
	if !broker.CountsOnlyMessages || !resumable {
		return nil
	}
	next := &prefetch{window: source.Window, least: int64(max(1, source.Consumers)), messages: source.Window.Messages}
	if p != nil {
		next.messages = min(next.messages, p.next())
	}
	return next
}

// keeps reports whether to keep a delivery that arrives while so many bytes are held. After one no,
// it keeps none, which preserves their order.
func (p *prefetch) keeps(size, held int64) bool {
	if p == nil {
		return true
	}
	if !p.outgrown && p.seen.Messages >= stretch {
		if p.outgrown = p.messages < p.window.Messages && p.fit() >= min(widenAt*p.messages, p.window.Messages); !p.outgrown {
			p.seen = transport.Amount{}
		}
	}
	if !p.outgrown && held/overrunAt >= p.window.Bytes && p.messages > p.least {
		// Halving at the least bounds how often one message is turned away, which a broker may count.
		p.outgrown, p.window.Messages = true, p.messages/2
	}
	p.seen.Messages++
	p.seen.Bytes += size
	return !p.outgrown
}

// fit is how many messages of the sizes seen fill the window's bytes.
func (p *prefetch) fit() int64 { return p.window.Bytes / max(1, p.seen.Bytes/max(1, p.seen.Messages)) }

func (p *prefetch) next() int64 {
	if !p.outgrown {
		return p.messages
	}
	return max(p.least, min(p.fit(), p.window.Messages))
}

// due reports whether only a new connection will bring more messages.
func (p *prefetch) due() bool { return p != nil && p.outgrown }
