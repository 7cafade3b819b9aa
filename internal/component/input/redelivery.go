package input

import (
	"cmp"
	"math"
	"regexp"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/consumer"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/subscription"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldMaxAttempts     = "redelivery.max_attempts"
	fieldDeadLetter      = "redelivery.dead_letter"
	fieldBlock           = "redelivery.block"
	fieldOutageErrors    = "redelivery.outage_errors"
	fieldPermanentErrors = "redelivery.permanent_errors"
	fieldMaxDeliveries   = "redelivery.max_deliveries"
	fieldInitialInterval = "redelivery.backoff.initial_interval"
	fieldMaxInterval     = "redelivery.backoff.max_interval"

	maxAttemptsLimit = 1_000_000
	// outageGrace is in units of the longest backoff, which makes it ten minutes at the default.
	outageGrace = 60
)

func redeliveryField() *service.ConfigField {
	return service.NewObjectField("redelivery",
		service.NewIntField("max_attempts").
			Description("How often a message may fail on its own before it moves to `dead_letter`.").
			Example(3).Default(5),
		service.NewStringField("dead_letter").
			Description("Where to move a message that keeps failing. With none, it is retried for ever, with a warning, while the rest flows. "+
				"With `java`, the rest cannot flow past it, so set this or `block`.").
			Example("orders.dead").Default(""),
		service.NewBoolField("block").
			Description("With `java` and no `dead_letter`, accept that a message which keeps failing, or cannot be read, holds up all others "+
				"until it passes or is removed. It has no effect otherwise.").
			Example(true).Default(false).Advanced(),
		service.NewStringListField("outage_errors").
			Description("Regular expressions for errors that mean an outage. Such a failure counts against a message only if others have "+
				"succeeded since its last one, and once it has failed so for 60 times `backoff.max_interval`. The default covers network errors, and HTTP 408, 429, 502, 503 and 504.").
			Example([]string{"database is starting up"}).Default(failure.DefaultOutagePatterns).Advanced(),
		service.NewStringListField("permanent_errors").
			Description("Regular expressions for errors that no retry can mend. A message that fails so on its own moves to `dead_letter` at once.").
			Example([]string{`response code \(4(00|22)\)`}).Default([]string{}),
		service.NewIntField("max_deliveries").
			Description("A message that the broker has delivered more often than this moves to `dead_letter` without being run, "+
				"since it may be what kills the process. Each connection moves one such message, and runs any others singly. With 0 the limit is 7, which is beneath the brokers' own.").
			Example(4).Default(0).Advanced(),
		service.NewObjectField("backoff",
			service.NewDurationField("initial_interval").
				Description("The wait before the first retry. It doubles with each failure.").
				Example("1s").Default("100ms"),
			service.NewDurationField("max_interval").
				Description("The longest wait between retries.").
				Example("1m").Default("10s"),
		).Description("How long to wait between retries.").Advanced(),
	).Description("What to do with messages that the pipeline rejects. They are retried from memory, so the broker counts no redelivery.")
}

func readRedelivery(r *fields.Reader, conn connection.Settings, request *subscription.Request, config *consumer.Config) {
	config.WarnAfter = r.Number(fieldMaxAttempts, 1, maxAttemptsLimit)
	config.Ledger.Backoff = doubling(r.Duration(fieldInitialInterval, time.Millisecond), r.Duration(fieldMaxInterval, time.Millisecond))
	config.Ledger.OutageGrace = outageGrace * r.Duration(fieldMaxInterval, time.Millisecond)
	config.Failures = failure.Classifier{Outage: readPatterns(r, fieldOutageErrors), Permanent: readPatterns(r, fieldPermanentErrors)}
	maxDeliveries := r.Number(fieldMaxDeliveries, 0, maxAttemptsLimit)
	if r.Text(fieldDeadLetter) == "" {
		const complaint = "needs redelivery.dead_letter, since no message is ever dropped"
		r.Require(len(config.Failures.Permanent) == 0, fieldPermanentErrors, complaint)
		r.Require(maxDeliveries == 0, fieldMaxDeliveries, complaint)
		r.Require(conn.Options.Java == nil || request.Browse || r.Flag(fieldBlock), fieldDeadLetter,
			"must be set with java, since a JMS session commits all that it has received or nothing, so one message that keeps failing "+
				"would hold up all others: name a queue to move such messages to, or set %s to true to accept that", fieldBlock)
		return
	}
	request.DeadLetter = conn.Destination(r, fieldDeadLetter)
	r.Require(request.DeadLetter != request.Destination, fieldDeadLetter, "must differ from destination")
	config.Ledger.MaxAttempts, config.Ledger.MaxDeliveries = config.WarnAfter, cmp.Or(maxDeliveries, epoch.AloneAtDelivery)
	config.DeadLetter = func(m *message.Message, origin message.Destination, rule epoch.Rule, attempts int, cause error) *message.Message {
		return deadLetter(m, origin, request.DeadLetter, rule, attempts, cause)
	}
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
