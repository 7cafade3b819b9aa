package dial

import (
	"context"
	"strings"
	"time"
	"unicode"
)

const (
	// A repeated failure to connect is reported reportAtOnce times, and from then on once in reportEvery.
	reportAtOnce = 3
	reportEvery  = time.Minute
)

// Reconnector is the loop in which every component connects. It remembers the failures of the current
// outage, so that its caller can keep them from flooding the log. It is not safe for concurrent use.
type Reconnector struct {
	reason   string
	repeats  int
	reported time.Time
}

// OnFailure is told of each attempt that failed, and says whether to make another. news is false for a
// failure that repeats those which were reported a short while ago.
type OnFailure func(err error, news bool) (retry bool)

// ReturnNews is the OnFailure for a Connect that Benthos calls. Benthos logs each error that it is
// returned, and then calls again.
func ReturnNews(_ error, news bool) (retry bool) { return !news }

// Connect calls attempt until it succeeds, ctx ends or failed declines to retry, and returns the last
// attempt's error. It never pauses: attempt must dial, and the Dialer backs off.
func (r *Reconnector) Connect(ctx context.Context, attempt func(context.Context) error, failed OnFailure) error {
	for {
		err := attempt(ctx)
		if err == nil || ctx.Err() != nil {
			*r = Reconnector{}
			return err
		}
		if !failed(err, r.isNews(err)) {
			return err
		}
	}
}

func (r *Reconnector) isNews(err error) bool {
	// Ports and ids differ between attempts that fail alike, so digits do not count.
	reason := strings.Join(strings.FieldsFunc(err.Error(), unicode.IsDigit), "")
	if reason != r.reason {
		r.reason, r.repeats = reason, 0
	}
	r.repeats++
	if r.repeats > reportAtOnce && time.Since(r.reported) < reportEvery {
		return false
	}
	r.reported = time.Now()
	return true
}
