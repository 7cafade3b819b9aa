package kafka

import (
	"math"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldTopic           = "topic"
	fieldKey             = "key"
	fieldPartition       = "partition"
	fieldTimestamp       = "timestamp_ms"
	fieldExcludePrefixes = "metadata.exclude_prefixes"
	fieldCompression     = "compression"
	fieldMaxMessageBytes = "max_message_bytes"
	fieldCreateTopics    = "allow_auto_topic_creation"
	fieldMaxInFlight     = "max_in_flight"
	fieldClaimsTopic     = "claims.topic"
	fieldRetention       = "claims.retention"
	fieldUnreleased      = "claims.unreleased_retention"

	transactionsJoin = "join"

	// claimsPrefix comes first in the default name, so that no reader of `orders.*` gets the claims of orders.
	claimsPrefix = "jms-claims-"
	// recentIDs is claims.Limits.RecentIDs. At two ids a message, it is several seconds of acks at the highest rate.
	recentIDs = 400_000
)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

var codecNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Writes messages to Kafka: at least once, or exactly once from a `jms_input` with any number of replicas.").
		Description("A message's payload becomes the record's value. Its JMS headers, properties and other metadata become record headers, as text.\n\n"+
			"With `transactions: join`, readers must use `read_committed`. See [Kafka](../kafka.md).").
		Fields(
			seedsField(),
			service.NewInterpolatedStringField(fieldTopic).Description("The topic to write to.").
				Example("orders").Example(`orders.${! @region }`),
			service.NewInterpolatedStringField(fieldKey).
				Description("The record's key, which picks its partition as Java's producer would. If it gives nothing, or is one value that is missing, the record has none. "+
					"When this is unset, `kafka_key` is kept.").
				Example(`${! @jms_group_id }`).Default(""),
			service.NewInterpolatedStringField(fieldPartition).
				Description("The record's partition, from 0, in place of the one that its key would pick. A message fails if the topic has no such partition.").
				Example(`${! @kafka_partition }`).Optional().Advanced(),
			service.NewInterpolatedStringField(fieldTimestamp).
				Description("The record's timestamp in milliseconds since 1970, in place of the time of writing. The topic's retention counts from it. "+
					"A message fails if it is outside the topic's bounds, which from Kafka 4.0 end an hour ahead. A topic with `LogAppendTime` ignores it.").
				Example(`${! @kafka_timestamp_ms }`).Optional().Advanced(),
			service.NewStringAnnotatedEnumField(fields.Transactions, map[string]string{
				"auto":           "Have the cluster confirm each batch, with no transaction: at least once.",
				transactionsJoin: "Write in a Kafka transaction that claims each delivery of the `jms_input`, just before that commits: exactly once.",
			}).Description("Whether records commit with the epoch that they came from.").Default("auto"),
			service.NewObjectField("claims",
				service.NewStringField("topic").
					Description("The topic that holds the claims, which is created if need be. All replicas must use the same one. "+
						"It defaults to `"+claimsPrefix+"` followed by the `topic` that the pipeline first had, and must be set if that is interpolated.").
					Example("jms-claims-orders").Default(""),
				service.NewDurationField("retention").
					Description("How long a claim is kept after its messages have been acked. It is also how long the input's `identity` drops a repeat, which therefore needs it set.").
					Example("1h").Default("10m"),
				service.NewDurationField("unreleased_retention").
					Description("How long a claim is kept if a crash left it unknown whether its messages were acked. One that is redelivered later is written again.").
					Example("720h").Default("168h").Advanced(),
			).Description("Where `transactions: join` records which deliveries have been written."),
			service.NewObjectField("metadata",
				service.NewStringListField("exclude_prefixes").
					Description("Metadata whose key starts with one of these is left out. An empty prefix leaves out all.").
					Example([]string{"jms_"}).Default([]any{}),
			).Description("Which metadata becomes record headers."),
			service.NewStringEnumField(fieldCompression, codecNames...).Description("How records are compressed. Azure Event Hubs takes only `gzip`, so there any other means `none`.").Default("snappy"),
			service.NewStringField(fieldMaxMessageBytes).
				Description("The limit on a record, and on the records that travel together, before compression. Keep it within the topic's `max.message.bytes`.").
				Example("8MiB").Default("1MiB").Advanced(),
			service.NewBoolField(fieldCreateTopics).
				Description("Whether to ask the cluster to create a topic that does not exist.").Example(false).Default(true).Advanced(),
		).
		Fields(clusterFields("How long a write or a transaction may take. A replica that dies in a transaction holds up the topic's readers for about as long.")...).
		Fields(
			service.NewBatchPolicyField(fields.Batching).
				Description("How to gather messages into batches. Batches from a `jms_input` are large already. "+
					"Always set a period: a batch that waits for a count can wait for ever."),
			service.NewIntField(fieldMaxInFlight).
				Description("How many batches may be written at once. Only 1 keeps their order.").Example(8).Default(1),
		).
		Example("Exactly once", "Any number of replicas may run this.", `
input:
  jms_input:
    urls: [ amqp://localhost:5672 ]
    destination: orders
output:
  kafka_output:
    seed_brokers: [ localhost:9092 ]
    topic: orders
    transactions: join
`)
}

