package engine

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// Nothing here logs the error of a pipeline, since that may quote the payload.

const (
	// StallAfter is how long without progress is worth a warning.
	StallAfter = 10 * time.Second
	// RepeatEvery is how often a warning about a lasting condition is repeated.
	RepeatEvery = time.Minute
	// A sink that refuses every message would otherwise log a line for each.
	refusalsAtOnce, refusalsPerSecond = 50, 2

	// MassFailureAdvice says what to do if the messages of a mass failure are truly bad.
	MassFailureAdvice = "If the messages themselves are bad, list their error in redelivery.permanent_errors, which moves them to redelivery.dead_letter"
)

// reportFate logs and counts what follows an epoch's failure. The caller holds the lock.
func (e *Engine) reportFate(failed *epoch.Epoch[*Delivery], fate epoch.Fate) {
	log := e.config.Log
	if key := failed.Items[0].Key; key != "" && len(failed.Items) == 1 && key == e.ledger.Status().BusiestKey {
		e.busiestHead = e.describe(failed)
	}
	switch fate {
	case epoch.Overflowed:
		e.overflowWarning.Do(func() {
			log.Warnf("The joined sends of %s outgrew the window, so it runs again in pieces: "+
				"raise max_in_flight_bytes, or make the epochs smaller", e.describe(failed))
		})
		return
	case epoch.Parked:
		log.Debugf("Holding %s, since its failure looks like an outage", e.describe(failed))
	case epoch.Split:
		log.Debugf("Taking %s apart, to find what fails", e.describe(failed))
	case epoch.Retried:
		if failed.Failures() == e.config.WarnAfter && e.config.Ledger.MaxAttempts == 0 {
			log.Warnf("Retrying %s for ever, as it has failed %d times and redelivery.dead_letter is not set", e.describe(failed), failed.Failures())
		} else {
			log.Debugf("Retrying %s after failure %d", e.describe(failed), failed.Failures())
		}
	default:
		return
	}
	e.config.Metrics.Retry()
}

// reportRefused logs and counts the attempts that a write or a commit has failed. The caller holds the lock.
func (e *Engine) reportRefused(failures map[*ledgerAttempt]failure.Error, fates map[*ledgerAttempt]epoch.Fate) {
	for a, fate := range fates {
		e.lastFailure = failures[a].Error()
		// An outage has its own two lines, so its probes add none.
		if a.Reason != epoch.Probe {
			e.reportRefusal(a.Epoch, failures[a])
		}
		e.reportFate(a.Epoch, fate)
	}
}

// reportRerun logs and counts an attempt that repeats one which did not fail. The caller holds the lock.
func (e *Engine) reportRerun(a *ledgerAttempt) {
	e.config.Metrics.Rerun()
	logf := e.config.Log.Debugf
	cause := "joined sends that may have held its data were discarded"
	if len(e.session.sinks) > 0 {
		cause = "its joined writes were discarded, as they are when part of an epoch has been written before"
	}
	e.rerunWarning.Do(func() { logf = e.config.Log.Warnf })
	logf("Running %s again although it did not fail, since %s; %s_reruns counts each such run", e.describe(a.Epoch), cause, e.config.Prefix)
}

// reportOutage logs the beginning and the end of an outage. The caller holds the lock.
func (e *Engine) reportOutage() {
	ongoing := e.inOutage()
	if ongoing == e.outageReported {
		return
	}
	e.outageReported = ongoing
	if e.sinkFailure != nil {
		e.sinkWarning = rate.Sometimes{Interval: RepeatEvery}
		e.sinkWarning.Do(func() {}) // The line that follows says as much.
	}
	cause := e.outageCause()
	switch news, began := e.config.Group.outage(ongoing, e.config.Metrics); {
	case !news:
	case !ongoing:
		e.config.Log.Infof("Outage ended after %v", time.Since(began).Round(time.Millisecond))
	case e.sinkFailure != nil:
		e.config.Log.Errorf("Outage began: the joined output cannot commit, and messages wait without using up their attempts: %v", e.sinkFailure)
	case e.outputFailure != nil:
		e.config.Log.Warnf("Outage began: nothing is received until the outputs have connected: %v", e.outputFailure)
	case e.ledger.Status().MassFailure:
		e.config.Log.Errorf("Outage began: message after message fails and none succeeds, so the cause is not taken to be in them. "+
			"They wait without using up their attempts, while one retry at a time probes. %s. The cause: %s", MassFailureAdvice, cause)
	default:
		e.config.Log.Warnf("Outage began: the pipeline fails with outage errors, and nothing succeeds. "+
			"Messages wait without using up their attempts, while one retry at a time probes. The cause: %s", cause)
	}
}

func (e *Engine) inOutage() bool {
	return e.sinkFailure != nil || e.outputFailure != nil || e.ledger.Status().Outage
}

// outageCause gives what may be logged of the latest failure. The caller holds the lock.
func (e *Engine) outageCause() string {
	if err := cmp.Or(e.sinkFailure, e.outputFailure); err != nil {
		return err.Error()
	}
	return cmp.Or(e.lastFailure, "see the errors that the pipeline's own components have logged")
}

// reportSink records why the sink keeps failing, or with nil that it has answered.
func (e *Engine) reportSink(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sinkFailure = cause
	e.reportOutage()
	if cause != nil { // The cause may have changed since the outage began.
		e.sinkWarning.Do(func() { e.config.Log.Errorf("The joined output still cannot commit: %v", cause) })
	}
}

func (e *Engine) reportRefusal(refused *epoch.Epoch[*Delivery], refusal error) {
	if e.refusalLines.Allow() {
		e.config.Log.Errorf("Cannot commit %s, which stays %s: %v", e.describe(refused), e.config.Home, refusal)
	}
}

func (e *Engine) reportDeadLetter(d *deadLetter) {
	e.config.Metrics.DeadLetter()
	if d.Rule == epoch.Unreadable {
		e.config.Log.Warnf("Moved %s to dead_letter without running it, since it is %s: %v", e.describe(d.Epoch), d.Rule, d.Cause)
		return
	}
	if d.Rule == epoch.MaxDeliveries {
		e.config.Log.Warnf("Moved %s to dead_letter without running it, under %s: the broker has delivered it %d times",
			e.describe(d.Epoch), d.Rule, d.Epoch.Items[0].Redeliveries+1)
		return
	}
	e.config.Log.Warnf("Moved %s to dead_letter after %d attempts, under %s", e.describe(d.Epoch), d.Epoch.Failures(), d.Rule)
}

// describe names a single message by its id, or by its key if the sender gave it none.
func (e *Engine) describe(described *epoch.Epoch[*Delivery]) string {
	if len(described.Items) == 1 {
		d := described.Items[0].Delivery
		return fmt.Sprintf("message %q", cmp.Or(d.Message.Name(), e.config.Prefix+"_key "+d.Key.String()))
	}
	return fmt.Sprintf("epoch %d (%d messages)", described.Number, len(described.Items))
}
