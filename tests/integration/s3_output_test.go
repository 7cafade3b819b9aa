package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/benthos-jms/benthos-jms/plugins/s3"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// s3At gives the fields that name the bucket lake on a server, and one of its keys.
func s3At(addr, key string) string {
	return fmt.Sprintf("endpoint: 'http://%s', bucket: lake, credentials: { id: %s, secret: %[2]s-secret }", addr, key)
}

// newS3Writer starts an s3_output, given the inside of a YAML flow mapping.
func newS3Writer(t *testing.T, fields string) *writer {
	t.Helper()
	res, logs, stop := host(t, "output_resources: [ { label: under_test, s3_output: { "+fields+" } } ]")
	require.NoError(t, res.AccessOutput(patient(t), "under_test", func(*service.ResourceOutput) {}))
	return &writer{logBuffer: logs, t: t, res: res, Close: stop}
}

// numberToRow is a processor that makes a number what numberedRows would.
const numberToRow = "{ mapping: root.n = this }"

func numberedRows(count int) (batch service.MessageBatch) {
	for n := range count {
		batch = append(batch, service.NewMessage(fmt.Appendf(nil, `{"n":%d}`, n)))
	}
	return batch
}

// numbersInLake reads objects of JSON lines that numberedRows made.
func numbersInLake(t *testing.T, objects map[string][]byte) (numbers []int) {
	for _, content := range objects {
		for line := range bytes.Lines(content) {
			var row struct{ N int }
			require.NoError(t, json.Unmarshal(line, &row))
			numbers = append(numbers, row.N)
		}
	}
	return numbers
}

func TestSampleWritesOrdersToALakeAndMovesABadOneAlone(t *testing.T) {
	t.Parallel()
	s3, tg := harness.SharedS3(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	const count, perFile, bad = 300, 100, 250
	orders, dead, directory := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker), harness.Name(t)
	messages := make([]harness.Message, count)
	for n := range messages {
		messages[n] = harness.Message{Text: fmt.Sprintf(`{"id":%d,"quantity":1,"price":%d.05}`, 1<<60+n, n), NonPersistent: true}
	}
	messages[bad].Text = `{"id":1,"quantity":1,"price":"private"}`
	ids := tg.Java(t).Using(harness.QpidJMS).Send(orders, messages...)

	p := startConfig(t, "queue_to_lake", tg, "ORDERS="+orders, "DEAD_ORDERS="+dead, "MODE=drain", fmt.Sprint("ORDERS_PER_FILE=", perFile),
		"S3_ENDPOINT=http://"+s3.Addr(), "DIRECTORY="+directory, "AWS_ACCESS_KEY_ID=writer", "AWS_SECRET_ACCESS_KEY=writer-secret", "AWS_SESSION_TOKEN=")
	require.Zero(t, p.Wait())

	type order struct {
		ID        int64  `parquet:"id"`
		Cents     int64  `parquet:"price,decimal(2:12)"`
		MessageID string `parquet:"message_id,optional"`
	}
	var want, got []order
	for n, id := range ids {
		if n != bad {
			want = append(want, order{int64(1<<60 + n), int64(100*n + 5), id})
		}
	}
	largest := 0
	for name, file := range s3.Objects(t, directory) {
		assert.Regexp(t, `^day=\d{4}-\d\d-\d\d/[\w-]+\.parquet$`, name)
		rows, err := parquet.Read[order](bytes.NewReader(file), int64(len(file)))
		require.NoError(t, err)
		got, largest = append(got, rows...), max(largest, len(rows))
	}
	assert.ElementsMatch(t, want, got)
	assert.Equal(t, perFile, largest)
	assert.Equal(t, messages[bad].Text, tg.Java(t).ReceiveOne(dead).Text)
	tg.WaitDepth(t, orders, 0)
	assert.Contains(t, p.Logs(), "is not a number")
	assert.NotRegexp(t, "private|writer-secret", p.Logs())
}

func TestReplicasOverwriteNoObjectWhateverThePath(t *testing.T) {
	t.Parallel()
	s3 := harness.SharedS3(t)
	for _, name := range []string{"", "same.jsonl"} {
		directory := harness.Name(t)
		var replicas sync.WaitGroup
		for share := range slices.Chunk(numberedRows(4), 2) {
			w := newS3Writer(t, s3At(s3.Addr(), "writer")+", path: "+directory+"/"+name)
			for _, msg := range share {
				replicas.Go(func() { assert.NoError(t, w.Write(msg)) })
			}
		}
		replicas.Wait()
		objects := s3.Objects(t, directory)
		assert.Len(t, objects, 4, "no probe is left")
		assert.ElementsMatch(t, harness.Numbers(4), numbersInLake(t, objects))
		if name != "" {
			assert.Contains(t, objects, name)
		}
	}
}

func TestEachDirectoryOfABatchGetsOneObject(t *testing.T) {
	t.Parallel()
	s3, directory := harness.SharedS3(t), harness.Name(t)
	w := newS3Writer(t, s3At(s3.Addr(), "writer")+", path: '"+directory+`/é ?#%41+=${! this.n % 2 }/${! this.n }.jsonl'`+
		", batching: { count: 1, processors: [ { mapping: 'root = if this.n > 3 { deleted() }' } ] }")
	require.NoError(t, w.Write(numberedRows(5)...))
	require.NoError(t, w.Write(numberedRows(5)[4]), "a batch that is filtered to nothing")
	assert.Equal(t, map[string][]byte{
		"é ?#%41+=0/0.jsonl": []byte(`{"n":0}` + "\n" + `{"n":2}` + "\n"),
		"é ?#%41+=1/1.jsonl": []byte(`{"n":1}` + "\n" + `{"n":3}` + "\n"),
	}, s3.Objects(t, directory))
}

