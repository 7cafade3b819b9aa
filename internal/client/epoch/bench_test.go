package epoch

import (
	"testing"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func BenchmarkDeliveryToCommit(b *testing.B) {
	l, now := New[int, int](Config{Policy: Policy{Count: 500}}), time.Unix(1e9, 0)
	l.Connect(Terms{Window: message.Amount{Messages: 2000, Bytes: 1 << 26}})
	b.ReportAllocs()
	for b.Loop() {
		l.Deliver(Item[int]{Size: 1024}, now)
		if len(l.ready) > 0 {
			a, _ := l.Next(now)
			l.Ack(a, now)
			commitAll(l, now, func(Commit[int, int]) {})
		}
	}
}
