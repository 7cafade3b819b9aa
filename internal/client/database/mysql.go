package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	driver "github.com/go-sql-driver/mysql"
)

var mysql = dialect{
	open:      openMySQL,
	translate: translateMySQL,
	describe: `SELECT CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), SUBSTRING_INDEX(VERSION(), '-', 1)),
		IF(@@innodb_flush_log_at_trx_commit IN (0, 2), 'innodb_flush_log_at_trx_commit is not 1', '')`,
	transactional: mysqlTransactional,
	undoable:      mysqlUndoable,
	fence:         mysqlFence,
	quoteMark:     "`",
	maxParameters: 16384,
	bind:          bindFinite,
	// A DELETE would otherwise scan a small table, and deadlock on the rows that other replicas hold.
	// MariaDB heeds the setting, and MySQL the hint.
	lockSetup:  func(*DB) string { return "SET sql_safe_updates = 1" },
	deleteHint: func(table string) string { return "/*+ INDEX(" + table + ") */ " },

	now: "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)",
	inboxDDL: "CREATE TABLE %[1]s (claim_v1 BINARY(16) PRIMARY KEY, expires_ms BIGINT NOT NULL, INDEX (expires_ms)) " +
		"ENGINE=InnoDB",
	purge: "DELETE FROM %[1]s WHERE expires_ms < ? ORDER BY expires_ms LIMIT %[2]d",
}

func openMySQL(config Config) (*sql.DB, error) {
	errDSN := errors.New("dsn: must be like user:password@tcp(host:3306)/database")
	parsed, err := driver.ParseDSN(config.DSN)
	if err != nil {
		return nil, errDSN
	}
	idleSeconds := max(1, int(config.idleLimit()/time.Second))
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
	parsed.InterpolateParams, parsed.MultiStatements, parsed.ParseTime = false, true, true
	parsed.MaxAllowedPacket = 0 // The driver then asks the server.
	// The driver's commit takes no context.
	parsed.ReadTimeout, parsed.WriteTimeout = cmp.Or(parsed.ReadTimeout, config.Timeout), cmp.Or(parsed.WriteTimeout, config.Timeout)
	parsed.Logger = &driver.NopLogger{}
	connector, err := driver.NewConnector(parsed)
	if err != nil {
		return nil, errDSN
	}
	pool := sql.OpenDB(connector)
	pool.SetConnMaxIdleTime(config.idleLimit() / 2)
	return pool, nil
}

func bindFinite(v Value) (any, error) {
	if f, ok := v.(float64); ok && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return nil, errorf(badRow, "a number is not finite")
	}
	return v, nil
}

// mysqlErrors has the errors whose SQLSTATE says too little.
var mysqlErrors = map[uint16]Error{
	1020: sqlStates["40"],
	1021: sqlStates["53"],
	1026: sqlStates["58"],
	1030: sqlStates["58"],
	1034: sqlStates["XX"],
	1041: sqlStates["53"],
	1044: {"the user has no right to the database in the dsn", unavailable},
	1048: sqlStates["23502"],
	1049: sqlStates["3D"],
	1062: sqlStates["23505"],
	1114: sqlStates["53"],
	1118: sqlStates["54"],
	1139: {"a regular expression failed", suspectRow},
	1142: sqlStates["42501"],
	1143: sqlStates["42501"],
	1153: errPacketTooLarge,
	1175: {"the column by which rows are found has no index: make it the table's primary key", badKey},
	1180: errCommitFailed,
	1194: sqlStates["XX"],
	1195: sqlStates["XX"],
	1205: sqlStates["55P03"],
	1265: sqlStates["22"],
	1290: sqlStates["25006"],
	1300: sqlStates["22"],
	1356: {"a view refers to something that is missing or not allowed", unavailable},
	1364: {"a column that has no default is given no value", unavailable},
	1366: sqlStates["22"],
	1369: sqlStates["44"],
	1399: *errEndsTransaction,
	1411: sqlStates["22"],
	1412: sqlStates["55"],
	1449: {"the definer of a trigger, a view or a procedure does not exist", unavailable},
	1452: sqlStates["23503"],
	1526: {"no partition takes a row", badRow},
	1615: sqlStates["55"],
	1637: sqlStates["53"],
	1644: sqlStates["45"],
	1665: {"the table's engine does not allow the binlog_format in force", unavailable},
	1712: sqlStates["XX"],
	1820: {"the password in the dsn has expired", unavailable},
	1836: sqlStates["25006"],
	3100: errCommitFailed,
	3819: sqlStates["23"],
	3854: sqlStates["22"],
	3988: sqlStates["22"],
	4031: sqlStates["25P03"],
}

