package sql

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"modernc.org/sqlite"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	_ "github.com/benthos-jms/benthos-jms/internal/client/database/mysql"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/postgres"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/sqlite"
)

// This stands for a driver that an embedding program registers.
func init() { sql.Register("own", &sqlite.Driver{}) }

func TestLintNamesEachFault(t *testing.T) {
	const (
		output = "output: { sql_output: { dsn: a.db, args_mapping: 'root = [ 1 ]', %s } }"
		input  = "input: { sql_input: { dsn: a.db, table: t, delete: true, %s } }"
		table  = "input: { sql_input: { driver: sqlite, dsn: a.db, table: t, %s } }"
		list   = "output: { sql_output: { driver: sqlite, dsn: a.db, %s } }"
		mysql  = "output: { sql_output: { driver: mysql, dsn: /shop, %s } }"
		lookup = "pipeline: { processors: [ { sql_lookup: { dsn: a.db, %s } } ] }"
		item   = "table: t, columns: [ a ], rows_mapping: root = this"
		rows   = "driver: sqlite, table: t, columns: [ a ], "
	)
	for _, c := range []struct{ config, fields, want string }{
		{output, rows, ""},
		{output, rows + "batching: { count: 2, processors: [ { noop: {} } ] }", ""},
		{output, rows + "transactions: join, batching: { count: 2, processors: [ { noop: {} } ] }", "cannot have processors with transactions: join"},
		{output, rows + "query: SELECT 1", "takes the place of table and columns"},
		{output, rows + "inbox: { retention: 0s }", "inbox.retention: must be a duration of at least 1s"},
		{output, "driver: sqlite, table: t", "columns: is required"},
		{output, "driver: sqlite, table: t, columns: [ a, a ]", "has a twice"},
		{output, "driver: sqlite, table: s., columns: [ a ]", "table: must be a name"},
		{output, `driver: sqlite, table: '"t"', columns: [ a ]`, "without quotes"},
		{output, "driver: sqlite, query: 'SELECT ${! this.a }'", "is not interpolated"},
		{output, "driver: oracle, query: SELECT 1", "driver: must be postgres, mysql or sqlite, unless"},
		{output, "driver: own, query: SELECT 1", ""},
		{output, `driver: "", query: SELECT 1`, ""},
		{output, "driver: own, query: SELECT 1, transactions: join", "must be postgres, mysql or sqlite for transactions: join"},
		{output, rows + "queries: [ { " + item + " } ]", "queries: takes the place of table"},
		{list, "queries: [ { query: DELETE FROM t, when: this.all }, { " + item + " } ]", ""},
		{list, "queries: [ { " + item + " }, { query: 'SELECT ?' } ]", "queries.1.args_mapping: is required"},
		{list, "queries: [ { " + item + ", args_mapping: root = this } ]", "queries.0.rows_mapping: takes the place of args_mapping"},
		{list, "queries: [ { table: t, args_mapping: root = this } ]", "queries.0.columns: is required"},
		{list, "queries: [ { " + item + ", when: 'this.a ==' } ]", "expected query"},
		{mysql, "queries: [ { query: DELETE FROM t }, { query: 'INSERT INTO log VALUES (row_count ())' } ]", "queries.1.query: cannot use ROW_COUNT()"},
		{mysql, "queries: [ { query: DELETE FROM t }, { query: 'INSERT INTO log (row_count) VALUES (1)' } ]", ""},
		{list, "table: t, columns: [ a ]", "args_mapping: is required"},
		{lookup, "driver: sqlite, query: \"/* one */ select ';';\"", ""},
		{lookup, "driver: sqlite, query: 'SELECT ?'", "args_mapping: is required"},
		{lookup, "driver: sqlite, query: 'SELECT ${! this.a }'", "is not interpolated"},
		{lookup, "driver: mysql, query: SELECT 1; DELETE FROM t", "must be a single statement"},
		{lookup, "driver: mysql, query: CALL p()", "must be a SELECT"},
		{lookup, "driver: mysql, query: SELECT 1 into OUTFILE 'a'", "must be a SELECT with no INTO"},
		{lookup, "driver: mysql, query: \"SELECT t.into, 'into' FROM t\"", ""},
		{lookup, "driver: own, query: SELECT 1", "must be postgres, mysql or sqlite for sql_lookup"},
		{input, "driver: mysql", ""},
		{input, "driver: own", "must be postgres, mysql or sqlite for sql_input"},
		{table, "delete: false", ""},
		{table, "", "delete: is required: write delete: true for an outbox"},
		{input, "driver: mysql, redelivery: { dead_letter: t }", "redelivery.dead_letter: must differ from table"},
		{input, "driver: mysql, redelivery: { permanent_errors: [ no ] }", "needs redelivery.dead_letter"},
		{input, "driver: mysql, batch_size: 0", "batch_size: must be from 1"},
	} {
		lints, err := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigLinter().LintYAML(fmt.Appendf(nil, c.config, c.fields))
		require.NoError(t, err)
		if c.want == "" {
			assert.Empty(t, lints, c.fields)
		} else if assert.Len(t, lints, 1, c.fields) {
			assert.Contains(t, lints[0].What, c.want)
		}
	}
}

// The output's mapping fails for every row of an outbox, so the stream is stopped with rows still to send.
func TestAStoppedStreamLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
input:
  sql_input:
    { driver: sqlite, dsn: %q, table: outbox, delete: true, init_statement: "CREATE TABLE outbox (id text); INSERT INTO outbox VALUES ('a'), ('b')" }
output:
  sql_output: { driver: sqlite, dsn: %[1]q, query: 'SELECT ?', args_mapping: 'root = [ throw("no") ]', transactions: join }
`, filepath.Join(t.TempDir(), "test.db"))))
	refused := make(chan struct{})
	builder.SetPrintLogger(watcher{"args_mapping failed", sync.OnceFunc(func() { close(refused) })})
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- stream.Run(t.Context()) }()
	select {
	case <-refused:
	case <-time.After(time.Minute):
		t.Error("the output refused nothing")
	}
	require.NoError(t, stream.StopWithin(time.Minute))
	require.NoError(t, <-ended)
}

// watcher is a logger that calls seen for each line that has the text.
type watcher struct {
	text string
	seen func()
}

func (w watcher) Printf(format string, args ...any) { w.Println(fmt.Sprintf(format, args...)) }

func (w watcher) Println(args ...any) {
	if strings.Contains(fmt.Sprint(args...), w.text) {
		w.seen()
	}
}
