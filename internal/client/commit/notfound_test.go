package commit

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestDroppingNotFound(t *testing.T) {
	var (
		fine    = message.Destination{Kind: message.TempQueue, Name: "fine"}
		gone    = message.Destination{Kind: message.TempQueue, Name: "gone"}
		full    = message.Destination{Kind: message.TempQueue, Name: "full"}
		missing = message.Destination{Kind: message.Queue, Name: "gone"}
	)
	for name, test := range map[string]struct {
		to                     []message.Destination
		transacted, keep       bool
		sent, dropped, refused []int
	}{
		"a transaction is repeated without it":    {to: []message.Destination{fine, gone, fine}, transacted: true, sent: []int{0, 2}, dropped: []int{1}},
		"what is confirmed is not sent again":     {to: []message.Destination{fine, gone, fine}, sent: []int{0, 2}, dropped: []int{1}},
		"another refusal fails all, by its index": {to: []message.Destination{gone, fine, full}, transacted: true, refused: []int{2}},
		"a lasting queue is never given up on":    {to: []message.Destination{missing}, refused: []int{0}},
		"nor is a send that may not be dropped":   {to: []message.Destination{gone}, keep: true, refused: []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			work := transport.Work{Transacted: test.transacted}
			for i, to := range test.to {
				work.Sends = append(work.Sends, &message.Message{To: to, GroupSeq: uint32(i)})
			}
			var sent, refused []int
			dropped, result := DroppingNotFound(work, func(int) bool { return !test.keep }, func(w transport.Work) transport.Result {
				var refusals transport.Refusals
				var accepted []int
				for i, m := range w.Sends {
					if m.To == fine {
						accepted = append(accepted, int(m.GroupSeq))
					} else {
						refusals = append(refusals, transport.Refusal{Index: i, Destination: m.To, NotFound: m.To != full})
					}
				}
				if refusals == nil || !w.Transacted {
					sent = append(sent, accepted...)
				}
				if refusals == nil {
					return transport.CommittedResult()
				}
				return transport.RefusedResult(refusals)
			})
			for _, r := range result.Refusals {
				refused = append(refused, r.Index)
			}
			assert.Equal(t, [][]int{test.sent, test.dropped, test.refused}, [][]int{sent, dropped, refused})
		})
	}
}
