package engine

import (
	"cmp"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// watchForStalls warns while the pipeline holds receiving up, and notices outputs that have lost their connection.
// It returns when the session is ending.
func (s *session) watchForStalls() {
	for due, connected := time.Now().Add(StallAfter), true; ; {
		select {
		case <-time.After(outputsPatience / 2):
		case <-s.stop:
			return
		case <-s.done:
			return
		case <-s.ctx.Done():
			return
		}
		connected = s.engine.lookAtOutputs(!connected)
		if !time.Now().Before(due) {
			due = time.Now().Add(s.reportStall())
		}
	}
}

// reportStall names the cause of a stall, if there is one, and says when to look again.
func (s *session) reportStall() time.Duration {
	config, status := &s.engine.config, s.Status()
	waited := time.Since(status.Progressed)
	crowded := status.Full && int64(status.Followers) >= status.Held.Messages/2 && status.Failing && config.Ledger.Ordering == epoch.ByKey
	// An outage has been reported already, and is its own explanation, unless its window may be full of bad messages.
	blocking := (status.Full || config.Ledger.Policy.Draining) && !status.Halted && (!status.Stalled || crowded || status.MassFailure && status.Full)
	if !blocking || status.Held.Messages == 0 || waited < StallAfter {
		return StallAfter / 2
	}

	cause := "The output may be blocked, or batch by a count that it cannot reach: give its batching a period, or raise " + config.WindowField
	switch {
	case crowded:
		cause = fmt.Sprintf("The window is full, so no other key can pass: %d of them have %s, and wait behind a message that keeps failing. "+
			"Mend that failure, or raise %s", status.Followers, s.engine.describeKey(status.BusiestKey), config.WindowField)
	case status.MassFailure:
		cause = "The window is full of messages that all fail, so none can show that the pipeline works. " + MassFailureAdvice
	case s.terms.Together && !status.Failing:
		cause = "The output may be blocked, or wait to fill a batch from more than the one epoch that java allows: give its batching a period"
	case status.Failing && config.Ledger.MaxAttempts == 0:
		cause = "Messages that keep failing are retried for ever, and keep their place in the window: set redelivery.dead_letter to move them aside"
	case status.Failing:
		cause = "Messages keep failing, and have yet to move to redelivery.dead_letter: check max_attempts and backoff, and that dead letters are accepted there"
	case status.Stuck > 0 && status.SetAside.Messages > 0:
		cause = "To keep their order, they wait behind a message that was set aside: remove that one, or raise max_message_bytes"
	}
	config.Log.Warnf("Receiving waits for the pipeline, which has held %d messages for %v. %s", status.Held.Messages, waited.Round(time.Second), cause)
	return RepeatEvery
}

// describeKey names an ordering key. One that may have come from a payload is named only by its message.
func (e *Engine) describeKey(key string) string {
	if e.config.KeyName != "" && e.config.OrderingKey == nil {
		if key == noKey {
			return "the lack of a " + e.config.KeyName
		}
		return fmt.Sprintf("the %s %.100q", e.config.KeyName, key)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return "the key of " + cmp.Or(e.busiestHead, "one message")
}
