package kafka

// A managed cluster refuses some of what Apache Kafka takes. This file keeps within such limits.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// wish is a setting of a topic that we can do without. Its values are in the order of our liking.
type wish struct {
	name   string
	values []string
}

// createTopic creates a topic of one partition, with every setting that it needs and as many wishes as the cluster allows.
// It gives the names of those that it had to leave out.
func (cl *client) createTopic(ctx context.Context, topic string, copies int, needs map[string]*string, wishes []wish) (denied []string, err error) {
	admin := kadm.NewClient(cl.Client)
	create := func(settings map[string]*string) error {
		response, err := admin.CreateTopic(ctx, 1, int16(copies), settings, topic)
		if isPolicy(err) {
			return fmt.Errorf("%s does not allow the topic %q as it is needed: create it as docs/kafka.md#the-claims says (%w: %s)",
				cl.cluster, topic, code(err), response.ErrMessage)
		} else if errors.Is(err, kerr.TopicAlreadyExists) {
			return nil
		}
		return cl.explain(err, topic)
	}
	settings := maps.Clone(needs)
	for _, w := range wishes {
		settings[w.name] = &w.values[0]
	}
	if err := create(settings); !isPolicy(err) {
		return nil, err
	}

	// Each cluster words its refusal in its own way, so the wishes are put to it one by one, in requests that create nothing.
	settings = maps.Clone(needs)
	for _, w := range wishes {
		for _, value := range w.values {
			settings[w.name] = &value
			responses, err := admin.ValidateCreateTopics(ctx, 1, int16(copies), settings, topic)
			if err == nil {
				err = responses.Error()
			}
			if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
				break
			} else if !isPolicy(err) {
				return nil, cl.explain(err, topic)
			}
			delete(settings, w.name)
		}
		if settings[w.name] == nil {
			denied = append(denied, w.name)
		}
	}
	return denied, create(settings)
}

func isPolicy(err error) bool {
	return isAny(err, kerr.PolicyViolation, kerr.InvalidConfig, kerr.InvalidRequest)
}

// eventHubsRequestBytes is the largest request that Azure Event Hubs takes. It hangs up on a larger one.
const eventHubsRequestBytes = 1_046_528

// isEventHubs goes by the host's name, since the service passes for Kafka in its answers.
func (c Cluster) isEventHubs() bool {
	return slices.ContainsFunc(c.Seeds, func(seed string) bool {
		seed = strings.ToLower(seed)
		return strings.Contains(seed, ".servicebus.windows.net:") || strings.Contains(seed, ".servicebus.usgovcloudapi.net:") ||
			strings.Contains(seed, ".servicebus.chinacloudapi.cn:")
	})
}

// requestBytes is the limit on a request, and so on a batch of records.
func (c Cluster) requestBytes() int32 {
	if c.isEventHubs() {
		return eventHubsRequestBytes
	}
	return maxRequestBytes
}

// codec gives the wanted compression, or none if the cluster would refuse that.
func (c Cluster) codec(wanted kgo.CompressionCodec) kgo.CompressionCodec {
	if c.isEventHubs() && wanted != kgo.GzipCompression() {
		return kgo.NoCompression()
	}
	return wanted
}
