// Package mysql registers the dialect of MySQL and MariaDB.
package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

func init() { database.Dialects["mysql"] = dialectFor }

func dialectFor(config database.Config) database.Dialect {
	d, z := dialect, &zones{loc: time.UTC}
	b := new(bundler)
	if parsed, err := driver.ParseDSN(config.DSN); err == nil { // Otherwise Open fails.
		z.loc, b.collation = parsed.Loc, collationOf(parsed)
	}
	d.Vet, d.Columns, d.Operand, d.Scanned, d.Hashed = z.learn, z.columns, z.operand, z.read, z.hashed
	d.Bundler, d.Search = b, (&searcher{bundler: b}).search
	return d
}

const peek = "SELECT t.%[2]s, %[3]s FROM %[1]s t WHERE %[4]s ORDER BY t.%[2]s LIMIT %[5]d"

var dialect = database.Dialect{
	Open: open, Locate: locate, Translate: translate, Transactional: transactional, Undoable: undoable, Fence: fence, Folds: folds,
	Describe: `SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), SUBSTRING_INDEX(VERSION(), '-', 1)),
		IF(@@innodb_flush_log_at_trx_commit IN (0, 2), 'innodb_flush_log_at_trx_commit is not 1', '')`,
	QuoteMark: "`", Insert: database.InsertValues, MaxParameters: 16384, Lexicon: sqltext.MySQL, PrepareReads: true,

	Now:      "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
	InboxDDL: "CREATE TABLE %[1]s (claim_v1 BINARY(16) PRIMARY KEY, expires_ms BIGINT NOT NULL, INDEX (expires_ms)) ENGINE=InnoDB",
	Purge:    "DELETE FROM %[1]s WHERE expires_ms < ? ORDER BY expires_ms LIMIT %[2]d",

	// A DELETE would otherwise scan a small table, and deadlock on the rows that other replicas hold.
	// MariaDB heeds the setting, and MySQL the hint.
	Hold:        database.LockRows("SET sql_safe_updates = 1", inTheWay),
	Delete:      "DELETE /*+ INDEX(%[4]s) */ FROM %[1]s WHERE %[2]s IN (%[3]s)",
	Select:      peek + " FOR UPDATE SKIP LOCKED",
	Peek:        peek,
	BinaryTypes: regexp.MustCompile(`BLOB|BINARY|^BIT$|GEOMETRY|VECTOR`),
	VetOutbox:   func(ctx context.Context, o *database.Outbox) error { return transactional(ctx, o.DB, "FROM "+o.Table) },
	DeadLetterDDL: "CREATE TABLE %s (id bigint AUTO_INCREMENT PRIMARY KEY, message_id text NOT NULL, origin text NOT NULL, row_v1 longtext NOT NULL, " +
		"rule text NOT NULL, attempts integer NOT NULL, reason text NOT NULL, moved_at datetime(3) NOT NULL DEFAULT (UTC_TIMESTAMP(3))) ENGINE=InnoDB CHARSET=utf8mb4",
}

func locate(dsn string) string {
	parsed, _ := driver.ParseDSN(dsn)
	if parsed == nil {
		return "" // Open says what is wrong.
	}
	return parsed.Addr + "/" + parsed.DBName
}

func open(config database.Config) (*sql.DB, error) {
	errDSN := errors.New("dsn: must be like user:password@tcp(host:3306)/database")
	parsed, err := driver.ParseDSN(config.DSN)
	if err != nil {
		return nil, errDSN
	}
	idleSeconds := max(1, int(config.IdleLimit()/time.Second))
	session := map[string]string{
		// Without strict mode, a value that does not fit is cut short, with a mere warning.
		"sql_mode": "CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')",
		// MySQL has no limit for an idle transaction alone, so these apply to the connection.
		"wait_timeout":     strconv.Itoa(idleSeconds),
		"net_read_timeout": strconv.Itoa(idleSeconds),
		"autocommit":       "1",
	}
	if parsed.Loc == time.UTC {
		session["time_zone"] = "'+00:00'" // A TIMESTAMP column must read a time in the zone that the driver writes it in.
	}
	maps.Copy(session, parsed.Params)
	parsed.Params = session
	parsed.InterpolateParams, parsed.MultiStatements, parsed.ParseTime = false, true, false
	parsed.Collation = collationOf(parsed)
	_ = parsed.Apply(driver.Charset("utf8mb4", parsed.Collation)) // It never fails.
	parsed.MaxAllowedPacket = 0                                   // The driver then asks the server.
	// The driver's commit takes no context.
	parsed.ReadTimeout, parsed.WriteTimeout = cmp.Or(parsed.ReadTimeout, config.Timeout), cmp.Or(parsed.WriteTimeout, config.Timeout)
	parsed.Logger = &driver.NopLogger{}
	connector, err := driver.NewConnector(parsed)
	if err != nil {
		return nil, errDSN
	}
	pool := sql.OpenDB(connector)
	pool.SetConnMaxLifetime(database.ConnectionLifetime)
	pool.SetConnMaxIdleTime(config.IdleLimit() / 2)
	return pool, nil
}

