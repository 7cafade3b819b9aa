package harness

import "testing"

// Target is a broker and the protocol by which the code under test reaches it.
type Target struct {
	*Broker
	Protocol Protocol
}

// Over returns the broker as a target.
func (b *Broker) Over(protocol Protocol) Target { return Target{b, protocol} }

// Addr returns the target's host and port.
func (tg Target) Addr() string { return address(tg.clientPort(tg.offset())) }

// URL returns the target's URL, without credentials.
func (tg Target) URL() string { return string(tg.Protocol) + "://" + tg.Addr() }

// Sending returns the target by which an output reaches the same broker, since none may send to RabbitMQ over STOMP.
func (tg Target) Sending() Target {
	if tg.Kind == RabbitMQ {
		return tg.Over(AMQP)
	}
	return tg
}

// Is reports whether the target is that broker over that protocol.
func (tg Target) Is(kind Kind, protocol Protocol) bool {
	return tg.Kind == kind && tg.Protocol == protocol
}

func (tg Target) offset() int {
	switch {
	case kinds[tg.Kind].project != "":
		return kinds[tg.Kind].ownOffset
	case tg.Protocol == AMQP:
		return amqpOffset
	case tg.Protocol == STOMP:
		return stompOffset
	default:
		return nativeOffset
	}
}

// EachBroker runs a subtest such as "artemis" on the shared broker of each kind.
// With no kinds, they are Artemis and Classic.
func EachBroker(t *testing.T, test func(*testing.T, *Broker), kinds ...Kind) {
	t.Helper()
	for _, kind := range orDefault(kinds) {
		t.Run(string(kind), func(t *testing.T) { test(t, Shared(t, kind)) })
	}
}

// EachTarget is [EachBroker] with a subtest such as "artemis/amqp" for each protocol.
func EachTarget(t *testing.T, test func(*testing.T, Target), kinds ...Kind) {
	t.Helper()
	for _, kind := range orDefault(kinds) {
		if len(kind.Protocols()) > 0 {
			EachBroker(t, func(t *testing.T, b *Broker) { b.EachProtocol(t, test) }, kind)
		}
	}
}

// EachProtocol runs a subtest for each protocol that the broker speaks.
func (b *Broker) EachProtocol(t *testing.T, test func(*testing.T, Target)) {
	t.Helper()
	for _, protocol := range b.Kind.Protocols() {
		t.Run(string(protocol), func(t *testing.T) { test(t, b.Over(protocol)) })
	}
}

// EachClient runs a subtest for each Java client that can reach the broker.
func (b *Broker) EachClient(t *testing.T, test func(*testing.T, Java)) {
	t.Helper()
	for _, client := range b.Kind.Clients() {
		t.Run(string(client), func(t *testing.T) { test(t, b.Java(t).Using(client)) })
	}
}

func orDefault(kinds []Kind) []Kind {
	if len(kinds) == 0 {
		return []Kind{Artemis, Classic}
	}
	return kinds
}