// outputSettings is a validated config.
type outputSettings struct {
	encoder
	target      string
	claims      *kafka.Claims // It is nil unless the output joins.
	namesClaims bool          // The config gives the topic of claims.
	maxInFlight int
}

// readOutput holds every rule of the output's config. It starts nothing, since lint calls it too.
func readOutput(r *fields.Reader) outputSettings {
	s := outputSettings{target: r.Text(fieldTopic), maxInFlight: r.Number(fieldMaxInFlight, 1, 1024)}
	maxBytes := r.Size(fieldMaxMessageBytes)
	r.Require(maxBytes >= 1<<10 && maxBytes <= kafka.MaxMessageBytes, fieldMaxMessageBytes, "must be from 1KiB to 99MiB")
	s.encoder = encoder{
		Producing: kafka.Producing{
			Cluster: readCluster(r), CreateTopics: r.Flag(fieldCreateTopics),
			Compression: codecs[r.Choice(fieldCompression, codecNames...)], MaxMessageBytes: int32(maxBytes),
		},
		topic:    r.Interpolated(fieldTopic),
		excluded: fields.Read(r, fieldExcludePrefixes, r.Conf.FieldStringList),
	}
	if r.Text(fieldKey) != "" {
		s.key = r.OptionalInterpolated(fieldKey)
	}
	s.partition = readNumber(r, fieldPartition, math.MaxInt32, "0")
	s.timestamp = readNumber(r, fieldTimestamp, kafka.MaxTimestamp, "timestamp_unix_milli()")
	if s.ByPartition = s.partition != nil; s.ByPartition && s.partition.static != nil {
		s.Partition = new(int32(*s.partition.static))
	}
	if s.topic != nil {
		if topic, static := s.topic.Static(); static {
			s.Topic = topic
			r.AtStart().Check(fieldTopic, kafka.CheckTopic(topic))
		}
	}
	if r.Choice(fields.Transactions, "auto", transactionsJoin) == transactionsJoin {
		s.claims = readClaims(r, s.Topic)
		s.claimsTopic, s.namesClaims = s.claims.Topic, r.Text(fieldClaimsTopic) != ""
	} else {
		r.Require(r.Text(fieldClaimsTopic) == "", fieldClaimsTopic, "has no use without transactions: join")
	}
	return s
}

func readClaims(r *fields.Reader, topic string) *kafka.Claims {
	c := &kafka.Claims{Topic: r.Text(fieldClaimsTopic)}
	c.RecentIDs, c.Retention = recentIDs, r.Duration(fieldRetention, time.Second)
	c.Unreleased = r.Duration(fieldUnreleased, time.Hour)
	if c.Topic == "" {
		r.Require(!strings.Contains(r.Text(fieldTopic), "${!"), fieldClaimsTopic, "must be set, since topic is interpolated")
		c.Topic = claimsPrefix + topic
	}
	r.AtStart().Check(fieldClaimsTopic, kafka.CheckTopic(c.Topic))
	r.AtStart().Require(c.Topic != topic, fieldClaimsTopic, "must differ from topic")

	processors := fields.Read(r, fields.Batching+".processors", r.Conf.FieldAnyList)
	r.Require(len(processors) == 0, fields.Batching, "cannot have processors with transactions: join, since they merge messages of different epochs: "+
		"move them to the input's batching.processors")
	return c
}
