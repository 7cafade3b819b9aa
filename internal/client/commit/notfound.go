package commit

import (
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// DroppingNotFound commits work, less the sends to temporary destinations that prove to have
// gone. Only those that mayDrop allows are left out, and they are returned once the rest is confirmed.
// All indexes, those of Refusals too, are in work.Sends. Work with acks must be transacted.
//
// Nothing is remembered for later commits: a Java client that fails over makes its temporary
// destinations again, under the same names.
func DroppingNotFound(
	work transport.Work, mayDrop func(index int) bool, commit func(transport.Work) transport.Result,
) (dropped []int, result transport.Result) {
	all := work.Sends
	indexes := make([]int, len(all)) // These are the places of work.Sends in all.
	for i := range indexes {
		indexes[i] = i
	}
	for {
		result = commit(work)
		if result.Outcome == transport.Committed {
			return dropped, result
		}
		gone, refused := map[message.Destination]bool{}, map[int]bool{}
		for i := range result.Refusals {
			r := &result.Refusals[i]
			r.Index = indexes[r.Index]
			refused[r.Index] = true
			if r.NotFound && r.Destination.Kind.Temporary() && mayDrop(r.Index) {
				gone[r.Destination] = true
			}
		}
		if len(gone) == 0 || result.Outcome != transport.Refused {
			return nil, result
		}

		tried := indexes
		work.Sends, indexes = nil, nil
		for _, i := range tried {
			switch {
			case !work.Transacted && !refused[i]: // it has been sent
			case gone[all[i].To] && mayDrop(i):
				dropped = append(dropped, i)
			default:
				work.Sends, indexes = append(work.Sends, all[i]), append(indexes, i)
			}
		}
		if len(work.Sends) == 0 && len(work.Acks) == 0 {
			return dropped, transport.CommittedResult()
		}
	}
}