var (
	errPacketTooLarge = Error{"a row is larger than max_allowed_packet", badRow}
	errCommitFailed   = Error{"the storage engine or replication failed the commit", unavailable}
)

// mysqlName finds a column, a key or a constraint where a message names one. A value can be at neither end.
var mysqlName = regexp.MustCompile("^(?:Column|Field) '\\w+'|^CONSTRAINT `[\\w.]+`|(?:column|key) [`'][\\w.`]+[`'](?: at row \\d+)?$")

func translateMySQL(err error, given exposure) *Error {
	reported, ok := errors.AsType[*driver.MySQLError](err)
	switch {
	case errors.Is(err, driver.ErrInvalidConn):
		return errConnectionLost
	case errors.Is(err, driver.ErrPktTooLarge), ok && reported.Number == 1105 && strings.Contains(reported.Message, "max_allowed_packet"):
		return &errPacketTooLarge
	case !ok:
		return nil
	}
	state := string(reported.SQLState[:])
	e := cmp.Or(mysqlErrors[reported.Number], meaningOf(state))
	var name string
	switch {
	case given == withoutValues && classOf(state) == "42":
		e.text = reported.Message
	case classOf(state) != "45" && reported.Number != 1644: // A SIGNAL words its own message.
		name, _, _ = strings.Cut(mysqlName.FindString(reported.Message), " at row ")
	}
	if name != "" {
		name = ": " + name
	}
	return errorf(e.cause, "%s (error %d)%s", e.text, reported.Number, name)
}

// mysqlTransactional looks for the name of each table that a rollback would not restore.
func mysqlTransactional(ctx context.Context, db *DB, statement string) error {
	rows, err := db.pool.QueryContext(ctx, `SELECT t.table_schema, t.table_name, t.engine, t.table_schema <=> DATABASE()
		FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
		WHERE e.transactions <> 'YES' AND t.table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
		AND (t.table_schema <=> DATABASE() OR LOCATE(t.table_schema, ?) > 0)`, statement)
	if err != nil {
		return err
	}
	defer rows.Close()
	statement = strings.ReplaceAll(statement, "`", "")
	for rows.Next() {
		var schema, table, engine string
		var current bool
		if err := rows.Scan(&schema, &table, &engine, &current); err != nil {
			return err
		}
		name := `(` + regexp.QuoteMeta(schema) + `\.)`
		if current {
			name += "?"
		}
		if regexp.MustCompile(`(?i)\b(INTO|UPDATE|FROM|INSERT|REPLACE)\s+` + name + regexp.QuoteMeta(table) + `([^\w$.]|$)`).MatchString(statement) {
			return errorf(unavailable, "table %s has the engine %s, which has no transactions: change it with ALTER TABLE %s ENGINE=InnoDB",
				table, engine, db.quoteTable(schema+"."+table))
		}
	}
	return rows.Err()
}

var errNotUndoable = errorf(unavailable, "a view, a trigger or a procedure has written to a table that has no transactions, such as a MyISAM one, "+
	"so those rows may repeat: change its engine to InnoDB, and restart")

// mysqlUndoable rolls back to a savepoint just set. That undoes nothing, but draws the same warning as a full rollback.
func mysqlUndoable(ctx context.Context, tx *sql.Tx) error {
	const noSavepoints, incompleteRollback = 1178, 1196
	if _, err := tx.ExecContext(ctx, "SAVEPOINT undoable; ROLLBACK TO undoable"); err != nil {
		if errors.Is(err, &driver.MySQLError{Number: noSavepoints}) {
			return errNotUndoable // Aria says so in this way.
		}
		return err
	}
	rows, err := tx.QueryContext(ctx, "SHOW WARNINGS")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var level, text string
		var code int
		if err := rows.Scan(&level, &code, &text); err != nil {
			return err
		}
		if code == incompleteRollback {
			return errNotUndoable
		}
	}
	return rows.Err()
}
