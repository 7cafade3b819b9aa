package integration

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The first release gave these ids. A row that is sent again after an upgrade must keep its id, or a receiver gets it twice.
func TestSQLOutboxKeepsItsMessageIDs(t *testing.T) {
	t.Parallel()
	tables := map[string]struct {
		create, options string
		ids             []string
	}{
		harness.Postgres: {
			create: `CREATE TABLE pinned (k date PRIMARY KEY, f real, d float8, n numeric(6, 2), w timestamp, i timestamptz, b bytea, j jsonb);
				INSERT INTO pinned VALUES ('2026-03-05', 0.1, 0.1, 0.5, '2026-03-05 10:00:00.5', '2026-03-05 10:00+02', 'a', '[1.10]'),
				('2026-03-06', 'NaN', 1e30, 'NaN', 'infinity', NULL, '', NULL)`,
			ids: []string{"ID:sql-1-618c710d2049aac3f1d582bb0a6860b2", "ID:sql-1-e65c4c3c2abb89fd640a0ca01fd712d3"},
		},
		harness.MySQL: {
			create: `CREATE TABLE pinned (k date PRIMARY KEY, f float, g float(8, 2), d double, e double(8, 3), n decimal(6, 2) zerofill,
					z int(4) zerofill, u bigint unsigned, w datetime(3), i timestamp NULL, c time(2), y year, b blob, s bit(8));
				SET time_zone = '+00:00', sql_mode = '';
				INSERT INTO pinned VALUES ('0000-00-00', 0.1, 0, 0, 0, 0, 0, 0, '0000-00-00', '0000-00-00', '0', 0, '', 0),
				('1980-00-00', 1234567, 123456.78, 0.1, 1.1, 0.5, 7, 18446744073709551615, '1980-02-00 10:00', NULL, '-10:00:00.5', 2026, 'a', 5),
				('2026-03-05', 1 / 3e0, -0.1, 1e30 / 3, 2.675, 10, 7, 1, '2026-03-05 10:00:00.5', '2026-03-05 10:00', '10:00', NULL, NULL, NULL)`,
			options: "?loc=Europe%2FBerlin&time_zone=%27%2B00:00%27",
			ids:     []string{"ID:sql-1-82b8c6c0ca28947e8bf08546a5429f68", "ID:sql-1-008611bf1c2b797ea9e90d4a918508a6", "ID:sql-1-6ad5618d7d43533a1e8a05ee5df76876"},
		},
		harness.SQLite: {
			create: `CREATE TABLE pinned (k text PRIMARY KEY, day date, w datetime, f real, n decimal(6, 2));
				INSERT INTO pinned VALUES ('a', '2026-03-05', '2026-03-05 10:00:00', 0.1, 0.5), ('b', x'ff', 'soon', NULL, '0x'),
				('c', '2026-03-05T00:00:00+01:00', 1, 1, 1)`,
			ids: []string{"ID:sql-1-c01f1eee1e2fef79e25cb1490f959525", "ID:sql-1-d6bfe1b0a94d82c40059c0c6c6c17abd", "ID:sql-1-31f31cfae6591563948f6ac4f07ad6e4"},
		},
	}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		table := tables[db.Driver()]
		db.Query(table.create)
		p := harness.Run(t, fmt.Sprintf(`
input: { sql_input: { driver: %s, dsn: %q, table: pinned, key_column: k, delete: true } }
output: { stdout: {}, processors: [ mapping: 'root = @jms_message_id' ] }`, db.Driver(), db.DSN()+table.options))
		sent := func() []string { return regexp.MustCompile(`(?m)^ID:sql-1-\w{32}$`).FindAllString(p.Stdout(), -1) }
		harness.Eventually(t, "every row", func() bool { return len(sent()) >= len(table.ids) })
		assert.Equal(t, table.ids, sent())
	})
}
