package kafka

// The metadata that kafka_input gives a message, under the names that Redpanda Connect uses.
const (
	metaKey             = "kafka_key"
	metaTopic           = "kafka_topic"
	metaPartition       = "kafka_partition"
	metaOffset          = "kafka_offset"
	metaTimestampUnix   = "kafka_timestamp_unix"
	metaTimestampMillis = "kafka_timestamp_ms"
	metaTombstone       = "kafka_tombstone_message"
)