// collationOf gives one of UTF-8, which our text is whatever the dsn says. The server converts it for each column.
func collationOf(dsn *driver.Config) string {
	if strings.HasPrefix(dsn.Collation, "utf8mb4_") {
		return dsn.Collation
	}
	return "utf8mb4_general_ci"
}

// inTheWay asks for a writer's lock on the table from a second connection, as the application would. It takes a
// special right to see who waits for whom.
func inTheWay(ctx context.Context, o *database.Outbox, _ *sql.Tx) bool {
	const lockWaitTimeout = 1205
	err := o.DB.Borrow(ctx, func(conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, "SET lock_wait_timeout = 1; SELECT 1 FROM "+o.Table+" WHERE 1 = 0 FOR UPDATE; SET lock_wait_timeout = DEFAULT")
		return err
	})
	return errors.Is(err, &driver.MySQLError{Number: lockWaitTimeout})
}

// mysqlErrors has the errors whose SQLSTATE says too little.
var mysqlErrors = map[uint16]sqlerr.Error{
	167:  sqlerr.MeaningOf("2200H"),
	1020: sqlerr.MeaningOf("40"),
	1021: sqlerr.MeaningOf("53"),
	1026: sqlerr.MeaningOf("58"),
	1030: sqlerr.MeaningOf("58"),
	1034: sqlerr.MeaningOf("XX"),
	1041: sqlerr.MeaningOf("53"),
	1044: {Text: "the user has no right to the database in the dsn"},
	1048: sqlerr.MeaningOf("23502"),
	1049: sqlerr.MeaningOf("3D"),
	1062: sqlerr.MeaningOf("23505"),
	1114: sqlerr.MeaningOf("53"),
	1118: sqlerr.MeaningOf("54"),
	1139: {Text: "a regular expression failed", Cause: sqlerr.SuspectRow},
	1142: sqlerr.MeaningOf("42501"),
	1143: sqlerr.MeaningOf("42501"),
	1153: errPacketTooLarge,
	1175: {Text: "the column by which rows are found has no index: make it the table's primary key", Cause: sqlerr.BadKey},
	1180: errCommitFailed,
	1194: sqlerr.MeaningOf("XX"),
	1195: sqlerr.MeaningOf("XX"),
	1205: sqlerr.MeaningOf("55P03"),
	1265: sqlerr.MeaningOf("22"),
	1290: sqlerr.MeaningOf("25006"),
	1300: sqlerr.MeaningOf("22"),
	1356: {Text: "a view refers to something that is missing or not allowed"},
	1364: {Text: "a column that has no default is given no value"},
	1366: sqlerr.MeaningOf("22"),
	1369: sqlerr.MeaningOf("44"),
	1399: *sqlerr.ErrEndsTransaction,
	1411: sqlerr.MeaningOf("22"),
	1412: sqlerr.MeaningOf("55"),
	1449: {Text: "the definer of a trigger, a view or a procedure does not exist"},
	1452: sqlerr.MeaningOf("23503"),
	1467: sqlerr.MeaningOf("2200H"),
	1526: {Text: "no partition takes a row", Cause: sqlerr.BadRow},
	1615: sqlerr.MeaningOf("55"),
	1637: sqlerr.MeaningOf("53"),
	1644: sqlerr.MeaningOf("45"),
	1665: {Text: "the table's engine does not allow the binlog_format in force"},
	1712: sqlerr.MeaningOf("XX"),
	1820: {Text: "the password in the dsn has expired"},
	1836: sqlerr.MeaningOf("25006"),
	1969: {Text: "the statement outlasted max_statement_time", Cause: sqlerr.Overdue},
	3100: errCommitFailed,
	3819: sqlerr.MeaningOf("23"),
	3854: sqlerr.MeaningOf("22"),
	3988: sqlerr.MeaningOf("22"),
	4031: sqlerr.MeaningOf("25P03"),
	4084: sqlerr.MeaningOf("2200H"),
}

