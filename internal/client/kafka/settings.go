package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

func (cl *client) settingsOf(ctx context.Context, topic string) (map[string]string, error) {
	described, err := kadm.NewClient(cl.Client).DescribeTopicConfigs(ctx, topic)
	if refusal, ok := errors.AsType[*kadm.AuthError](err); ok {
		err = refusal.Err
	}
	settings := map[string]string{}
	for _, resource := range described {
		err = errors.Join(err, resource.Err)
		for _, setting := range resource.Configs {
			settings[setting.Key] = setting.MaybeValue()
		}
	}
	return settings, cl.explain(err, topic)
}

// checkDeadLetter refuses a topic that would discard letters, if the user has the right to see that.
func (c ReaderConfig) checkDeadLetter(ctx context.Context) error {
	cl, err := c.newClient()
	if err != nil {
		return err
	}
	defer cl.close()
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	switch settings, err := cl.settingsOf(ctx, c.DeadLetter); {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		return nil
	case err == nil && strings.Contains(settings["cleanup.policy"], "compact"):
		return fmt.Errorf("redelivery.dead_letter: the topic %q is compacted, so it would keep only the last letter of each key: "+
			"set its cleanup.policy to delete", c.DeadLetter)
	default:
		return err
	}
}
