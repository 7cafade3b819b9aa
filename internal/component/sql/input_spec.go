package sql

import (
	"math"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/component/feed"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const (
	fieldDelete       = "delete"
	fieldKeyColumn    = "key_column"
	fieldBatchSize    = "batch_size"
	fieldPollInterval = "poll_interval"

	maxBatchSize = 10_000
)

// inputSpec describes the fields of sql_input. Their rules are in readInput.
func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads a table in PostgreSQL, MySQL, MariaDB or SQLite: as an outbox, whose rows are deleted as they are delivered, or once from end to end.").
		Description(`Each row becomes a message whose body is an object of its columns. Any number of replicas may share an outbox.
A row that fails stays in the table and is tried again, while the others go on. With `+"`redelivery.dead_letter`"+` it then goes to another table.

Delivery is at least once. A row that is read again has the same `+"`jms_message_id` metadata, which `jms_output`"+` sends as the message's id.`).
		Fields(connectionFields()...).
		Fields(
			service.NewStringField(fieldTable).
				Description("The table. Names are quoted, so write them in the case in which the database stores them.").
				Example("outbox").Example("sales.outbox"),
			// It is optional only to Benthos, whose own error would not say what to write.
			service.NewBoolField(fieldDelete).
				Description("Required. With `true` the table is an outbox: each row is deleted once it has been delivered, and the input waits for more. "+
					"With `false` the table is read once and left as it is, and then the input ends.").
				Example(true).Example(false).Optional(),
			service.NewStringField(fieldKeyColumn).
				Description("The table's primary key, in whose order rows are read.").
				Example("event_id").Default("id"),
			service.NewStringListField(fieldColumns).
				Description("The columns to read. With none, all are read.").
				Example([]string{"kind", "payload"}).Default([]string{}),
			service.NewIntField(fieldBatchSize).
				Description("The most rows that a replica holds at a time. They are in memory, and go through the pipeline one batch at a time. "+
					"A batch is about a second of work, or all of them if the pipeline or the output has batching of its own.").
				Example(50).Default(500),
			service.NewStringField(fieldPollInterval).
				Description("How long to wait before looking again, once an outbox has no more rows to send.").
				Example("1s").Default("200ms"),
			feed.WindowBytesField("The most bytes of rows that a replica holds at a time."),
			feed.RedeliveryField("A table of the same database, to which a row that keeps failing is moved, or with `delete: false` copied. It is created if it is missing. "+
				"With none, the row stays and is retried for ever, with a warning, while the rest flows.", "outbox_dead"),
		).
		Fields(sessionFields()...).
		Example("An outbox", "Sends each row's payload to a queue, exactly once. Run `benthos-jms jms init` on this config once.", `
input:
  sql_input:
    driver: postgres
    dsn: postgres://app@localhost/shop
    table: outbox
    delete: true
pipeline:
  processors:
    - mapping: root = this.payload
output:
  jms_output:
    urls: [ amqp://localhost:5672 ]
    destination: orders
    transactions: join
    state_queue: orders.state
`)
}

// inputSettings is a validated config.
type inputSettings struct {
	database     database.Config
	source       database.Source
	deadLetter   string
	window       message.Amount
	engine       engine.Config
	pollInterval time.Duration
}

// readInput holds every rule of the input's config. It starts nothing, since lint and the jms command
// call it too.
func readInput(r *fields.Reader) inputSettings {
	s := inputSettings{
		database:     readConnection(r),
		source:       database.Source{Table: readTable(r, fieldTable), Key: r.Text(fieldKeyColumn), Columns: readColumns(r, fieldColumns), Kept: !r.Flag(fieldDelete)},
		window:       message.Amount{Messages: int64(r.Number(fieldBatchSize, 1, maxBatchSize)), Bytes: r.Size(feed.FieldMaxInFlightBytes)},
		pollInterval: r.Duration(fieldPollInterval, time.Millisecond),
	}
	r.Require(r.Conf.Contains(fieldDelete), fieldDelete, "is required: write delete: true for an outbox, whose rows are deleted once they "+
		"are delivered, or delete: false to read the table once and leave it as it is")
	s.engine = engine.Config{
		Prefix: "sql", WindowField: fieldBatchSize, Home: "in table " + s.source.Table,
		Ledger: epoch.Config{Policy: feed.Paced(int(s.window.Messages), s.window), PaceWindow: true},
	}
	feed.ReadRedelivery(r, &s.engine)
	s.deadLetter = readTable(r, feed.FieldDeadLetter)
	r.Require(s.deadLetter == "" || s.deadLetter != s.source.Table, feed.FieldDeadLetter, "must differ from table")
	// One is for the lease, one for a dead letter, and one for whatever else is asked meanwhile.
	s.database.Connections = 3
	requireKnownDriver(r, s.database.Driver, "sql_input")
	r.AtStart().Require(s.source.Table != "", fieldTable, "must not be empty")
	r.AtStart().Require(isName(s.source.Key), fieldKeyColumn, "must be a column's name")
	return s
}

// reader makes no connection.
func (s inputSettings) reader(db *database.DB) *database.Reader {
	reader := &database.Reader{
		Outbox: db.NewOutbox(s.source), Window: s.window, PollInterval: s.pollInterval, MaxBackoff: s.engine.Ledger.Backoff(math.MaxInt16),
	}
	if s.deadLetter != "" {
		reader.DeadLetters = reader.Outbox.NewDeadLetters(s.deadLetter)
	}
	return reader
}
