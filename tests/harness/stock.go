package harness

import (
	"os"
	"testing"
)

// Tuned returns the same broker, as seen through connectors that an administrator has changed. Classic's have the
// jms transformer, with which OpenWire and STOMP clients can read what was sent over AMQP, and take frames of
// 200 MiB instead of 10. Other brokers need neither, and a [Secured] Classic has no such connectors.
//
// Kill and restart a private broker through the original, which owns the process.
func (b *Broker) Tuned() *Broker {
	if b.Kind != Classic || Oldest {
		return b
	}
	tuned := *b
	tuned.tuned = true
	return &tuned
}

// Tuned is [Broker.Tuned] for a target.
func (tg Target) Tuned() Target { return tg.Broker.Tuned().Over(tg.Protocol) }

// EachTunedBroker is [EachBroker] on brokers that are [Broker.Tuned].
func EachTunedBroker(t *testing.T, test func(*testing.T, *Broker), kinds ...Kind) {
	t.Helper()
	EachBroker(t, func(t *testing.T, b *Broker) { test(t, b.Tuned()) }, kinds...)
}

// EachTunedTarget is [EachTarget] on brokers that are [Broker.Tuned].
func EachTunedTarget(t *testing.T, test func(*testing.T, Target), kinds ...Kind) {
	t.Helper()
	EachTarget(t, func(t *testing.T, tg Target) { test(t, tg.Tuned()) }, kinds...)
}

// portFor gives the port to which a Java client connects.
func (b *Broker) portFor(client Client) int {
	switch {
	case kinds[b.Kind].project != "":
		return b.port + kinds[b.Kind].ownOffset
	case client == QpidJMS:
		return b.clientPort(amqpOffset)
	default:
		return b.clientPort(nativeOffset)
	}
}

// clientPort gives the port of one of the three protocols.
func (b *Broker) clientPort(offset int) int {
	if b.tuned {
		offset += tunedOffset
	}
	return b.port + offset
}

// StockClassic starts a private Classic that, as the broker ships, has no scheduler either.
func StockClassic(t testing.TB) *Broker {
	t.Helper()
	b := newPrivate(t, Classic)
	b.env = []string{"JMS_TEST_JAVA_OPTS=" + os.Getenv("JMS_TEST_JAVA_OPTS") + " -Dclassic.scheduler=false"}
	return must(t, func() (*Broker, error) { return b, b.start() })
}
