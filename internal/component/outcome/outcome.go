// Package outcome records whether the inputs that have an end did all of their work. To Benthos every end of an input
// is a success, so the exit code has to come from here.
package outcome

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/drain"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// LogField marks the log line that says why a job is unfinished.
const LogField = "outcome"

var errStopped = errors.New("it was stopped before its end")

// jobs holds those of a service that have not succeeded.
type jobs struct {
	mu   sync.Mutex
	open []*Job
}

type jobsKey struct{}

func jobsOf(res *service.Resources) *jobs {
	all, _ := res.GetOrSetGeneric(jobsKey{}, new(jobs))
	return all.(*jobs)
}

// Job is the work of one input.
type Job struct {
	all  *jobs
	log  *service.Logger
	name string
	err  error // The lock of all guards it.
}

// Begin records a job, named like "draining queue://orders". It counts as unfinished until End is called, unless
// read_until surrounds the input, whose very purpose is to stop it early.
func Begin(res *service.Resources, name string) *Job {
	j := &Job{all: jobsOf(res), log: res.Logger(), name: name}
	path, found := host.PathOf(res)
	if !found {
		j.log.Error("This version of Benthos does not show whether read_until surrounds an input, so any early stop will count as " +
			"unfinished work: build with the version that benthos-jms names in its go.mod, or upgrade benthos-jms")
	}
	if !slices.Contains(path, "read_until") {
		_ = j.record(errStopped) // It is no failure yet, so nothing is logged.
	}
	return j
}

// End records that the job is done, or with a cause that it has ended undone, which it also logs.
func (j *Job) End(cause error) {
	if err := j.record(cause); err != nil {
		j.log.With(LogField, "unfinished").Error(err.Error())
	}
}

func (j *Job) record(cause error) error {
	j.all.mu.Lock()
	defer j.all.mu.Unlock()
	j.err, j.all.open = nil, slices.DeleteFunc(j.all.open, func(other *Job) bool { return other == j })
	if cause != nil {
		j.err, j.all.open = fmt.Errorf("did not finish %s: %w", j.name, cause), append(j.all.open, j)
	}
	return j.err
}

type stopKey struct{}

// StopWith says how to stop the service that res belongs to.
func StopWith(res *service.Resources, stop context.CancelFunc) { res.SetGeneric(stopKey{}, stop) }

// Abandon stops the service, if StopWith has said how. Benthos ends by itself only once its outputs have closed, which one that
// is still trying to connect never does.
func Abandon(res *service.Resources) {
	if stop, known := res.GetGeneric(stopKey{}); known {
		stop.(context.CancelFunc)()
	}
}

// Unfinished joins the errors of a service's jobs that have failed or not ended.
func Unfinished(res *service.Resources) error {
	all := jobsOf(res)
	all.mu.Lock()
	defer all.mu.Unlock()
	var errs []error
	for _, j := range all.open {
		errs = append(errs, j.err)
	}
	return errors.Join(errs...)
}

// OnlyUnconfirmed reports whether every job in an error of Unfinished may in fact be complete.
func OnlyUnconfirmed(err error) bool {
	joined, ok := err.(interface{ Unwrap() []error })
	return ok && !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !errors.Is(err, drain.ErrUnconfirmed) })
}
