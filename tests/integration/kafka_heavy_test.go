//go:build heavy

package integration

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestKafkaDrainWaitsForTheOtherMembersPartitions(t *testing.T) {
	t.Parallel()
	const n, fields = 20, ", session_timeout: 6s, commit_period: 100ms"
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 2)
	produceNumbered(t, k, topic, n)
	stuck := harness.Run(t, kafkaInput(k, topic, fields)+"output: { reject: no }")
	admin := kadm.NewClient(kafkaClient(t, k))
	harness.Eventually(t, "the first member to join", func() bool {
		groups, err := admin.DescribeGroups(patient(t), topic)
		return err == nil && groups[topic].State == "Stable"
	})

	config := kafkaInput(k, topic, fields+kafkaDrain) + printingNumbers
	first := harness.Run(t, config)
	assert.Equal(t, 1, first.Wait())
	assert.Contains(t, first.Logs(), "another member of the group may hold")
	assert.Len(t, printedNumbers(first), n/2)

	stuck.Kill()
	second := harness.Run(t, config)
	require.Zero(t, second.Wait(), "it outlasts the session of a member that has crashed")
	assert.ElementsMatch(t, harness.Numbers(n), printedNumbers(first, second))
}

func TestKafkaDrainEndsThoughCompactionTookTheLastRecord(t *testing.T) {
	t.Parallel()
	k, topic := harness.SharedKafka(t), harness.Name(t)
	createTopic(t, k, topic, 1, "cleanup.policy", "compact", "delete.retention.ms", "0", "max.compaction.lag.ms", "100", "min.cleanable.dirty.ratio", "0")
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), &kgo.Record{Topic: topic, Key: []byte("a"), Value: []byte("0")}).FirstErr())
	require.NoError(t, kafkaClient(t, k).ProduceSync(patient(t), &kgo.Record{Topic: topic, Key: []byte("b")}).FirstErr())
	require.True(t, harness.Poll(8*time.Minute, func() bool {
		client, err := kgo.NewClient(kgo.SeedBrokers(k.Addr()), kgo.ConsumeTopics(topic))
		require.NoError(t, err)
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		records := 0
		for ctx.Err() == nil {
			records += client.PollFetches(ctx).NumRecords()
		}
		return records == 1
	}), "the tombstone is still there")

	p := harness.Run(t, kafkaInput(k, topic, kafkaDrain)+printingNumbers)
	require.Zero(t, p.Wait())
	assert.Equal(t, []int{0}, printedNumbers(p))
	assert.EqualValues(t, 1, committedOffsets(t, k, topic)(), "the group's offset stays short of the end")
}
