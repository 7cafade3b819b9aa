package mysql

import (
	"context"
	"database/sql"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// folds reports whether a table takes the tuples of one statement as it would take a statement for each. One with system
// versioning would keep only the last version that a statement gives a row. A view or a trigger might write to such a table.
func folds(ctx context.Context, tx *sql.Tx, table sqltext.Name) (plain bool, err error) {
	const query = `SELECT EXISTS (SELECT 1 FROM information_schema.tables
			WHERE table_schema = COALESCE(?, DATABASE()) AND table_name = ? AND table_type = 'BASE TABLE')
		AND NOT EXISTS (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = COALESCE(?, DATABASE()) AND event_object_table = ?)
		AND @@sql_mode LIKE '%STRICT_ALL_TABLES%'` // Otherwise a null is refused only in a tuple that is alone.
	var schema any
	if len(table) > 1 {
		schema = strings.Trim(table[0], "`")
	}
	name := strings.Trim(table[len(table)-1], "`")
	err = tx.QueryRowContext(ctx, query, schema, name, schema, name).Scan(&plain)
	return plain, err
}
