package sqltext

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseFindsWhereEachParameterGoes(t *testing.T) {
	for _, c := range []struct {
		lexicon     *Lexicon
		query, want string
	}{
		{Postgres, `INSERT INTO s."T" AS x (A, "B""") VALUES ($2, $1) ON CONFLICT (a) DO UPDATE SET c = $3, d = x.d + $1 WHERE e = $4`, `2:s."T".a 1:s."T".B" 3:s."T".c 1 4`},
		{Postgres, `insert into t values ($1::date, f($2, $3), ARRAY[$4, $5, $6], $7), (CAST($8 AS int), $9 * 2)`, "1:cast 2 3 4 5 6 7:t.3 8:cast 9:number"},
		{Postgres, `INSERT INTO t (a, b, c, d) SELECT $$ $9, $$, $x$ $$ $x$, E'\'$9', $1 AS d WHERE j ? 'k' -- $9`, "1:t.d"},
		{Postgres, `INSERT INTO t SELECT $1, o.*, $2 FROM o`, "1:t.0 2"},
		{Postgres, `INSERT INTO t (a[1], b.c, d) OVERRIDING SYSTEM VALUE VALUES ($1, $2, $3)`, "1 2 3:t.d"},
		{Postgres, `WITH n AS (INSERT INTO t (a) VALUES ($1) RETURNING id) UPDATE u SET a = $2`, "1:t.a 2:u.a"},
		{Postgres, `WITH n AS (UPDATE t AS x SET a = $1 RETURNING id) SELECT $2 FROM u FOR UPDATE`, "1:t.a 2"},
		{Postgres, `MERGE INTO ONLY t USING u ON true WHEN MATCHED THEN UPDATE SET b = $1`, "1:t.b"},
		{Postgres, `UPDATE ONLY t x SET a = CASE WHEN b = $1 THEN 1 END, c = $2 FROM u WHERE d = $3`, "1 2:t.c 3"},
		{Postgres, `MERGE INTO t USING u ON t.a = $1 WHEN MATCHED THEN UPDATE SET b = $2 WHEN NOT MATCHED THEN INSERT (c) VALUES ($3)`, "1 2:t.b 3:t.c"},
		{MySQL, "INSERT IGNORE `t?` (a, b) VALUES (REPLACE(?, '\\'?', \"?\"), ?) # ?\n ON DUPLICATE KEY UPDATE c = ?, d = ? + d", "1 2:`t?`.b 3:`t?`.c 4"},
		{MySQL, `REPLACE INTO t SET t.a = ?, b = ?`, "1:t.a 2:t.b"},
		{MySQL, `UPDATE t JOIN u USING (k) SET u.a = ?`, "1"},
		{MySQL, `UPDATE t AS x JOIN u USING (k) SET u.a = ?`, "1"},
		{MySQL, `INSERT INTO fail SELECT ?, ? UNION ALL SELECT ?, ?`, "1:fail.0 2:fail.1 3 4"},
		{MySQL, `CALL put(?, /* ? */ ?)`, "1 2"},
		{SQLite, `INSERT OR REPLACE INTO [a b] VALUES (?, '\'); UPDATE u SET c = ?3, d = ?; DELETE FROM v WHERE e = $1`, "1:[a b].0 3:u.c 4:u.d 1"},
	} {
		var got []string
		for _, u := range c.lexicon.Parse(c.query).Uses {
			use := strconv.Itoa(u.Parameter + 1)
			switch {
			case u.Table != nil:
				use += fmt.Sprintf(":%s.%s", u.Table, cmp.Or(u.Column, strconv.Itoa(u.Position)))
			case u.Cast:
				use += ":cast"
			case u.ByNumber:
				use += ":number"
			}
			got = append(got, use)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), c.query)
		for end := range c.query {
			assert.NotPanics(t, func() { c.lexicon.Parse(c.query[:end]) }, c.query[:end])
		}
	}
}
