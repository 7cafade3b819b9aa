// Package sql is the sql_output, sql_input and sql_lookup plugins.
package sql

import (
	"context"
	"database/sql"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldDriver  = "driver"
	fieldDSN     = "dsn"
	fieldInit    = "init_statement"
	fieldTimeout = "timeout"
	fieldTable   = "table"
	fieldColumns = "columns"
)

func connectionFields() []*service.ConfigField {
	return fields.ScrubbingNumbers([]*service.ConfigField{
		service.NewStringField(fieldDriver).
			Description("The kind of database: `postgres`, `mysql` (also for MariaDB) or `sqlite`.").
			Example("postgres").Example("mysql").Example("sqlite"),
		service.NewStringField(fieldDSN).
			Description("Where the database is, and the login, in the driver's own form. For SQLite it is a file's path.").
			Example("postgres://app:${PASSWORD}@db:5432/shop?sslmode=verify-full").
			Example("postgres://app:${PASSWORD}@db1:5432,db2:5432/shop?target_session_attrs=read-write").
			Example("app:${PASSWORD}@tcp(db:3306)/shop?tls=true").Example("orders.db").Secret(),
	})
}

func sessionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldInit).
			Description("Statements to run at the start, before anything else. Every replica runs them, so they must be safe to repeat. " +
				"A `SET` among them lasts for only one connection, so put settings in the `dsn`.").
			Example("CREATE TABLE IF NOT EXISTS orders (id bigint, total numeric(12, 2))").Default(""),
		service.NewStringField(fieldTimeout).
			Description("How long the database may take over a transaction. It frees the locks of a replica that has been silent for half as long.").
			Example("10s").Default("30s").Advanced(),
	}
}

func readConnection(r *fields.Reader) database.Config {
	config := database.Config{
		Driver: r.Text(fieldDriver), DSN: r.Text(fieldDSN), Init: strings.TrimSpace(r.Text(fieldInit)),
		Timeout: r.Duration(fieldTimeout, 2*time.Second),
	}
	// The drivers that a program registers are there when it lints. An empty driver may be a variable that is unset then.
	r.Require(database.Known(config.Driver) || slices.Contains(sql.Drivers(), config.Driver) || r.Linting && config.Driver == "",
		fieldDriver, "must be postgres, mysql or sqlite, unless this program has registered a database/sql driver of that name")
	r.AtStart().Require(config.DSN != "", fieldDSN, "must not be empty")
	r.AtStart().Check(fieldDSN, fields.ScrubberFault())
	return config
}

// requireKnownDriver refuses a feature that needs one of our dialects. An empty driver may be a variable
// that is unset where lint runs.
func requireKnownDriver(r *fields.Reader, driver, feature string) {
	r.Require(database.Known(driver) || (r.Linting && driver == ""), fieldDriver, "must be postgres, mysql or sqlite for %s", feature)
}

func isName(name string) bool { return name != "" && !strings.ContainsRune(name, 0) }

func readTable(r *fields.Reader, field string) string {
	table := r.Text(field)
	for part := range strings.SplitSeq(table, ".") {
		r.Require(table == "" || (isName(part) && !strings.ContainsAny(part[:1], "\"`")), field,
			"must be a name, or a schema and a name with a dot between, and without quotes")
	}
	return table
}

func readColumns(r *fields.Reader, field string) []string {
	columns := fields.Read(r, field, r.Conf.FieldStringList)
	for i, column := range columns {
		r.Require(isName(column), field, "has an empty name")
		r.Require(!slices.Contains(columns[:i], column), field, "has %s twice", column)
	}
	return columns
}

func readQuery(r *fields.Reader, field string) string {
	query := strings.TrimSpace(r.Text(field))
	r.Require(!strings.Contains(query, "${!"), field, "is not interpolated: use a parameter, and give its value in args_mapping")
	return query
}

// parse finds nothing in the query of a driver that is not ours.
func parse(driver, query string) *sqltext.Query {
	if lexicon := database.DialectOf(database.Config{Driver: driver}).Lexicon; lexicon != nil {
		return lexicon.Parse(query)
	}
	return new(sqltext.Query)
}

// trouble logs a failure once, however often it is met, and says when it has passed.
type trouble struct {
	log     *service.Logger
	pauses  *backoff.ExponentialBackOff
	failing bool
	logged  string
}

func newTrouble(log *service.Logger) *trouble {
	return &trouble{log: log, pauses: backoff.NewExponentialBackOff(backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMultiplier(2), backoff.WithMaxInterval(5*time.Second), backoff.WithMaxElapsedTime(0))}
}

// failed returns how long to wait before the next try. A first failure is not logged, since it may be
// a connection gone stale, or the loss of a race between replicas to create a table.
func (t *trouble) failed(err error) time.Duration {
	if t.failing && err.Error() != t.logged {
		t.logged = err.Error()
		t.log.Errorf("Waiting for the database: %v", err)
	}
	t.failing = true
	return t.pauses.NextBackOff()
}

func (t *trouble) passed() {
	if t.logged != "" {
		t.log.Info("The database works again")
	}
	t.failing, t.logged = false, ""
	t.pauses.Reset()
}

// persist tries until it succeeds or ctx ends. Benthos would do that too, but would log every failure.
func (t *trouble) persist(ctx context.Context, try func(context.Context) error) error {
	for {
		err := try(ctx)
		if err == nil {
			t.passed()
			return nil
		}
		if ctx.Err() != nil || !sleep(ctx, t.failed(err)) {
			return ctx.Err()
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// durabilityWarning is empty if the server keeps what it confirms.
func durabilityWarning(server database.Server) string {
	if server.Warning == "" {
		return ""
	}
	return "A crash of the database or its machine can lose rows whose messages have been acknowledged, because " + server.Warning
}
