package token

import (
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const repairAdvice = "run `benthos-jms jms init --repair` on this config"

func errNoToken(queue message.Destination) error {
	return fmt.Errorf("the token has not come from the state queue %q within %v. If a frozen replica holds it, end that process, or wait for the "+
		"broker to drop its connection, which takes about a minute. If it is in the broker's dead-letter or expiry queue, move it back. "+
		"If it is gone, %s with --force, after which the messages of the last commits can repeat", queue.Name, patience, repairAdvice)
}

func errForked(queue message.Destination) error {
	return fmt.Errorf("the state queue %q has had two tokens, or an earlier one has come back, as after a restore of the broker. "+
		"Messages of that moment may have been sent twice, and no more are sent until you %s", queue.Name, repairAdvice)
}

func errExpires(queue message.Destination) error {
	return fmt.Errorf("the broker gives the messages of the state queue %q an expiry, so the token would be lost while the pipeline is stopped: "+
		"exempt that queue from the policy, and then %s", queue.Name, repairAdvice)
}

func errOwned(queue message.Destination, owner Owner) error {
	return fmt.Errorf("the state queue %q belongs to %s: give this output a state_queue of its own. "+
		"If it is that output, with a new destination or label, run `benthos-jms jms init --adopt` on this config", queue.Name, owner)
}

func errFull(queue message.Destination) error {
	return fmt.Errorf("the token of the state queue %q is full of messages that their source has yet to settle, and makes room within %v: "+
		"if this happens again, lower the input's window", queue.Name, register.CrowdedRetention)
}

func errUnreadable(queue message.Destination, r role, cause error) error {
	if errors.Is(cause, register.ErrMalformed) {
		cause = fmt.Errorf("%w: connect over the protocol that `jms init` used, or give state_queue a new queue", cause)
	}
	return fmt.Errorf("the %s of the state queue %q cannot be read, since %w", r, queue.Name, cause)
}
