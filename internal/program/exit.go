package program

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
)

// The exit codes of a failure. Go keeps 2 for a panic.
const (
	exitFailed      = 1
	exitUnconfirmed = 3
)

func exitCode(err error) int {
	if outcome.OnlyUnconfirmed(err) {
		return exitUnconfirmed
	}
	return exitFailed
}

// jobs lets the drains, browses and restores of a run decide its exit code, which Benthos makes 0 however they end.
type jobs struct {
	resources *service.Resources
}

// install lets a job stop the service, except in streams mode and under --watcher, which outlive their inputs.
func (j *jobs) install(conf *service.ParsedConfig, watching bool, stop context.CancelFunc) {
	j.resources = conf.Resources()
	if conf.Contains("input") && !watching {
		outcome.StopWith(j.resources, stop)
	}
}

func (j *jobs) unfinished() error {
	if j.resources == nil {
		return nil
	}
	return outcome.Unfinished(j.resources)
}
