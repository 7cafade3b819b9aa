package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// intoSQL is a config from a queue to a database. Each field is some YAML in flow style.
type intoSQL struct {
	url, queue string
	db         *harness.Database
	dsn        string // The default is the database's.

	input, processors string
	// output is added to the sql_output's fields, and target replaces its table, columns and args_mapping.
	output, target string
}

const (
	joinedSQL   = "transactions: join"
	drainMode   = "mode: drain"
	numberTable = "CREATE TABLE numbers (n integer)"
	allNumbers  = "SELECT n FROM numbers ORDER BY n"
	// quickDeadLetters is a format for the name of the dead-letter queue.
	quickDeadLetters = "redelivery: { max_attempts: 1, dead_letter: %s }"
)

func (c intoSQL) component() string {
	if c.dsn == "" {
		c.dsn = c.db.DSN()
	}
	if c.target == "" {
		c.target = "table: numbers, columns: [ n ], args_mapping: 'root = [ this ]'"
	}
	return fmt.Sprintf("sql_output: { driver: %s, dsn: %q, %s, %s }", c.db.Driver(), c.dsn, c.target, c.output)
}

func (c intoSQL) around(output string) string {
	return fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %q, %s } }
pipeline: { processors: [ %s ] }
output: { reject_errored: { %s } }
`, c.url, c.queue, c.input, c.processors, output)
}

func (c intoSQL) String() string { return c.around(c.component()) }

// plainAndJoined runs a subtest for each value of transactions, on a new database of each kind.
func plainAndJoined(t *testing.T, test func(t *testing.T, db *harness.Database, transactions string), kinds ...string) {
	t.Parallel()
	for _, mode := range []string{"auto", "join"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			harness.EachDatabase(t, func(t *testing.T, db *harness.Database) { test(t, db, "transactions: "+mode) }, kinds...)
		})
	}
}

func artemisOverAMQP(t *testing.T) harness.Target {
	return harness.Shared(t, harness.Artemis).Over(harness.AMQP)
}

// Three replicas race to create the tables, and then compete for the database's locks.
func TestSQLReplicasDrainAQueue(t *testing.T) {
	plainAndJoined(t, func(t *testing.T, db *harness.Database, transactions string) {
		const count = 3000
		tg := artemisOverAMQP(t)
		queue := tidyQueue(t, tg.Broker)
		tg.Java(t).SendNumbered(queue, count)
		config := intoSQL{url: tg.URL(), queue: queue, db: db, input: drainMode + ", max_in_flight_messages: 800",
			output: transactions + ", max_in_flight: 8, init_statement: 'CREATE TABLE IF NOT EXISTS numbers (n integer); SELECT 1'"}.String()

		for _, replica := range []*harness.Process{harness.Run(t, config), harness.Run(t, config), harness.Run(t, config)} {
			require.Zero(t, replica.Wait())
			assert.NotContains(t, replica.Logs(), "level=error")
		}
		assert.Equal(t, harness.Numbers(count), db.Numbers(allNumbers))
		tg.WaitDepth(t, queue, 0)
		if transactions == joinedSQL {
			assert.Equal(t, idsPerMessage*count, db.Count("jms_inbox"))
		}
	})
}
