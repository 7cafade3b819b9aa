package bench

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var widest = flag.Int("widest", 4, "the most connections or sessions at which BenchmarkPeers and BenchmarkOrders try each side")

// BenchmarkPeers compares our relay with the fastest Java there is: a bare loop on the broker's own client, which
// commits 500 messages at a time. That client also writes the backlog, so over AMQP and STOMP the broker converts each message for us.
func BenchmarkPeers(b *testing.B) {
	var r ratios
	var panels []panel
	b.Run("artemis", func(b *testing.B) {
		us, loops := race(b, harness.Shared(b, harness.Artemis).Over(harness.OwnCore), harness.AMQP, harness.Core, 4**warmth)
		r.add("relay_vs_core_loop", us[0], loops[0], rate)
		r.add("relay_vs_core_best", fastest(us), fastest(loops), rate)
		panels = append(panels, panel{"Artemis, over Core", slices.Concat(firstAndFastest(us), firstAndFastest(loops))})
	})
	b.Run("classic", func(b *testing.B) {
		us, loops := race(b, harness.Shared(b, harness.Classic).Over(harness.OwnOpenWire), harness.STOMP, harness.OpenWire, *warmth)
		r.add("classic_vs_openwire_best", fastest(us), fastest(loops), rate)
		panels = append(panels, panel{"ActiveMQ Classic, over OpenWire", slices.Concat(firstAndFastest(us), firstAndFastest(loops))})
	})
	r.print()
	chart(b, panels)
}

// race measures each side with 1, 2 and 4 connections. So many messages through each first warm up the broker's code
// for its protocol. Our defaults over a further protocol get a row too.
func race(b *testing.B, tg harness.Target, further harness.Protocol, client harness.Client, warming int) (us, loops []*contender) {
	jvm := startPeer(b, tg.Broker, client, roomyHeap)
	for n := 1; n <= *widest; n *= 2 {
		c := ours(b, product+", "+counted(n, "connection"), relaying, tg.Broker, joinedRelay(tg.URL(), connections(n)))
		c.filler = client
		us, loops = append(us, c), append(loops, jvm.loop(epochSize, n))
	}
	// All get the same backlog, since a broker's speed depends on how much it holds.
	all := slices.Concat(us, loops)
	reached := max(us[0].warmUp(b, warming).rate, loops[0].warmUp(b, warming).rate)
	for _, c := range all {
		c.sizeFor(reached)
	}
	other := ours(b, fmt.Sprintf("%s over %s, 1 connection", product, strings.ToUpper(string(further))), relaying, tg.Broker, joinedRelay(tg.Over(further).URL(), ""))
	other.filler = client
	other.warmUp(b, warming/4)
	all = append(all, other)
	interleave(b, all...)
	table(fmt.Sprintf("Queue to queue on %s, in one transaction", tg.Kind), all, rateColumn, cpuColumn, memoryColumn, privateColumn, firstColumn)
	return us, loops
}

// connections is the field for so many, which a user leaves out for one.
func connections(n int) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprint("connections: ", n)
}

func firstAndFastest(contenders []*contender) []*contender {
	return slices.Compact([]*contender{contenders[0], fastest(contenders)})
}