func TestTheServerEncryptsWhatItIsAskedTo(t *testing.T) {
	t.Parallel()
	s3 := harness.SharedS3(t)
	for _, want := range []string{"", "AES256"} {
		directory := harness.Name(t)
		w := newS3Writer(t, s3At(s3.Addr(), "writer")+", path: "+directory+"/a.jsonl, server_side_encryption: '"+want+"'")
		require.NoError(t, w.Write(numberedRows(1)...))
		assert.Equal(t, want, s3.Encryption(t, directory+"/a.jsonl"))
		assert.Equal(t, []int{0}, numbersInLake(t, s3.Objects(t, directory)))
	}
}

func TestAnS3OutageDeadLettersNothing(t *testing.T) {
	t.Parallel()
	s3, tg := harness.SharedS3(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	queue, dead, directory, proxy, addr := tg.NewQueue(t), tg.NewQueue(t), harness.Name(t), s3.Proxy(t), harness.FreeAddr(t)
	// With no patterns, only the output's own word can make this an outage.
	p := harness.Run(t, fmt.Sprintf(`
http: { address: %s }
input: { jms_input: { %s, redelivery: { max_attempts: 1, dead_letter: %s, outage_errors: [] } } }
output: { s3_output: { %s, path: %s/ } }`, addr, at(tg.URL(), queue), dead, s3At(proxy.Addr(), "writer"), directory))
	p.WaitLog("Writing to s3://lake")
	proxy.Refuse()
	proxy.Cut()
	tg.Java(t).Send(queue, harness.Text(`{"n":0}`))
	p.WaitLogCount("Failed to send message to s3_output", 3)
	proxy.Accept()

	tg.WaitDepth(t, queue, 0)
	assert.Zero(t, tg.Queue(t, dead).Depth)
	assert.Equal(t, []int{0}, numbersInLake(t, s3.Objects(t, directory)))
	assert.NotContains(t, p.Logs(), directory+"/")
	_, metrics := tryHTTP(t, http.MethodGet, "http://"+addr+"/metrics", "", nil)
	assert.Regexp(t, `(?s)s3_bytes_written\S* 8\n.*s3_names_taken\S* 0\n.*s3_objects_written\S* 1\n`, metrics)
}

func TestAnUploadWhoseAnswerIsLostIsRepeatedAndNotLost(t *testing.T) {
	t.Parallel()
	s3, directory := harness.SharedS3(t), harness.Name(t)
	proxy := s3.Proxy(t)
	w := newS3Writer(t, s3At(proxy.Addr(), "writer")+", path: '"+directory+"/${! this.n }.jsonl'")
	require.NoError(t, w.Write(numberedRows(1)...))
	cut := false
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToClient && !cut {
			cut = true
			return harness.CutBefore
		}
		return harness.Pass
	})
	require.NoError(t, w.Write(numberedRows(2)[1]))
	objects := s3.Objects(t, directory)
	assert.ElementsMatch(t, []int{0, 1, 1}, numbersInLake(t, objects))
	for name := range objects {
		assert.Equal(t, ".jsonl", path.Ext(name))
	}
	assert.Contains(t, w.Logs(), "goes beside it")
}

func TestAMissingBucketRightOrKeyIsOneClearError(t *testing.T) {
	t.Parallel()
	s3 := harness.SharedS3(t)
	reader := s3At(s3.Addr(), "reader")
	for want, fields := range map[string]string{
		"the bucket does not exist: create it": strings.Replace(reader, "lake", "missing", 1),
		"grant it s3:PutObject":                reader,
		"check credentials.id":                 s3At(s3.Addr(), "stranger"),
		"check credentials.secret":             strings.Replace(reader, "reader-secret", "wrong-secret", 1),
	} {
		p := harness.Run(t, "input: { generate: { mapping: root.n = 1 } }\noutput: { s3_output: { "+fields+" } }")
		p.WaitLog(want)
		p.Kill()
		assert.NotRegexp(t, "-secret|stranger", p.Logs())
	}
}

func TestCheckShowsWhatAnS3OutputWouldMeet(t *testing.T) {
	t.Parallel()
	s3, directory := harness.SharedS3(t), harness.Name(t)
	check := func(fields string) (int, string) {
		return runCheck(t, "input: { generate: { mapping: root.n = 1 } }\noutput: { s3_output: { "+fields+", path: "+directory+"/a } }")
	}
	code, output := check(s3At(s3.Addr(), "writer"))
	assert.Zero(t, code, output)
	assert.Regexp(t, `s3://lake +at least once, an object per batch`, output)
	assert.Contains(t, output, "may not list the bucket")

	code, output = check(strings.Replace(s3At(s3.Addr(), "admin"), "lake", "missing", 1))
	assert.NotZero(t, code)
	assert.Contains(t, output, "the bucket does not exist")
	assert.Empty(t, s3.Objects(t, directory))
}
