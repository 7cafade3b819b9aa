package token

import (
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const repairAdvice = "run `benthos-jms jms init --repair` on this config"

// fault is a state queue that cannot serve until somebody acts. Its advice is for the user of a pipeline.
type fault struct {
	cause  error
	advice string
}

func faultf(advice, format string, args ...any) error {
	return fault{fmt.Errorf(format, args...), advice}
}

func (f fault) Error() string { return f.cause.Error() + " " + f.advice }
func (f fault) Unwrap() error { return f.cause }

// advise gives a fault the config's own advice, if that has any.
func (c *Config) advise(err error) error {
	if f, ok := errors.AsType[fault](err); ok && c.Advice != "" {
		return fault{f.cause, c.Advice}
	}
	return err
}

func errNoToken(queue message.Destination) error {
	return faultf(repairAdvice+" with --force, after which the messages of the last commits can repeat",
		"the token has not come from the state queue %q within %v. If a frozen replica holds it, end that process, or wait for the "+
			"broker to drop its connection, which takes about a minute. A replica also holds it while a full queue holds back its sends, "+
			"and its log then says so. If it is in the broker's dead-letter or expiry queue, move it back. "+
			"If it is gone,", queue.Name, patience)
}

func errNotPassed(queue message.Destination, cause error) error {
	return fmt.Errorf("cannot pass the token on in the state queue %q: %w", queue.Name, cause)
}

func errForked(queue message.Destination) error {
	return faultf(repairAdvice, "the state queue %q has had two tokens, or an earlier one has come back, as after a restore of the broker. "+
		"Messages of that moment may have been sent twice, and no more are sent until you", queue.Name)
}

func errExpires(queue message.Destination) error {
	return faultf(repairAdvice, "the broker gives the messages of the state queue %q an expiry, so the token would be lost while the pipeline is stopped: "+
		"exempt that queue from the policy, and then", queue.Name)
}

func errOwned(queue message.Destination, owner Owner) error {
	return faultf("give this output a state_queue of its own. If it is that output, with a new destination or label, "+
		"run `benthos-jms jms init --adopt` on this config", "the state queue %q belongs to %s:", queue.Name, owner)
}

func errFull(queue message.Destination) error {
	return fmt.Errorf("the token of the state queue %q is full of messages that their source has yet to settle, and makes room within %v: "+
		"if this happens again, lower the input's window", queue.Name, register.CrowdedRetention)
}

func errUnreadable(queue message.Destination, r role, cause error) error {
	if errors.Is(cause, register.ErrMalformed) {
		return faultf("give state_queue a new queue",
			"the %s of the state queue %q cannot be read, since %w: connect over the protocol with which it was set up, or", r, queue.Name, cause)
	}
	return fmt.Errorf("the %s of the state queue %q cannot be read, since %w", r, queue.Name, cause)
}
