package integration

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// In these tests every message fails, for a cause that is in none of them. The input has a dead_letter, and
// otherwise its defaults.

// massCount is how many messages fail, numbered from 0.
const massCount = 12

// breakage is an output that fails every write until it is mended.
type breakage struct {
	processors, output string
	// cause is what the log must say.
	cause string
	// mend mends the far end, or else gives the config that takes a restart.
	mend    func() (input, output string)
	written func() []int
}

func brokenService(status int) func(*testing.T) breakage {
	return func(t *testing.T) breakage {
		web, mend := newFailingService(t, status)
		return breakage{
			output: postTo(web.URL), cause: fmt.Sprintf("(%d)", status), written: web.Accepted,
			mend: func() (_, _ string) { mend(); return "", "" },
		}
	}
}

func untrustedService(t *testing.T) breakage {
	web := harness.NewService(t, func(harness.Post) int { return http.StatusOK })
	behind, err := url.Parse(web.URL)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(behind))
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	t.Cleanup(front.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	return breakage{
		output: postTo(front.URL), cause: "unknown authority", written: web.Accepted,
		mend: func() (_, output string) {
			return "", fmt.Sprintf("{ http_client: { url: %q, tls: { enabled: true, root_cas: %q } } }", front.URL, authority)
		},
	}
}

// brokenTable is the table numbers of PostgreSQL, as some statements make it and others mend it.
func brokenTable(transactions, create, cause, mend string) func(*testing.T) breakage {
	return func(t *testing.T) breakage {
		db := harness.NewDatabase(t, harness.Postgres)
		db.Query(create)
		return breakage{
			output: "{ " + intoSQL{db: db, output: "transactions: " + transactions}.component() + " }", cause: cause,
			mend: func() (_, _ string) { db.Query(mend); return "", "" }, written: func() []int { return db.Numbers(allNumbers) },
		}
	}
}

func outdatedSchema(t *testing.T) breakage {
	s3, directory := harness.SharedS3(t), harness.Name(t)
	output := func(columns string) string {
		return fmt.Sprintf("{ s3_output: { %s, path: %s/, format: parquet, schema: [ %s ] } }", s3At(s3.Addr(), "writer"), directory, columns)
	}
	const column = "{ name: n, type: INT64 }"
	return breakage{
		processors: `mapping: 'root = { "n": this, "discount": 5 }'`, output: output(column), cause: "discount",
		mend: func() (_, _ string) { return "", output(column + ", { name: discount, type: INT64 }") },
		written: func() (numbers []int) {
			for _, content := range s3.Objects(t, directory) {
				rows, err := parquet.Read[struct {
					N int64 `parquet:"n"`
				}](strings.NewReader(string(content)), int64(len(content)))
				require.NoError(t, err)
				for _, row := range rows {
					numbers = append(numbers, int(row.N))
				}
			}
			return numbers
		},
	}
}

// config reads with the given fields of a jms_input.
func (b breakage) config(input, dead string) string {
	return fmt.Sprintf(`
input: { jms_input: { %s, redelivery: { dead_letter: %s } } }
pipeline: { processors: [ %s ] }
output: { reject_errored: %s }`, input, dead, b.processors, b.output)
}

// sitOut holds an input to this: no message moves, the outage shows, and all are written once it is mended.
func (b breakage) sitOut(t *testing.T, broker *harness.Broker, input, in string) {
	dead := tidyQueue(t, broker)
	s := runScraped(t, b.config(input, dead))
	waitFor := func(what string, condition func() bool) {
		harness.Eventually(t, what, func() bool {
			require.Zero(t, broker.Queue(t, dead).Depth, "healthy messages were dead-lettered")
			return condition()
		})
	}
	waitFor("jms_outage", func() bool { return s.metric("jms_outage", "") == 1 })
	before := s.metric("jms_retries", "")
	waitFor("the probes", func() bool {
		retries := s.metric("jms_retries", "")
		return retries <= 0 || retries >= before+4 // An output that cannot commit at all causes no retry.
	})
	assert.Contains(t, s.Logs(), outageBegan)
	assert.Contains(t, s.Logs(), b.cause)
	assert.Equal(t, massCount, broker.Queue(t, in).Depth)

	if fields, output := b.mend(); fields+output != "" {
		require.Zero(t, s.Stop())
		b.output = cmp.Or(output, b.output)
		s = runScraped(t, b.config(input+fields, dead))
	}
	waitFor("the queue to empty", func() bool { return broker.Queue(t, in).Depth == 0 })
	s.waitMetric("jms_outage", "", 0)
	assert.Equal(t, harness.Numbers(massCount), slices.Sorted(slices.Values(b.written())))
}

