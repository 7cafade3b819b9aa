package subscription

import (
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// CheckKeeps refuses a destination for messages that have no other copy, unless it keeps them while nobody reads it. A
// broker confirms a send to a topic with no subscription, and a subscription that exists now may be gone by then.
func CheckKeeps(to message.Destination) error {
	// In Classic's list of names, each may have a prefix of its own.
	if to.Kind == message.Queue && !strings.HasPrefix(to.Name, message.Topic.Prefix()) {
		return nil
	}
	return fmt.Errorf("%s is no lasting queue, so the broker may confirm the messages and drop them: name a queue", to)
}
