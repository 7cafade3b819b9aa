package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// These are the checks of tests/compat that need a broker.

// metadataOf drains a queue of one message, and returns a line for each metadata key, with its type and value.
func metadataOf(t *testing.T, tg harness.Target, queue string) []string {
	p := harness.Run(t, fmt.Sprintf(`
logger: { level: none }
input: { jms_input: { %s, mode: drain } }
pipeline:
  processors:
    - mapping: |
        let varying = [ "jms_key", "jms_epoch", "jms_destination", "jms_timestamp", "jms_expiration", "dead_letter_origin", "dead_letter_expiration" ]
        root = @.key_values().map_each(m -> "%%s is %%s %%v".format(m.key, m.value.type(), if $varying.contains(m.key) { "" } else { m.value }).trim()).join("\n")
output: { stdout: {} }`, at(tg.URL(), queue)))
	require.Zero(t, p.Wait())
	return strings.Split(strings.TrimSpace(p.Stdout()), "\n")
}

// anonymousSession opens a session of a bare AMQP client, for what a JMS client cannot do.
func anonymousSession(t *testing.T, tg harness.Target) (_ *amqp.Session, hangUp func()) {
	conn, err := amqp.Dial(patient(t), tg.URL(), &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	require.NoError(t, err)
	session, err := conn.NewSession(patient(t), nil)
	require.NoError(t, err)
	return session, func() { conn.Close() }
}

// sendEveryHeader uses a bare AMQP client, since JMS cannot set a user id or a content type.
func sendEveryHeader(t *testing.T, tg harness.Target, queue string) {
	ctx := patient(t)
	session, hangUp := anonymousSession(t, tg)
	defer hangUp()
	sender, err := session.NewSender(ctx, queue, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	require.NoError(t, err)
	require.NoError(t, sender.Send(ctx, &amqp.Message{
		Header: &amqp.MessageHeader{Durable: true, Priority: 7},
		Properties: &amqp.MessageProperties{
			MessageID: "ID:one", CorrelationID: "order-1", UserID: []byte("ann"), Subject: new("created"),
			ReplyTo: new("answers"), ContentType: new("text/plain"), GroupID: new("g"), GroupSequence: new(uint32(2)),
			CreationTime: new(time.Now()), AbsoluteExpiryTime: new(time.Now().Add(time.Hour)),
		},
		ApplicationProperties: map[string]any{"region": "EU", "count": int32(3), "urgent": true, "jms_own": "x"},
		Value:                 "hello",
	}, nil))
}

func TestCompatMetadataKeysRemain(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in := tidyQueue(t, tg.Broker)
	sendEveryHeader(t, tg, in)
	harness.StillHas(t, "metadata.txt", metadataOf(t, tg, in))
}

func TestCompatDeadLetterPropertiesRemain(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	sendEveryHeader(t, tg, in)
	harness.Run(t, fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { max_attempts: 2, dead_letter: %s } } }
output: { reject: poison }`, at(tg.URL(), in), dead))
	tg.WaitDepth(t, dead, 1)
	harness.StillHas(t, "dead_letter.txt", metadataOf(t, tg, dead))
}

func TestCompatMetricsAndLabelsRemain(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, service, out := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	s := runScraped(t, fmt.Sprintf(`
input: { label: in, jms_input: { %s } }
pipeline: { processors: [ { label: ask, jms_request: { %s } } ] }
output: { label: out, jms_output: { %s, reply: true } }`, at(tg.URL(), in), at(tg.URL(), service), at(tg.URL(), out)))
	tg.Java(t).Respond(service, harness.ByCorrelationID)
	tg.Java(t).Send(in, harness.Text("hello"))
	s.waitMetric("jms_committed_messages", "", 1)
	s.waitMetric("jms_commit_latency_ns_count", "root.input", 1)
	harness.StillHas(t, "metrics.txt", regexp.MustCompile(`(?m)^(# TYPE jms_.*|jms_\w+\{.*\})`).FindAllString(s.metricsPage(), -1))
}

// The old release's backup.yaml wrote backup.jsonl from these messages, as Qpid JMS sent them.
func TestCompatOldBackupRestores(t *testing.T) {
	t.Parallel()
	values := map[string]harness.Value{
		"t": harness.Bool(true), "b": harness.Byte(-1), "s": harness.Short(2), "i": harness.Int(3),
		"l": harness.Long(4), "f": harness.Float(0.1), "d": harness.Double(2), "text": harness.String("é"),
	}
	sent := []harness.Message{
		{
			Body: harness.TextBody, Text: "héllo", Properties: values, CorrelationID: "c", ReplyTo: "topic://r",
			Type: "t", Priority: new(7), GroupID: "g", GroupSeq: 2,
		},
		{Body: harness.BytesBody, Bytes: []byte{0, 255}, Priority: new(4)},
		{Body: harness.MapBody, Map: values, Priority: new(4)},
		{Body: harness.StreamBody, Stream: []harness.Value{harness.Int(1), harness.String("a")}, Priority: new(4)},
		{Body: harness.NoBody, NonPersistent: true, Priority: new(4)},
	}
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	java, queue := tg.Java(t).Using(harness.QpidJMS), tidyQueue(t, tg.Broker)
	runSample := func(name string) {
		require.Zero(t, harness.Start(t, []string{"run", harness.CompatFile("config/" + name)}, "JMS_URL="+tg.URL(), "JMS_QUEUE="+queue,
			"BACKUP_FILE="+harness.CompatFile("backup.jsonl"), "HTTP_ADDRESS="+harness.FreeAddr(t)).Wait())
	}
	if harness.Recording() { // Delete the file first, since the sample appends to it.
		java.Send(queue, sent...)
		runSample("backup.yaml")
	}
	runSample("restore.yaml")

	got := java.Receive(queue, len(sent))
	for i := range got {
		m := &got[i]
		m.MessageID, m.Destination, m.Timestamp, m.DeliveryTime, m.DeliveryCount, m.ProviderProperties = "", "", 0, 0, 0, nil
	}
	assert.Equal(t, sent, got)
}