func TestMassFailureMovesNoMessage(t *testing.T) {
	t.Parallel()
	const (
		partitioned = numberTable + " PARTITION BY RANGE (n)"
		partition   = "CREATE TABLE today PARTITION OF numbers DEFAULT"
		exhausted   = "CREATE SEQUENCE ids MAXVALUE 2; SELECT setval('ids', 2); CREATE TABLE numbers (n integer, id integer DEFAULT nextval('ids'))"
	)
	for name, broken := range map[string]func(*testing.T) breakage{
		"HTTP 500":                  brokenService(http.StatusInternalServerError),
		"HTTP 401":                  brokenService(http.StatusUnauthorized),
		"untrusted certificate":     untrustedService,
		"missing partition":         brokenTable("auto", partitioned, "23514", partition),
		"missing partition, joined": brokenTable("join", partitioned, "23514", partition),
		"exhausted sequence":        brokenTable("join", exhausted, "2200H", "ALTER SEQUENCE ids NO MAXVALUE"),
		"missing column, joined":    brokenTable("join", "CREATE TABLE numbers (id integer)", "42703", "ALTER TABLE numbers ADD n integer"),
		"new field":                 outdatedSchema,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tg := artemisOverAMQP(t)
			in := backlog(t, tg, massCount)
			broken(t).sitOut(t, tg.Broker, at(tg.URL(), in), in)
		})
	}
}

func TestMassFailureThroughAVendorsClientMovesNoMessage(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		in := tidyQueue(t, p.Broker)
		p.Java(t).SendNumbered(in, massCount)
		brokenService(http.StatusInternalServerError)(t).sitOut(t, p.Broker, through(t, p, in), in)
	}, harness.ArtemisCore)
}

func TestMessagesWithoutAnIDWaitForAnIdentity(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
	in := tidyQueue(t, tg.Broker)
	db.Query(numberTable)
	for n := range massCount {
		sendWithoutID(t, tg, in, strconv.Itoa(n))
	}
	breakage{
		output: "{ " + intoSQL{db: db, output: joinedSQL}.component() + " }", cause: "set the input's identity",
		mend: func() (input, _ string) { return ", identity: '${! content() }'", "" }, written: func() []int { return db.Numbers(allNumbers) },
	}.sitOut(t, tg.Broker, at(tg.URL(), in), in)
}

func TestMassFailureEndsADrainAsFailed(t *testing.T) {
	t.Parallel()
	tg := artemisOverAMQP(t)
	in, dead := backlog(t, tg, massCount), tidyQueue(t, tg.Broker)
	p := harness.Run(t, brokenService(http.StatusInternalServerError)(t).config(at(tg.URL(), in)+", mode: drain", dead))
	requireExit(t, p, exitFailed, "every one that was tried has failed", "(500)")
	assert.Zero(t, tg.Queue(t, dead).Depth)
	assert.Equal(t, massCount, tg.Queue(t, in).Depth)
}

func TestARunOfBadMessagesLongerThanTheWindowSaysWhatToDo(t *testing.T) {
	t.Parallel()
	const window, bad, good = 40, 60, 5
	tg := artemisOverAMQP(t)
	in, dead := backlog(t, tg, bad+good), tidyQueue(t, tg.Broker)
	config := func(fields, redelivery string) string {
		return fmt.Sprintf(`
input: { jms_input: { %s, max_in_flight_messages: %d, redelivery: { dead_letter: %s %s } %s } }
pipeline: { processors: [ mapping: 'root = if this < %d { throw("old format") }' ] }
output: { reject_errored: { stdout: {} } }`, at(tg.URL(), in), window, dead, redelivery, fields, bad)
	}
	p := harness.Run(t, config("", ""))
	harness.Eventually(t, "the advice", func() bool {
		require.Zero(t, tg.Queue(t, dead).Depth)
		return strings.Contains(p.Logs(), "The window is full of messages that all fail")
	})
	assert.Contains(t, p.Logs(), "list their error in redelivery.permanent_errors")
	require.Zero(t, p.Stop())

	p = harness.Run(t, config(", mode: drain", ", permanent_errors: [ old format ]"))
	requireExit(t, p, 0)
	assert.Equal(t, between(bad, bad+good), printedNumbers(p))
	assert.Equal(t, harness.Numbers(bad), sortedAudit(t, tg, dead))
}
