package sql

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldResultMap      = "result_map"
	fieldMaxRows        = "max_rows"
	fieldMaxBytes       = "max_bytes"
	fieldMaxConnections = "max_connections"

	mostRows, mostConnections = 1_000_000, 256
)

// lookupSpec describes the fields of sql_lookup. Their rules are in readLookup.
func lookupSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Integration").
		Summary("Runs a read-only query for each message, on PostgreSQL, MySQL, MariaDB or SQLite, and gives its rows.").
		Description("The result is an array with an object for each row, whose values are those that `sql_input` would give. It is empty if there is no row. "+
			"With `result_map`, the message keeps its payload. Without it, the array replaces the payload, and the metadata stays.\n\n"+
			"The query runs in a read-only transaction of its own, so it sees only what has been committed. A value that the database refuses fails "+
			"its own message. A database that is down, a wrong query, and a missing table or right are outages, for which messages wait.").
		Fields(connectionFields()...).
		Fields(
			service.NewStringField(fieldQuery).
				Description("One `SELECT`. Its parameters are `$1` and `$2` on PostgreSQL, and `?` elsewhere. It is not interpolated.").
				Example("SELECT id, discount FROM customers WHERE email = $1"),
			service.NewBloblangField(fieldArgsMapping).
				Description("A mapping that gives an array, with a value for each parameter.").
				Example("root = [ this.email ]").Optional(),
			service.NewBloblangField(fieldResultMap).
				Description("A mapping that puts the result into the message, as that of a `branch` does: `this` is the array of rows, and `root` is the message.").
				Example("root.prices = this").Example(`root.customer = this.0.or(throw("no such customer"))`).Example("meta known = this.length() > 0").Optional(),
			service.NewIntField(fieldMaxRows).
				Description("The most rows that one result may have. More fail the message.").
				Example(1).Default(1000),
			service.NewStringField(fieldMaxBytes).
				Description("The most memory that one result may take, counting 32 bytes for each row and value besides their text. More fails the message.").
				Example("16MiB").Default("1MiB"),
			service.NewIntField(fieldMaxConnections).
				Description("How many connections may share the look-ups of a batch. The messages keep their order.").
				Example(16).Default(4).Advanced(),
			service.NewStringField(fieldTimeout).
				Description("How long the database may take over one look-up. Longer is an outage, unless other messages succeed for ten minutes. "+
					"Once SQLite has given a row, it stops only at the next.").
				Example("10s").Default("30s").Advanced(),
		).
		Example("Add the customer", "An order from an unknown address fails, and in the end moves to the dead letters.", `
pipeline:
  processors:
    - sql_lookup:
        driver: postgres
        dsn: postgres://app@localhost/shop
        query: SELECT id, discount FROM customers WHERE email = $1
        args_mapping: root = [ this.email ]
        result_map: root.customer = this.0.or(throw("no such customer"))
`)
}

// lookupSettings is a validated config.
type lookupSettings struct {
	database     database.Config
	query        string
	args, result *mapping // Either may be nil.
	limits       database.Limits
}

// readLookup holds every rule of the processor's config. It starts nothing, since lint and the jms command call it too.
func readLookup(r *fields.Reader) lookupSettings {
	s := lookupSettings{
		database: readConnection(r), query: readQuery(r, fieldQuery), args: readMapping(r, fieldArgsMapping), result: readMapping(r, fieldResultMap),
		limits: database.Limits{Rows: r.Number(fieldMaxRows, 1, mostRows), Bytes: r.Size(fieldMaxBytes)},
	}
	s.database.ReadOnly, s.database.Connections = true, r.Number(fieldMaxConnections, 1, mostConnections)
	requireKnownDriver(r, s.database.Driver, "sql_lookup")
	r.AtStart().Require(s.query != "", fieldQuery, "must not be empty")
	query := parse(s.database.Driver, s.query)
	r.Require(!query.Several, fieldQuery, "must be a single statement")
	// The database refuses every write. But on MySQL a procedure or a block could first make its session writable.
	r.Require(slices.Contains([]string{"", "SELECT", "WITH", "VALUES", "TABLE", "("}, query.Verb), fieldQuery, "must be a SELECT: write with sql_output")
	r.Require(!query.Has("INTO"), fieldQuery, "must be a SELECT with no INTO: write with sql_output") // MariaDB would write a file.
	r.Require(s.args != nil || query.Parameters == 0, fieldArgsMapping, "is required, to give a value for each parameter")
	return s
}
