package sql

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldQuery       = "query"
	fieldArgsMapping = "args_mapping"
	fieldQueries     = "queries"
	fieldRowsMapping = "rows_mapping"
	fieldWhen        = "when"
	fieldInbox       = "inbox"
	fieldRetention   = "retention"
	fieldMaxInFlight = "max_in_flight"

	transactionsJoin = "join"

	maxBatchesInFlight = 1024
)

// outputSpec describes the fields of sql_output. Their rules are in readOutput.
func outputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Writes the rows of each message to PostgreSQL, MySQL, MariaDB or SQLite, one transaction for each batch.").
		Description(`Give `+"`table` and `columns`, or `query`, or a list of those in `queries`"+`. Values are always sent as parameters.
A batch is written whole or not at all. With `+"`transactions: join`, each message of a `jms_input`, `kafka_input` or `sql_input`"+` is written exactly once.
Joined outputs with the same `+"`driver` and `dsn`"+` share one transaction, and write in the order of the config.

A program that embeds this output may also name any `+"`database/sql`"+` driver that it has registered, though not with `+"`join`.").
		Fields(connectionFields()...).
		Fields(statementFields()...).
		Fields(
			service.NewObjectListField(fieldQueries, append(statementFields(),
				service.NewBloblangField(fieldRowsMapping).
					Description("A mapping that gives an array of rows, each as `args_mapping` would give it, in place of that. "+
						"A `query` runs once for each row. An empty array writes nothing.").
					Example("root = this.lines.map_each(line -> [ this.id, line.item, line.quantity ])").Optional(),
				service.NewBloblangField(fieldWhen).
					Description("A condition. The statement and its mapping are skipped for a message if this is false, and anything but true or false fails the message.").
					Example(`this.status == "cancelled"`).Optional(),
			)...).
				Description("Several statements, in place of one `table` or `query`. They run in this order for one message, and then for the next, "+
					"and a message is written whole or not at all.").
				Example([]any{
					map[string]any{fieldTable: "orders", fieldColumns: []string{"id"}, fieldArgsMapping: "root = [ this.id ]"},
					map[string]any{
						fieldTable: "order_lines", fieldColumns: []string{"order_id", "item"},
						fieldRowsMapping: "root = this.lines.map_each(line -> [ this.id, line.item ])",
					},
				}).Default([]any{}),
			service.NewStringAnnotatedEnumField(fields.Transactions, map[string]string{
				"auto":           "Write each batch in a transaction of its own: at least once.",
				transactionsJoin: "Write when the input commits, and record each message in the inbox in the same transaction: exactly once.",
			}).Description("When the rows commit.").Default("auto"),
			service.NewObjectField(fieldInbox,
				service.NewStringField(fieldTable).
					Description("The table, which is created if it is missing. Pipelines may share one.").
					Example("ops.jms_inbox").Default("jms_inbox"),
				service.NewStringField(fieldRetention).
					Description("How long a message is remembered. One that comes again after that may be written again.").
					Example("24h").Default("168h"),
			).Description("Where `transactions: join` records the messages that it has written."),
		).
		Fields(sessionFields()...).
		Fields(
			service.NewBatchPolicyField(fields.Batching).
				Description("How to gather messages into batches. Batches from a `jms_input` are large already. "+
					"Always set a period: a batch that waits for a count can wait for ever."),
			service.NewIntField(fieldMaxInFlight).
				Description("How many batches may be written at once. Only 1 keeps their order.").
				Example(4).Default(1),
		).
		Example("Exactly once", "Each order becomes one row, through crashes and with any number of replicas.", `
input:
  jms_input:
    urls: [ amqp://localhost:5672 ]
    destination: orders
output:
  sql_output:
    driver: postgres
    dsn: postgres://app@localhost/shop
    table: orders
    columns: [ id, total ]
    args_mapping: root = [ this.id, this.total ]
    transactions: join
`)
}

// statementFields are those that an output with one statement has in common with an item of queries.
func statementFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldTable).
			Description("The table to insert into. Names are quoted, so write them in the case in which the database stores them.").
			Example("orders").Example("sales.orders").Default(""),
		service.NewStringListField(fieldColumns).
			Description("The columns of `table` that get a value.").
			Example([]string{"id", "total"}).Default([]string{}),
		service.NewStringField(fieldQuery).
			Description("A statement to run for each message, in place of an insert into `table`. Its parameters are `$1` and `$2` on PostgreSQL, and `?` elsewhere. " +
				"With `join`, it must not end the transaction.").
			Example("INSERT INTO stock (item, count) VALUES ($1, $2) ON CONFLICT (item) DO UPDATE SET count = stock.count + excluded.count").Default(""),
		service.NewBloblangField(fieldArgsMapping).
			Description("A mapping that gives an array, with a value for each column or parameter.").
			Example("root = [ this.id, this.total ]").Example("root = [ @jms_message_id, content().string() ]").Optional(),
	}
}

// outputSettings is a validated config.
type outputSettings struct {
	database    database.Config
	statements  []statement
	joins       bool
	inboxTable  string
	retention   time.Duration
	maxInFlight int
}

// readOutput holds every rule of the output's config. It starts nothing, since lint and the jms
// command call it too.
func readOutput(r *fields.Reader) outputSettings {
	const inboxTable = fieldInbox + "." + fieldTable
	s := outputSettings{
		database:    readConnection(r),
		statements:  readStatements(r),
		joins:       r.Choice(fields.Transactions, "auto", transactionsJoin) == transactionsJoin,
		inboxTable:  readTable(r, inboxTable),
		retention:   r.Duration(fieldInbox+"."+fieldRetention, time.Second),
		maxInFlight: r.Number(fieldMaxInFlight, 1, maxBatchesInFlight),
	}
	s.database.Connections = s.maxInFlight
	if s.joins {
		const connections = 8 // Each input that joins commits on one, and so does the purge.
		s.database.Connections = connections
		requireKnownDriver(r, s.database.Driver, "transactions: join")
		r.AtStart().Require(s.inboxTable != "", inboxTable, "must not be empty")
		processors := fields.Read(r, fields.Batching+".processors", r.Conf.FieldAnyList)
		r.Require(len(processors) == 0, fields.Batching, "cannot have processors with transactions: join, since they could mix the messages "+
			"of several epochs: move them to the input's batching.processors, or to the pipeline")
	}
	return s
}
