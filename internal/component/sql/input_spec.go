package sql

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldKeyColumn    = "key_column"
	fieldBatchSize    = "batch_size"
	fieldPollInterval = "poll_interval"

	maxBatchSize = 10_000
)

// inputSpec describes the fields of sql_input. Their rules are in readInput.
func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads an outbox table in PostgreSQL, MySQL, MariaDB or SQLite, and deletes each row once it has been delivered.").
		Description(`Each row becomes a message whose body is an object of its columns. Any number of replicas may share a table.
A row that fails stays in the table and is tried again, while the others go on.

Delivery is at least once. A row that is read again has the same `+"`jms_message_id` metadata, which `jms_output`"+` sends as the message's id.`).
		Fields(connectionFields()...).
		Fields(
			service.NewStringField(fieldTable).
				Description("The table, whose rows are deleted. Names are quoted, so write them in the case in which the database stores them.").
				Example("outbox").Example("sales.outbox"),
			service.NewStringField(fieldKeyColumn).
				Description("The table's primary key, in whose order rows are read.").
				Example("event_id").Default("id"),
			service.NewStringListField(fieldColumns).
				Description("The columns to read. With none, all are read.").
				Example([]string{"kind", "payload"}).Default([]string{}),
			service.NewIntField(fieldBatchSize).
				Description("The most rows that a replica holds at a time. They are in memory, and go through the pipeline as one batch.").
				Example(50).Default(500),
			service.NewStringField(fieldPollInterval).
				Description("How long to wait before looking again, once the table has no more rows to send.").
				Example("1s").Default("200ms"),
		).
		Fields(sessionFields()...).
		Example("An outbox", "Sends each row's payload to a queue. Artemis drops any repeat.", `
input:
  sql_input:
    driver: postgres
    dsn: postgres://app@localhost/shop
    table: outbox
pipeline:
  processors:
    - mapping: root = this.payload
output:
  reject_errored:
    jms_output:
      urls: [ amqp://localhost:5672 ]
      destination: orders
      duplicate_id: ${! @jms_message_id }
`)
}

// inputSettings is a validated config.
type inputSettings struct {
	database     database.Config
	source       database.Source
	batchSize    int
	pollInterval time.Duration
}

// readInput holds every rule of the input's config. It starts nothing, since lint and the jms command
// call it too.
func readInput(r *fields.Reader) inputSettings {
	s := inputSettings{
		database:     readConnection(r),
		source:       database.Source{Table: readTable(r, fieldTable), Key: r.Text(fieldKeyColumn), Columns: readColumns(r)},
		batchSize:    r.Number(fieldBatchSize, 1, maxBatchSize),
		pollInterval: r.Duration(fieldPollInterval, time.Millisecond),
	}
	s.database.Connections = 1
	requireKnownDriver(r, s.database.Driver, "an outbox")
	r.AtStart().Require(s.source.Table != "", fieldTable, "must not be empty")
	r.AtStart().Require(isName(s.source.Key), fieldKeyColumn, "must be a column's name")
	return s
}
