package dial

import (
	"context"
	"strings"
	"time"
	"unicode"
)

const (
	// The same failure to connect is reported this many times, and from then on once in reportEvery.
	reportAtOnce = 3
	reportEvery  = time.Minute
)

// Reconnector keeps an outage from flooding the log, since Benthos logs every Connect that fails.
type Reconnector struct {
	reason   string
	repeats  int
	reported time.Time
}

// Connect tries until it succeeds or has a failure worth reporting. The dialer paces the attempts.
func (r *Reconnector) Connect(ctx context.Context, attempt func(context.Context) error) error {
	for {
		err := attempt(ctx)
		if err == nil || ctx.Err() != nil {
			*r = Reconnector{}
			return err
		}
		// Ports and ids differ between attempts that fail alike.
		if reason := strings.Join(strings.FieldsFunc(err.Error(), unicode.IsDigit), ""); reason != r.reason {
			r.reason, r.repeats = reason, 0
		}
		if r.repeats++; r.repeats <= reportAtOnce || time.Since(r.reported) >= reportEvery {
			r.reported = time.Now()
			return err
		}
	}
}
