package kafka

import (
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldTopics          = "topics"
	fieldGroup           = "consumer_group"
	fieldStartOffset     = "start_offset"
	fieldIsolation       = "transaction_isolation_level"
	fieldCheckpointLimit = "checkpoint_limit"
	fieldCommitPeriod    = "commit_period"
	fieldInstanceID      = "instance_id"
	fieldSessionTimeout  = "session_timeout"
	fieldBatchCount      = "batching.count"
	fieldMode            = "mode"

	modeStream = "stream"
	modeDrain  = "drain"
)

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads Kafka topics as a member of a consumer group, at least once.").
		Description("An offset is committed only once its record, and every record before it in the partition, has been delivered or dead-lettered. "+
			"A record that fails is retried from memory, as `redelivery` says.\n\n"+
			"Each message has a `jms_message_id` that is the same whenever its record is read. [Kafka](../kafka.md#metadata) lists the rest of its metadata.").
		Fields(
			seedsField(),
			service.NewStringListField(fieldTopics).
				Description("The topics to read. An item may list several, with commas between them.").Example([]string{"orders"}),
			service.NewStringField(fieldGroup).
				Description("The group that keeps the offsets. Its members share the partitions.").Example("orders-to-jms"),
			service.NewStringAnnotatedEnumField(fieldMode, map[string]string{
				modeStream: "Read until stopped.",
				modeDrain:  "End once the group has committed every record of the topics. If records are left, benthos-jms exits non-zero.",
			}).Description("When to stop.").Default(modeStream),
			service.NewStringEnumField(fieldStartOffset, "earliest", "latest").
				Description("Where to start in a partition for which the group has committed no offset.").Default("earliest"),
			service.NewStringAnnotatedEnumField(fieldIsolation, map[string]string{
				"read_committed":   "Skip the records of aborted transactions, and wait for open ones.",
				"read_uncommitted": "Read every record.",
			}).Description("Which records of transactions to read.").Default("read_committed").Advanced(),
			service.NewIntField(fieldCheckpointLimit).
				Description("How many records may be read and not yet committed, over all partitions. No more than these can repeat after a crash.").
				Example(1024).Default(4096).Advanced(),
			feed.WindowBytesField("How many bytes of records, once decompressed, may be in the pipeline or wait for a retry. Up to half as much again is read ahead."),
			service.NewDurationField(fieldCommitPeriod).
				Description("The longest wait between commits of offsets. They come sooner as `checkpoint_limit` draws near.").
				Example("1s").Default("5s").Advanced(),
			service.NewStringField(fieldInstanceID).
				Description("A name that this member keeps over restarts, and that no other has. It then gets its partitions back at once.").
				Example("${HOSTNAME}").Default("").Advanced(),
			service.NewDurationField(fieldSessionTimeout).
				Description("How long the group waits for a silent member before it gives its partitions to others.").
				Example("10s").Default("45s").Advanced(),
			service.NewObjectField(fields.Batching,
				service.NewIntField("count").Description("The most records in a batch. A batch never waits to fill, and holds about a second of work at most.").Example(1).Default(500),
			).Description("How records are gathered into batches."),
			feed.RedeliveryField("The topic to move a record to after `max_attempts`. It must exist. "+
				"Without one, the record is retried for ever, and no later offset of its partition is committed.", "orders.dead"),
		).
		Fields(feed.OrderingFields("the record's key")...).
		Fields(clusterFields("How long a request, such as a commit of offsets, may take.")...).
		Example("Into a queue", "Each record becomes one message, through crashes and rebalances. Run `benthos-jms jms init` on this config once.", `
input:
  kafka_input:
    seed_brokers: [ localhost:9092 ]
    topics: [ orders ]
    consumer_group: orders-to-jms
output:
  jms_output:
    urls: [ amqp://localhost:5672 ]
    destination: orders
    transactions: join
    state_queue: orders.state
`)
}

// rewound is what a joined output's claims on a record mean, where the group has not simply resumed.
var rewound = engine.RepeatWords{
	Why:    "the joined output has had this record before, so the group seems to have been rewound, and its records are being dropped",
	Advice: "To have them written again, read with a new consumer_group, whose offsets you can set beforehand",
}

// inputSettings is a validated config.
type inputSettings struct {
	kafka.ReaderConfig
	engine   engine.Config
	ordering feed.Ordering
	drains   bool
}

// readInput holds every rule of the input's config. It starts nothing, since lint calls it too.
func readInput(r *fields.Reader) inputSettings {
	const maxRecords = 1_000_000
	c := kafka.ReaderConfig{
		Cluster: readCluster(r), Topics: readList(r, fieldTopics), Group: r.Text(fieldGroup), InstanceID: r.Text(fieldInstanceID),
		FromLatest:      r.Choice(fieldStartOffset, "earliest", "latest") == "latest",
		ReadUncommitted: r.Choice(fieldIsolation, "read_committed", "read_uncommitted") == "read_uncommitted",
		SessionTimeout:  r.Duration(fieldSessionTimeout, time.Second), CommitPeriod: r.Duration(fieldCommitPeriod, 10*time.Millisecond),
		Limit: r.Number(fieldCheckpointLimit, 1, maxRecords), WindowBytes: r.Size(feed.FieldMaxInFlightBytes),
	}
	r.AtStart().Require(c.Group != "", fieldGroup, "must not be empty")
	r.AtStart().Require(len(c.Topics) > 0, fieldTopics, "must name at least one topic")
	for _, topic := range c.Topics {
		r.AtStart().Check(fieldTopics, kafka.CheckTopic(topic))
	}
	policy := feed.Paced(r.Number(fieldBatchCount, 1, maxRecords), message.Amount{Messages: int64(c.Limit), Bytes: c.WindowBytes})
	s := inputSettings{
		ReaderConfig: c, ordering: feed.ReadOrdering(r), drains: r.Choice(fieldMode, modeStream, modeDrain) == modeDrain,
		engine: engine.Config{
			Prefix: "kafka", Home: "in its topic", WindowField: fieldCheckpointLimit, Origin: c.Origin(), Repeats: rewound,
			Ledger: epoch.Config{Policy: policy, PaceWindow: true},
		},
	}
	if s.DeadLetter = feed.ReadRedelivery(r, &s.engine); s.DeadLetter != "" {
		r.AtStart().Check(feed.FieldDeadLetter, kafka.CheckTopic(s.DeadLetter))
		r.AtStart().Require(!slices.Contains(c.Topics, s.DeadLetter), feed.FieldDeadLetter, "must not be one of topics, or its records would be read again")
	}
	return s
}