var (
	errPacketTooLarge = sqlerr.Error{Text: "a row is larger than max_allowed_packet", Cause: sqlerr.BadRow}
	errCommitFailed   = sqlerr.Error{Text: "the storage engine or replication failed the commit"}
)

// mysqlName finds a column, a key or a constraint where a message names one. A value can be at neither end.
var mysqlName = regexp.MustCompile("^(?:Column|Field) '[\\w\\pL ]+'|^CONSTRAINT `[\\w\\pL. ]+`|(?:column|key) [`'][\\w\\pL.` ]+[`'](?: at row \\d+|\\.)?$")

func translate(err error, given sqlerr.Exposure) *sqlerr.Error {
	reported, ok := errors.AsType[*driver.MySQLError](err)
	switch {
	case errors.Is(err, driver.ErrInvalidConn):
		return sqlerr.ErrConnectionLost
	case errors.Is(err, driver.ErrPktTooLarge), ok && reported.Number == 1105 && strings.Contains(reported.Message, "max_allowed_packet"):
		return &errPacketTooLarge
	case !ok:
		return nil
	}
	state := string(reported.SQLState[:])
	e := cmp.Or(mysqlErrors[reported.Number], sqlerr.MeaningOf(state))
	var name string
	switch {
	case given == sqlerr.WithoutValues && sqlerr.ClassOf(state) == "42":
		e.Text = reported.Message
	case sqlerr.ClassOf(state) != "45" && reported.Number != 1644: // A SIGNAL words its own message.
		name, _, _ = strings.Cut(mysqlName.FindString(reported.Message), " at row ")
		name = strings.TrimSuffix(name, ".")
	}
	if name != "" {
		name = ": " + name
	}
	return sqlerr.Errorf(e.Cause, "%s (error %d)%s", e.Text, reported.Number, name)
}

// transactional looks for the name of each table that a rollback would not restore.
func transactional(ctx context.Context, db *database.DB, statement string) error {
	const query = `SELECT t.table_schema, t.table_name, t.engine, t.table_schema <=> DATABASE()
		FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
		WHERE e.transactions <> 'YES' AND t.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
		AND (t.table_schema <=> DATABASE() OR LOCATE(t.table_schema, ?) > 0)`
	var schema, table, engine string
	var current bool
	return database.Each(ctx, db.Pool, query, []any{statement}, []any{&schema, &table, &engine, &current}, func() error {
		name := `(` + regexp.QuoteMeta(schema) + `\.)`
		if current {
			name += "?"
		}
		if regexp.MustCompile(`(?i)\b(INTO|UPDATE|FROM|INSERT|REPLACE)\s+` + name + regexp.QuoteMeta(table) + `([^\w$.]|$)`).MatchString(strings.ReplaceAll(statement, "`", "")) {
			return sqlerr.Errorf(sqlerr.Unavailable, "table %s has the engine %s, which has no transactions: change it with ALTER TABLE %s ENGINE=InnoDB",
				table, engine, db.QuoteTable(schema+"."+table))
		}
		return nil
	})
}

// undoable rolls back to a savepoint just set. That undoes nothing, but draws the same warning as a full rollback.
func undoable(ctx context.Context, tx *sql.Tx) error {
	const noSavepoints, incompleteRollback = 1178, 1196
	if _, err := tx.ExecContext(ctx, "SAVEPOINT undoable; ROLLBACK TO undoable"); err != nil {
		if errors.Is(err, &driver.MySQLError{Number: noSavepoints}) {
			return database.ErrNotUndoable // Aria says so in this way.
		}
		return err
	}
	var level, text string
	var code int
	return database.Each(ctx, tx, "SHOW WARNINGS", nil, []any{&level, &code, &text}, func() error {
		if code == incompleteRollback {
			return database.ErrNotUndoable
		}
		return nil
	})
}
