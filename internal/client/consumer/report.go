package consumer

import (
	"cmp"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
)

// Nothing here logs the error of a pipeline, since that may quote the payload.

const (
	// stallAfter is how long without progress is worth a warning.
	stallAfter = 10 * time.Second
	// repeatEvery is how often a warning about a lasting condition is repeated.
	repeatEvery = time.Minute
)

// reportFate logs and counts what follows an attempt's answer. The caller holds the lock.
func (c *Consumer) reportFate(a *ledgerAttempt, fate epoch.Fate) {
	log, e := c.config.Log, a.Epoch
	switch fate {
	case epoch.Overflowed:
		if c.overflowWarning.due() {
			log.Warnf("The joined sends of %s outgrew the window, so it runs again in pieces: "+
				"raise max_in_flight_bytes, or make the epochs smaller", describe(e))
		}
		return
	case epoch.Parked:
		log.Debugf("Holding %s whole, since its failure looks like an outage", describe(e))
	case epoch.Split:
		log.Debugf("Taking %s apart, to find what fails", describe(e))
	case epoch.Retried:
		if e.Failures() == c.config.WarnAfter && c.config.DeadLetter == nil {
			log.Warnf("Retrying %s for ever, as it has failed %d times and redelivery.dead_letter is not set", describe(e), e.Failures())
		} else {
			log.Debugf("Retrying %s after failure %d", describe(e), e.Failures())
		}
	default:
		return
	}
	c.config.Metrics.Retry()
}

// reportRerun logs and counts an attempt that repeats one which did not fail. The caller holds the lock.
func (c *Consumer) reportRerun(a *ledgerAttempt) {
	c.config.Metrics.Rerun()
	logf := c.config.Log.Debugf
	cause := "joined sends that may have held its data were discarded"
	if c.sink != nil {
		cause = "its joined writes were discarded, as they are when part of an epoch has been written before"
	}
	if c.rerunWarning.due() {
		logf = c.config.Log.Warnf
	}
	logf("Running %s again although it did not fail, since %s; jms_reruns counts each such run", describe(a.Epoch), cause)
}

// reportOutage logs the beginning and the end of an outage. The caller holds the lock.
func (c *Consumer) reportOutage() {
	ongoing := c.inOutage()
	if ongoing == c.outageReported {
		return
	}
	c.outageReported = ongoing
	if c.sinkFailure != nil {
		c.sinkWarning.last = time.Now()
	}
	switch news, began := c.config.Group.outage(ongoing, c.config.Metrics); {
	case !news:
	case !ongoing:
		c.config.Log.Infof("Outage ended after %v", time.Since(began).Round(time.Millisecond))
	case c.sinkFailure != nil:
		c.config.Log.Errorf("Outage began: the joined output cannot commit, and messages wait without using up their attempts: %v", c.sinkFailure)
	default:
		c.config.Log.Warnf("Outage began: the pipeline fails with outage errors, and nothing succeeds. " +
			"Messages wait without using up their attempts, while one retry at a time probes")
	}
}

func (c *Consumer) inOutage() bool { return c.ledger.InOutage() || c.sinkFailure != nil }

// reportSink records why the sink keeps failing, or with nil that it has answered.
func (c *Consumer) reportSink(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sinkFailure = cause
	c.reportOutage()
	if cause != nil && c.sinkWarning.due() { // The cause may have changed since the outage began.
		c.config.Log.Errorf("The joined output still cannot commit: %v", cause)
	}
}

func (c *Consumer) reportRefusal(e *epoch.Epoch[Delivery], refusal error) {
	c.config.Log.Errorf("Cannot commit %s, which stays on the broker: %v", describe(e), refusal)
}

func (c *Consumer) reportDeadLetter(d *deadLetter) {
	c.config.Metrics.DeadLetter()
	if d.Rule == epoch.Unreadable {
		c.config.Log.Warnf("Moved %s to dead_letter without running it, since it is %s: %v", describe(d.Epoch), d.Rule, d.Cause)
		return
	}
	if d.Rule == epoch.MaxDeliveries {
		c.config.Log.Warnf("Moved %s to dead_letter without running it, under %s: the broker has delivered it %d times",
			describe(d.Epoch), d.Rule, d.Epoch.Items[0].Redeliveries+1)
		return
	}
	c.config.Log.Warnf("Moved %s to dead_letter after %d attempts, under %s", describe(d.Epoch), d.Epoch.Failures(), d.Rule)
}

// watchForStalls warns while the pipeline holds receiving up. It returns when the connection is ending.
func (c *Consumer) watchForStalls(conn *connection) {
	for wait := stallAfter; ; wait = c.reportStall() {
		select {
		case <-time.After(wait):
		case <-conn.stop:
			return
		case <-conn.Done():
			return
		case <-conn.ctx.Done():
			return
		}
	}
}

// reportStall names the cause of a stall, if there is one, and says when to look again.
func (c *Consumer) reportStall() time.Duration {
	c.mu.Lock()
	held, stuck, waited := c.ledger.Held().Messages, c.ledger.Stuck(), c.ledger.Waited(time.Now())
	// An outage has been reported already, and is its own explanation.
	blocking := (c.ledger.Full() || c.config.Drain) && !c.inOutage() && !c.ledger.Halted()
	failing, setAside, together := c.ledger.Failing(), c.conn.setAside, c.conn.puller != nil
	c.mu.Unlock()
	if !blocking || waited < stallAfter {
		return stallAfter / 2
	}

	cause := "The output may be blocked, or batch by a count that it cannot reach: give its batching a period, or raise max_in_flight_messages"
	switch {
	case together && !failing:
		cause = "The output may be blocked, or wait to fill a batch from more than the one epoch that java allows: give its batching a period"
	case failing && c.config.DeadLetter == nil:
		cause = "Messages that keep failing are retried for ever, and keep their place in the window: set redelivery.dead_letter to move them aside"
	case failing:
		cause = "Messages keep failing, and have yet to move to redelivery.dead_letter: check max_attempts and backoff, and that the broker takes dead letters"
	case stuck > 0 && setAside > 0:
		cause = "To keep their order, they wait behind a message that was set aside: remove that one, or raise max_message_bytes"
	}
	c.config.Log.Warnf("Receiving waits for the pipeline, which has held %d messages for %v. %s", held, waited.Round(time.Second), cause)
	return repeatEvery
}

// throttle lets a warning through once in repeatEvery.
type throttle struct{ last time.Time }

func (t *throttle) due() bool {
	if time.Since(t.last) < repeatEvery {
		return false
	}
	t.last = time.Now()
	return true
}

// describe names a single message by its id, or by its jms_key if the sender gave it none.
func describe(e *epoch.Epoch[Delivery]) string {
	if len(e.Items) == 1 {
		d := e.Items[0].Delivery
		return fmt.Sprintf("message %q", cmp.Or(d.Message.ID.MessageID(), "jms_key "+d.Key.String()))
	}
	return fmt.Sprintf("epoch %d (%d messages)", e.Number, len(e.Items))
}
