package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// settings are those of one topic, by name.
type settings map[string]kadm.Config

func (cl *client) settingsOf(ctx context.Context, topic string) (settings, error) {
	described, err := kadm.NewClient(cl.Client).DescribeTopicConfigs(ctx, topic)
	if refusal, ok := errors.AsType[*kadm.AuthError](err); ok {
		err = refusal.Err
	}
	s := settings{}
	for _, resource := range described {
		err = errors.Join(err, resource.Err)
		for _, setting := range resource.Configs {
			s[setting.Key] = setting
		}
	}
	return s, cl.explain(err, topic)
}

// value is empty for a setting that the cluster lacks.
func (s settings) value(name string) string {
	setting := s[name]
	return setting.MaybeValue()
}

// inherits reports whether a setting has that value, and has it from the cluster.
func (s settings) inherits(name, value string) bool {
	return s.value(name) == value && s[name].Source != kmsg.ConfigSourceDynamicTopicConfig
}

// defaults gives the settings that the topic would have if none had been made on it.
func (s settings) defaults() settings {
	defaults := settings{}
	for name, setting := range s {
		for _, fallback := range slices.Backward(setting.Synonyms) { // The one that wins is listed first.
			if fallback.Source != kmsg.ConfigSourceDynamicTopicConfig {
				setting.Value, setting.Source = fallback.Value, fallback.Source
			}
		}
		defaults[name] = setting
	}
	return defaults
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
	case err == nil && strings.Contains(settings.value("cleanup.policy"), "compact"):
		return fmt.Errorf("redelivery.dead_letter: the topic %q is compacted, so it would keep only the last letter of each key: "+
			"set its cleanup.policy to delete", c.DeadLetter)
	default:
		return err
	}
}
