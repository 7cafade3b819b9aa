package queuestats

import (
	"context"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Shown adds up what a browser has been shown.
type Shown struct {
	message.Amount
	began time.Time
	// newest is the latest timestamp, which so many messages have. undated is set if any has none.
	newest, atNewest int64
	undated          bool
}

// Add notes one more message.
func (s *Shown) Add(d transport.Delivery) {
	if s.Messages == 0 {
		s.began = time.Now()
	}
	s.Messages++
	s.Bytes += d.Size
	switch sent := d.Message.Timestamp; {
	case sent <= 0:
		s.undated = true
	case sent > s.newest:
		s.newest, s.atNewest = sent, 1
	case sent == s.newest:
		s.atNewest++
	}
}

// CutShort says why a browse of a whole queue may have ended early, on a broker that browses by page. It is empty if
// nothing suggests so.
//
// The broker does not tell its limits. Beyond its usual ones, a second browse can reveal a limit on the count: it asks for
// what was sent no earlier than the newest message shown, and before the first browse began.
func CutShort(ctx context.Context, dial Dial, broker transport.Broker, queue message.Destination, shown Shown) string {
	const silently = "%s ends a browse without saying so at %s, and this one ended after %d messages"
	atCount := fmt.Sprintf(silently, broker.Provider.Title, "a policy's maxBrowsePageSize", shown.Messages)
	switch paging := broker.Paging; {
	case paging.MayFill(shown.Amount):
		return fmt.Sprintf(silently, broker.Provider.Title, paging.Limit, shown.Messages)
	case shown.Messages == paging.BrowseMessages:
		return atCount
	case shown.Messages == 0 || shown.undated:
		return ""
	}
	from, known := shown.newest, shown.atNewest
	if known == shown.Messages { // Those would use up the limit again.
		from, known = from+1, 0
	}
	tail := transport.Source{Destination: queue, Selector: fmt.Sprintf("JMSTimestamp BETWEEN %d AND %d", from, max(from, shown.began.UnixMilli()))}
	more := func(l listing) bool { return l.all.Messages > known }
	conn, err := dial(ctx)
	if err == nil {
		defer transport.CloseWithTimeout(ctx, conn, nil)
		var listed listing
		if listed, err = browse(ctx, conn, tail, nil, more); more(listed) {
			return atCount
		}
	}
	if err != nil {
		return fmt.Sprintf("%s may end a browse without saying so, and the check for that failed: %v", broker.Provider.Title, err)
	}
	return ""
}
