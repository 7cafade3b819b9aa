package mysql

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
	"strings"

	driver "github.com/go-sql-driver/mysql"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// plainTable is the query behind folds. Triggers are hidden from a user who lacks the right to make them, so that right
// must be seen too. Without strict mode, a null is refused only in a tuple that is alone.
const plainTable = `SELECT @@sql_mode LIKE '%STRICT_ALL_TABLES%'
	AND EXISTS (SELECT 1 FROM information_schema.tables WHERE table_schema = <schema> AND table_name = <table> AND table_type = 'BASE TABLE')
	AND NOT EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = <schema> AND table_name = <table> AND extra <> '')
	AND NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = <schema> AND event_object_table = <table>)
	AND (EXISTS (SELECT 1 FROM information_schema.user_privileges WHERE <granted>)
		OR EXISTS (SELECT 1 FROM information_schema.schema_privileges WHERE <granted> AND REPLACE(table_schema, CHAR(92 USING utf8mb4), '') = <schema>)
		OR EXISTS (SELECT 1 FROM information_schema.table_privileges WHERE <granted> AND table_schema = <schema> AND table_name = <table>))`

var (
	placeInQuery = regexp.MustCompile(`<schema>|<table>`)
	plainQuery   = strings.NewReplacer("<schema>", "COALESCE(?, DATABASE())", "<table>", "?",
		"<granted>", "privilege_type = 'TRIGGER' AND REPLACE(grantee, '''', '') = CURRENT_USER()").Replace(plainTable)

	// computed matches whatever has the server make up a value, in a table's definition.
	computed = regexp.MustCompile(`(?i)\b(DEFAULT|ON UPDATE|AS)\s+(\(|\w+\(|CURRENT_|LOCALTIME)|AUTO_INCREMENT|VERSIONING`)
)

// folds reports whether a table is sure to end up the same from the tuples of one statement as from a statement for each.
// The clock stands still for a statement, so rows that differ only by it would become one, and so would the versions of a
// row. Generated ids would differ too. So the server must compute nothing for the table, and we must be able to see that.
func folds(ctx context.Context, tx *sql.Tx, table sqltext.Name) (plain bool, err error) {
	names := map[string]any{"<table>": strings.Trim(table[len(table)-1], "`")}
	if len(table) > 1 {
		names["<schema>"] = strings.Trim(table[0], "`")
	}
	var args []any
	for _, place := range placeInQuery.FindAllString(plainTable, -1) {
		args = append(args, names[place])
	}
	if err := tx.QueryRowContext(ctx, plainQuery, args...).Scan(&plain); err != nil || !plain {
		return false, err
	}
	// This shows every column, where information_schema leaves out those to which the user has no right.
	const denied = 1142
	var name, definition string
	err = tx.QueryRowContext(ctx, "SHOW CREATE TABLE "+table.String()).Scan(&name, &definition)
	if errors.Is(err, &driver.MySQLError{Number: denied}) {
		return false, nil
	}
	return err == nil && !computed.MatchString(definition), err
}
