package sqltext

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlainInsertIsFolded(t *testing.T) {
	for query, want := range map[string]string{
		"INSERT INTO t VALUES (?, ?);":                                             "INSERT INTO t VALUES (?, ?),(?, ?);",
		"replace s.t (a, b, c, d) value (?, 'x)', null, 7)":                        "replace s.t (a, b, c, d) value (?, 'x)', null, 7),(?, 'x)', null, 7)",
		"INSERT IGNORE INTO `t` (a) VALUES (?)":                                    "INSERT IGNORE INTO `t` (a) VALUES (?),(?)",
		"INSERT INTO t VALUES (?) AS new ON DUPLICATE KEY UPDATE a = new.a":        "INSERT INTO t VALUES (?),(?) AS new ON DUPLICATE KEY UPDATE a = new.a",
		"INSERT INTO t VALUES (?) ON DUPLICATE KEY UPDATE a = a + (VALUES(a) + 1)": "INSERT INTO t VALUES (?),(?) ON DUPLICATE KEY UPDATE a = a + (VALUES(a) + 1)",
	} {
		folding := MySQL.Parse(query).Folding
		require.NotNil(t, folding, query)
		assert.Equal(t, want, folding.For(2))
		assert.Equal(t, query, folding.For(1))
		assert.Nil(t, SQLite.Parse(query).Folding)
	}
}

func TestAnyOtherStatementRunsForEachRow(t *testing.T) {
	const upsert = "INSERT INTO t VALUES (?) ON DUPLICATE KEY UPDATE a = "
	for _, query := range []string{
		"", "CALL p(?)", "UPDATE t SET a = ?", "INSERT INTO t SET a = ?", "INSERT INTO t SELECT ?", "INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (?",
		"INSERT INTO t VALUES (?), (?)", "INSERT INTO t VALUES (?), (1)", "INSERT INTO t VALUES (? + 1)", "INSERT INTO t VALUES (?, a)", "INSERT INTO t VALUES (?,)",
		"INSERT INTO t VALUES (?, LAST_INSERT_ID())", "INSERT INTO t VALUES (?, (SELECT max(a) FROM u))", "INSERT INTO t VALUES (?, NOW(?))",
		"INSERT INTO t VALUES (?) RETURNING a", "INSERT INTO t VALUES (?); DELETE FROM u", "INSERT INTO t VALUES (?) /*! , (1) */",
		upsert + "NOW()", upsert + "current_timestamp", "INSERT INTO t VALUES (?, NOW(6))", "INSERT INTO t VALUES (?, CURRENT_TIMESTAMP)",
		upsert + "?", upsert + "(SELECT 1)", upsert + "f(a)", upsert + "s.round(a)", upsert + "@n", upsert + "1 RETURNING a",
	} {
		assert.Nil(t, MySQL.Parse(query).Folding, query)
	}
}
