package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A flaw is a way in which a broker repeats messages to any client. Its repeats are counted apart,
// and only for as long as a Java client can be shown to get them too. No flaw excuses a loss.
type flaw struct {
	kind  harness.Kind
	fault string
	mode  mode
	what  string
	prove func(*testing.T, *harness.Broker)
}

var flaws = []flaw{ignoresAcksOfAClosedConsumer(harness.Classic, harness.QpidJMS), ignoresAcksOfAClosedConsumer(harness.Classic5, harness.OpenWire)}

func ignoresAcksOfAClosedConsumer(kind harness.Kind, client harness.Client) flaw {
	return flaw{
		kind: kind, fault: linkClosed.name, mode: joined,
		what: "commits the sends of a transaction, and ignores its acks for the consumer that it closed",
		prove: func(t *testing.T, b *harness.Broker) {
			in, out := b.NewQueue(t), b.NewQueue(t)
			b.Java(t).SendNumbered(in, 1)
			commit := b.Java(t).Using(client).Forward(in, out)
			b.CloseConsumers(t, in)
			commit()
			assert.Equal(t, []int{0}, b.Java(t).Audit(out), "the send was committed")
			assert.Equal(t, []int{0}, b.Java(t).Audit(in), "the receive was not")
		},
	}
}

// flawOf excuses nothing over our own OpenWire, which asks the broker whether the consumer lives before each commit.
func flawOf(tg harness.Target, fault string, mode mode) *flaw {
	for _, f := range flaws {
		if f.kind == tg.Kind && f.fault == fault && f.mode == mode && tg.Protocol != harness.OwnOpenWire {
			return &f
		}
	}
	return nil
}
