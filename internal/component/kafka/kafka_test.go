package kafka

import (
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

func parseOutput(t *testing.T, yaml string) (outputSettings, error) {
	t.Helper()
	if !strings.Contains(yaml, fieldSeeds) {
		yaml += ", seed_brokers: [ 'localhost:1' ]"
	}
	conf, err := outputSpec().ParseYAML("{ "+yaml+" }", nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	return readOutput(r), r.Err
}

func TestNoMessageMayChooseTheTopicOfClaims(t *testing.T) {
	conf, err := outputSpec().ParseYAML(`{ seed_brokers: [ "localhost:9092" ], topic: "${! content() }", transactions: join, claims: { topic: claims } }`, nil)
	require.NoError(t, err)
	r := &fields.Reader{Conf: conf}
	s := readOutput(r)
	require.NoError(t, r.Err)

	_, err = s.encode(service.MessageBatch{service.NewMessage([]byte("orders"))})
	require.NoError(t, err)
	_, err = s.encode(service.MessageBatch{service.NewMessage([]byte("claims"))})
	assert.ErrorContains(t, err, "claims.topic")
}

func TestARecordKeepsItsKeyUnlessThatIsLeftOut(t *testing.T) {
	for _, key := range []string{"\x00\xc8", ""} {
		msg := service.NewMessage(nil)
		msg.MetaSetMut(metaKey, key)
		msg.MetaSetMut(metaEmptyKey, key == "")
		for yaml, want := range map[string][]byte{
			"topic: t": []byte(key),
			"topic: t, metadata: { exclude_prefixes: [ kafka_key ] }":                       nil,
			"topic: t, metadata: { exclude_prefixes: [ kafka_ ] }, key: '${! @kafka_key }'": []byte(key),
		} {
			s, err := parseOutput(t, yaml)
			require.NoError(t, err)
			records, err := s.encode(service.MessageBatch{msg})
			require.NoError(t, err)
			assert.Equal(t, want, records[0].Key, yaml)
		}
	}
}

func TestABadOutputIsRefusedWithItsFix(t *testing.T) {
	for yaml, want := range map[string]string{
		`topic: a b`:                                                                         "topic: is not a topic's name",
		`topic: "${! @a }", transactions: join`:                                              "claims.topic: must be set",
		`topic: a, transactions: join, claims: { topic: a }`:                                 "must differ from topic",
		`topic: a, transactions: join, claims: { retention: 0s }`:                            "claims.retention",
		`topic: a, transactions: join, batching: { count: 2, processors: [ { noop: {} } ] }`: "input's batching.processors",
		`topic: a, claims: { topic: b }`:                                                     "no use without transactions: join",
		`topic: a, max_message_bytes: 5GiB`:                                                  "must be from 1KiB",
		`topic: a, tls: { skip_cert_verify: true }`:                                          "set tls.enabled",
		`topic: a, sasl: [ { mechanism: PLAIN, password: s3cret } ]`:                         "needs a username",
		`topic: a, seed_brokers: [ "app:s3cret@localhost:1" ]`:                               "host:port",
		`topic: a, seed_brokers: [ "" ]`:                                                     "at least one",
	} {
		_, err := parseOutput(t, yaml)
		if assert.ErrorContains(t, err, want, yaml) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

func TestADeadLetterTopicMustNotBeRead(t *testing.T) {
	for deadLetter, want := range map[string]string{"b": "must not be one of topics", "queue://c": "is not a topic's name"} {
		conf, err := inputSpec().ParseYAML(`{ seed_brokers: [ "localhost:1" ], topics: [ "a,b" ], consumer_group: g, redelivery: { dead_letter: "`+deadLetter+`" } }`, nil)
		require.NoError(t, err)
		_, err = newInput(conf, service.MockResources())
		assert.ErrorContains(t, err, "redelivery.dead_letter: "+want)
	}
}

func TestLintKnowsTheRulesOfAJoinedOutput(t *testing.T) {
	const joined = "kafka_output: { seed_brokers: [ 'localhost:1' ], topic: a, transactions: join"
	require.NoError(t, service.NewStreamBuilder().AddOutputYAML(joined+" }"))
	assert.ErrorContains(t, service.NewStreamBuilder().AddOutputYAML(joined+", batching: { count: 2, processors: [ { noop: {} } ] } }"),
		"cannot have processors")
}

func TestHeadersAreTextInTheOrderOfTheirNames(t *testing.T) {
	s, err := parseOutput(t, `topic: a, metadata: { exclude_prefixes: [ private ] }`)
	require.NoError(t, err)
	msg := service.NewMessage(nil)
	long := strings.Repeat("x", 5000)
	for key, value := range map[string]any{
		"e": nil, "d": []byte{0xff}, "c": 1.5, "b": true, "a": int64(-7), "f": long, "private_a": "x", "jms_epoch": 1, metaTombstone: true,
	} {
		msg.MetaSetMut(key, value)
	}
	// There are enough messages to need several buffers.
	batch := make(service.MessageBatch, 100)
	for i := range batch {
		batch[i] = msg
	}
	records, err := s.encode(batch)
	require.NoError(t, err)
	for _, record := range records {
		require.Equal(t, &kafka.Record{Topic: "a", Headers: []kgo.RecordHeader{
			{Key: "a", Value: []byte("-7")}, {Key: "b", Value: []byte("true")}, {Key: "c", Value: []byte("1.5")},
			{Key: "d", Value: []byte{0xff}}, {Key: "e"}, {Key: "f", Value: []byte(long)},
		}}, record)
	}
}

func TestAMessageThatCannotBeEncodedIsNamedAndNotQuoted(t *testing.T) {
	for _, yaml := range []string{
		`topic: "${! content() }"`, `topic: "${! @missing }"`, `topic: "${! content().number() }"`, `topic: a, key: "${! content().number() }"`,
		`topic: a, max_message_bytes: 1KiB`,
	} {
		s, err := parseOutput(t, yaml)
		require.NoError(t, err)
		msg := service.NewMessage([]byte(strings.Repeat("s3cret ", 200)))
		msg.MetaSetMut("jms_message_id", "ID:7")
		_, err = s.encode(service.MessageBatch{msg})
		require.ErrorContains(t, err, `message "ID:7"`, yaml)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
