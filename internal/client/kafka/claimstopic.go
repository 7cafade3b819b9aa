package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
)

// Claims says where a Sink keeps its claims, and for how long.
type Claims struct {
	// Topic also starts every transactional id.
	Topic string
	claims.Limits
}

// idPrefix starts every transactional id. Users grant rights by it.
func (c Claims) idPrefix() string { return c.Topic + "-" }

// maxClaimBytes has room for a million ids.
const maxClaimBytes = 16 << 20

// prepare creates the topic if there is none, and verifies it.
func (c Claims) prepare(ctx context.Context, cl *client, log Logger) error {
	cluster, err := cl.describe(ctx, false, c.Topic)
	missing := errors.Is(err, kerr.UnknownTopicOrPartition)
	if missing {
		err = c.create(ctx, cl, len(cluster.Brokers), log)
	}
	if err != nil {
		return err
	}
	return untilKnown(ctx, missing, func() error { return c.verify(ctx, cl) })
}

func (c Claims) create(ctx context.Context, cl *client, nodes int, log Logger) error {
	milliseconds := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	retention := milliseconds(c.Retention)
	denied, err := cl.createOwn(ctx, c.Topic, nodes, map[string]*string{"min.compaction.lag.ms": &retention},
		// The lag and the retention then run on the cluster's clock, whatever a replica's says.
		wish{timestampType, []string{"LogAppendTime"}},
		wish{"max.message.bytes", []string{strconv.Itoa(maxClaimBytes), strconv.Itoa(maxClaimBytes / 2)}},
		// Compaction spares the newest segment and recent tombstones, so these bound the topic's size.
		wish{"segment.ms", []string{retention, milliseconds(max(c.Retention, 4*time.Hour))}},
		wish{"segment.bytes", []string{strconv.Itoa(4 * maxClaimBytes)}},
		wish{"delete.retention.ms", []string{retention}},
		wish{"min.cleanable.dirty.ratio", []string{"0.1"}},
	)
	if err != nil {
		return fmt.Errorf("cannot create the topic for claims: %w", err)
	}
	if len(denied) > 0 {
		log.Infof("The cluster keeps its own %s for the topic %q", strings.Join(denied, ", "), c.Topic)
	}
	return nil
}

const timestampType = "message.timestamp.type"

// verifyClock refuses a topic in which the age of a business key would depend on the clocks of two replicas.
func (c Claims) verifyClock(ctx context.Context, cl *client) error {
	settings, err := cl.settingsOf(ctx, c.Topic)
	if err == nil && settings.value(timestampType) == "CreateTime" {
		err = fmt.Errorf("the topic %q cannot hold the claims of an identity, since one replica with a wrong clock would make all forget them: "+
			"set its %s to LogAppendTime", c.Topic, timestampType)
	}
	return err
}

// verify refuses a topic that could lose a claim, or give two replicas different orders.
func (c Claims) verify(ctx context.Context, cl *client) error {
	cluster, err := cl.describe(ctx, false, c.Topic)
	if err != nil {
		return err
	}
	settings, err := cl.settingsOf(ctx, c.Topic)
	if err != nil {
		return err
	}

	var faults []string
	need := func(ok bool, name, want string) {
		if !ok {
			faults = append(faults, fmt.Sprintf("%s is %q, and must be %s", name, settings.value(name), want))
		}
	}
	if partitions := len(cluster.Topics[0].Partitions); partitions != 1 {
		faults = append(faults, fmt.Sprintf("it has %d partitions, and must have 1", partitions))
	}
	lag, _ := strconv.ParseInt(settings.value("min.compaction.lag.ms"), 10, 64) // A cluster that has no such setting has no lag.
	need(settings.value("cleanup.policy") == "compact", "cleanup.policy", "compact")
	need(lag >= c.Retention.Milliseconds(), "min.compaction.lag.ms", fmt.Sprintf("at least claims.retention, %d", c.Retention.Milliseconds()))
	need(settings.value(uncleanElection) != "true", uncleanElection, "false")
	if len(faults) > 0 {
		return fmt.Errorf("the topic %q cannot hold claims safely: %s. Change it, or set claims.topic to a new name",
			c.Topic, strings.Join(faults, "; "))
	}
	return nil
}
