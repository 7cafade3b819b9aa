package engine

import "time"

// watchForStalls warns while the pipeline holds receiving up. It returns when the session is ending.
func (s *session) watchForStalls() {
	for wait := StallAfter; ; wait = s.reportStall() {
		select {
		case <-time.After(wait):
		case <-s.stop:
			return
		case <-s.done:
			return
		case <-s.ctx.Done():
			return
		}
	}
}

// reportStall names the cause of a stall, if there is one, and says when to look again.
func (s *session) reportStall() time.Duration {
	config, status := &s.engine.config, s.Status()
	waited := time.Since(status.Progressed)
	// An outage has been reported already, and is its own explanation.
	blocking := (status.Full || config.Ledger.Policy.Draining) && !status.Stalled && !status.Halted
	if !blocking || status.Held.Messages == 0 || waited < StallAfter {
		return StallAfter / 2
	}

	cause := "The output may be blocked, or batch by a count that it cannot reach: give its batching a period, or raise max_in_flight_messages"
	switch {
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
