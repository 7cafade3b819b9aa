package feed

import (
	"math"
	"regexp"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// FieldDeadLetter is the path of the field that names where to move a message.
const FieldDeadLetter = "redelivery.dead_letter"

// NeedsDeadLetter is the complaint about a field that would move a message, with nowhere to move it.
const NeedsDeadLetter = "needs redelivery.dead_letter, since no message is ever dropped"

const (
	fieldMaxAttempts     = "redelivery.max_attempts"
	fieldOutageErrors    = "redelivery.outage_errors"
	fieldPermanentErrors = "redelivery.permanent_errors"
	fieldInitialInterval = "redelivery.backoff.initial_interval"
	fieldMaxInterval     = "redelivery.backoff.max_interval"

	maxAttemptsLimit = 1_000_000
	// outageGrace is in units of the longest backoff, which makes it ten minutes at the default.
	outageGrace = 60
	// hearing is long enough for the messages behind the first that fails to arrive, and to fail too.
	hearing = time.Second
)

// RedeliveryField is the redelivery block. Each input describes its own dead_letter, and may add fields of its own.
func RedeliveryField(deadLetterDescription, deadLetterExample string, own ...*service.ConfigField) *service.ConfigField {
	return service.NewObjectField("redelivery", append([]*service.ConfigField{
		service.NewIntField("max_attempts").
			Description("How often a message may fail on its own before it moves to `dead_letter`. Once five messages have failed with no success between them, that is an outage, and none moves.").
			Example(3).Default(5),
		service.NewStringField("dead_letter").Description(deadLetterDescription).Example(deadLetterExample).Default(""),
		service.NewStringListField("outage_errors").
			Description("Regular expressions for errors that mean an outage. Such a failure counts against a message only if others have " +
				"succeeded since its last one, and once it has failed so for 60 times `backoff.max_interval`. The default covers network errors, and HTTP 408, 502 and 504. " +
				"Whatever this says, a refused connection, a failure of DNS or TLS, and HTTP 429 and 503 never count.").
			Example([]string{"database is starting up"}).Default(failure.DefaultOutagePatterns).Advanced(),
		service.NewStringListField("permanent_errors").
			Description("Regular expressions for errors that no retry can mend. A message that fails so on its own moves to `dead_letter` at once, even if every message does.").
			Example([]string{`response code \(4(00|22)\)`}).Default([]string{}),
		service.NewObjectField("backoff",
			service.NewDurationField("initial_interval").
				Description("The wait before the first retry. It doubles with each failure.").
				Example("1s").Default("100ms"),
			service.NewDurationField("max_interval").
				Description("The longest wait between retries.").
				Example("1m").Default("10s"),
		).Description("How long to wait between retries.").Advanced(),
	}, own...)...).Description("What to do with messages that the pipeline rejects. They are retried from memory, so their source counts no redelivery.")
}

// ReadRedelivery reads that block into a config, and returns the dead_letter, which may be empty.
func ReadRedelivery(r *fields.Reader, config *engine.Config) (deadLetter string) {
	config.WarnAfter = r.Number(fieldMaxAttempts, 1, maxAttemptsLimit)
	config.Ledger.Backoff = doubling(r.Duration(fieldInitialInterval, time.Millisecond), r.Duration(fieldMaxInterval, time.Millisecond))
	config.Ledger.OutageGrace = outageGrace * r.Duration(fieldMaxInterval, time.Millisecond)
	config.Ledger.Hearing = hearing
	config.Failures = failure.Classifier{Outage: readPatterns(r, fieldOutageErrors), Permanent: readPatterns(r, fieldPermanentErrors)}
	if deadLetter = r.Text(FieldDeadLetter); deadLetter != "" {
		config.Ledger.MaxAttempts = config.WarnAfter
	}
	r.Require(deadLetter != "" || len(config.Failures.Permanent) == 0, fieldPermanentErrors, NeedsDeadLetter)
	return deadLetter
}

func readPatterns(r *fields.Reader, field string) (patterns []*regexp.Regexp) {
	for _, text := range fields.Read(r, field, r.Conf.FieldStringList) {
		pattern, err := regexp.Compile(text)
		r.Check(field, err)
		r.Require(text != "", field, "an empty pattern would match every error")
		patterns = append(patterns, pattern)
	}
	return patterns
}

// doubling gives the wait after the nth failure. The ledger keeps only a count for each epoch, so it cannot
// use the stateful backoff that the dialer does.
func doubling(initial, maxWait time.Duration) func(n int) time.Duration {
	return func(n int) time.Duration {
		return time.Duration(min(math.Ldexp(float64(initial), n-1), float64(max(initial, maxWait))))
	}
}
