package harness

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Kafka is one real Kafka node, which creates topics on demand.
type Kafka struct{ *Server }

// The offsets of a node's other ports, which Kafka.java describes.
const (
	kafkaProxiedOffset = 2
	kafkaProxyOffset   = 3
	kafkaSecuredOffset = 4
	kafkaSignOnOffset  = 5
)

// The login at [Kafka.SecuredAddr].
const (
	KafkaUser     = "tester"
	KafkaPassword = "p:a@s%s#word"
)

// The releases of Kafka that tests can use, as names of a [Server].
const (
	Kafka44 = "kafka" // It skips a transaction's marker for a partition that has no leader.
	Kafka41 = "kafka41"
	Kafka39 = "kafka39" // All the transactions of a client share one epoch.
)

// SharedKafka returns the node of Kafka 4.4 that all tests of the package use.
func SharedKafka(t testing.TB) Kafka {
	t.Helper()
	needJava(t)
	return Kafka{SharedServer(t, Kafka44)}
}

// PrivateKafka starts a node for this test alone, which may kill and restart it.
func PrivateKafka(t testing.TB, release string, flags ...string) Kafka {
	t.Helper()
	needJava(t)
	return Kafka{PrivateServer(t, release, flags...)}
}

// SecuredKafka is PrivateKafka with a [Kafka.SecuredAddr], which has the certificate of [Certs].
func SecuredKafka(t testing.TB, release string) Kafka {
	t.Helper()
	return PrivateKafka(t, release, kafkaSecurity(t)...)
}

func kafkaSecurity(t testing.TB) []string {
	return []string{"--tls", must(t, certificateDir), "--user", KafkaUser, "--password", KafkaPassword}
}

// SecuredAddr serves [KafkaUser] over TLS, with only the rights that a test grants through Addr.
func (k Kafka) SecuredAddr() string { return fmt.Sprintf("localhost:%d", k.port+kafkaSecuredOffset) }

// Proxy starts a proxy that carries all the traffic of a client which is given its Addr. The node has to
// advertise that address, so it can have only one proxy at a time.
func (k Kafka) Proxy(t testing.TB) *Proxy {
	t.Helper()
	return newProxyAt(t, k.port+kafkaProxyOffset, address(k.port+kafkaProxiedOffset), "")
}

// CompactAgain restarts a private node with no memory of what it has compacted, as a new replica has none.
func (k Kafka) CompactAgain(t testing.TB) {
	t.Helper()
	k.Kill(t)
	require.NoError(t, filepath.WalkDir(k.dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Base(path) == "cleaner-offset-checkpoint" {
			return os.Remove(path)
		}
		return err
	}))
	k.Restart(t)
}

// KafkaRecord is a record as Kafka's Java consumer sees it. A null key or value is nil.
type KafkaRecord struct {
	Partition   int
	TimestampMS int64
	Key, Value  []byte
	// Headers has the last value of each name, and Listed has every header in its order.
	Headers map[string]string
	Listed  []kgo.RecordHeader
}

// Records reads a whole topic with Kafka's Java consumer, read committed, once its open transactions have ended.
func (k Kafka) Records(t testing.TB, topic string) []KafkaRecord {
	t.Helper()
	return k.read(t, topic, 1<<30)
}

// Audit is Records for a topic whose values each start with a number. It returns those numbers, sorted.
func (k Kafka) Audit(t testing.TB, topic string) []int {
	t.Helper()
	numbers := []int{}
	for _, record := range k.read(t, topic, 24, "no header") {
		first, _, _ := bytes.Cut(record.Value, []byte(" "))
		n, err := strconv.Atoi(string(first))
		require.NoError(t, err)
		numbers = append(numbers, n)
	}
	slices.Sort(numbers)
	return numbers
}

func (k Kafka) read(t testing.TB, topic string, mostBytes int, headers ...string) (records []KafkaRecord) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), longTimeout)
	defer cancel()
	brokers := filepath.Join(Root(), "tests", "brokers")
	reader := exec.CommandContext(ctx, filepath.Join(brokers, "java"), append([]string{"Reader", k.Addr(), topic, strconv.Itoa(mostBytes)}, headers...)...)
	reader.Env = append(os.Environ(), "JMS_TEST_JAVA_PROJECT="+filepath.Join(brokers, "kafka"))
	var complaints strings.Builder
	reader.Stderr = &complaints
	output, err := reader.Output()
	require.NoError(t, err, tail(complaints.String()))

	decode := func(field string) []byte {
		if field == "-" {
			return nil
		}
		data, err := base64.StdEncoding.DecodeString(field)
		require.NoError(t, err)
		return data
	}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		record := KafkaRecord{Key: decode(fields[2]), Value: decode(fields[3]), Headers: map[string]string{}}
		record.Partition, err = strconv.Atoi(fields[0])
		require.NoError(t, err)
		record.TimestampMS, err = strconv.ParseInt(fields[1], 10, 64)
		require.NoError(t, err)
		for header := range slices.Chunk(fields[4:], 2) {
			record.Headers[string(decode(header[0]))] = string(decode(header[1]))
			record.Listed = append(record.Listed, kgo.RecordHeader{Key: string(decode(header[0])), Value: decode(header[1])})
		}
		records = append(records, record)
	}
	return records
}
