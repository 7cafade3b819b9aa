package integration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// trials commits numbered pieces of work. Each has one claim, and three rows that hold its number.
type trials struct {
	t     *testing.T
	db    *harness.Database
	inbox *database.Inbox
	// beside, if set, is a second output, which writes the middle row.
	beside *database.Inbox
	// before has the rows of the statements that come before the one which writes a number.
	before   [][]database.Row
	outcomes map[int]sink.Outcome
	names    map[int]string
}

const trialTable = "CREATE TABLE numbers (n integer NOT NULL)"

func newTrials(t *testing.T, db *harness.Database, dsn, query string) *trials {
	inbox := newInboxAt(t, db, dsn, database.Target{Query: query})
	require.NoError(t, inbox.Create(t.Context()))
	return &trials{t: t, db: db, inbox: inbox, outcomes: map[int]sink.Outcome{}, names: map[int]string{}}
}

// commit gives a poisoned trial a last row that the table refuses.
func (tr *trials) commit(name string, poisoned bool) sink.Result {
	n := len(tr.outcomes)
	row := changeOf(database.Row{int64(n)})
	work := sink.Work{IDs: []sink.ID{{14: byte(n >> 8), 15: byte(n)}}, Writes: []sink.Write{row, row, row}, Confirmed: time.Now()}
	if poisoned {
		work.Writes[2] = changeOf(database.Row{nil})
	}
	for i, write := range work.Writes {
		work.Writes[i] = &database.Change{Rows: slices.Concat(tr.before, write.(*database.Change).Rows)}
	}
	parts := []database.Part{{Inbox: tr.inbox, Work: work}}
	if tr.beside != nil {
		parts = append(parts, database.Part{Inbox: tr.beside, Work: work, Places: []int{1}})
		parts[0].Writes, parts[0].Places, parts[1].Writes = []sink.Write{row, work.Writes[2]}, []int{0, 2}, work.Writes[1:2]
	}
	result := database.Commit(tr.t.Context(), parts...)
	tr.outcomes[n], tr.names[n] = result.Outcome, name
	return result
}

// audit reads both tables in one statement, since a commit whose connection was cut may still be under way.
func (tr *trials) audit() {
	number := "CONV(HEX(claim_v1), 16, 10)"
	if tr.db.Kind == harness.Postgres {
		number = "('x' || right(claim_v1::text, 8))::bit(32)::int"
	}
	found := map[string]int{}
	for _, line := range tr.db.Query("SELECT 'claim', " + number + " FROM jms_inbox UNION ALL SELECT 'row', n FROM numbers") {
		found[line]++
	}
	for _, n := range slices.Sorted(maps.Keys(tr.outcomes)) {
		claims, rows := found[fmt.Sprint("claim\t", n)], found[fmt.Sprint("row\t", n)]
		assert.Equal(tr.t, 3*claims, rows, "%s: %s, with %d claims and %d rows", tr.names[n], tr.outcomes[n], claims, rows)
		if tr.outcomes[n] != sink.Unavailable { // That one leaves the commit in doubt.
			assert.Equal(tr.t, tr.outcomes[n] == sink.Committed, claims == 1, "%s: %s, with %d claims", tr.names[n], tr.outcomes[n], claims)
		}
	}
}

// SQLite's turn is in internal/client/database.
func TestSQLFailureAtAnyStepLeavesClaimsAndRowsTogether(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(trialTable)
		queries, sabotages := []string{"INSERT INTO numbers VALUES ($1)"}, []harness.Sabotage{harness.Garble, harness.CutAtRequest, harness.CutAtReply}
		if db.Kind == harness.Postgres {
			sabotages = append(sabotages, harness.RollBack)
		} else {
			db.Query("CREATE PROCEDURE put(n integer) INSERT INTO numbers VALUES (n)")
			queries = []string{"INSERT INTO numbers VALUES (?)", "CALL put(?)"}
		}
		proxy := db.Server.Saboteur(t)
		tr := newTrials(t, db, db.DSNVia(proxy.Addr()), queries[0])
		for _, query := range queries {
			tr.inbox = newInboxAt(t, db, db.DSNVia(proxy.Addr()), database.Target{Query: query})
			for _, sabotage := range sabotages {
				tr.failEachStep(proxy, sabotage, false)
				tr.failEachStep(proxy, sabotage, true)
			}
		}
		tr.inbox, tr.beside = newInboxAt(t, db, db.DSNVia(proxy.Addr()), numbersTarget), tr.inbox
		for _, sabotage := range sabotages {
			tr.failEachStep(proxy, sabotage, false)
		}
		tr.audit()
	}, harness.Postgres, harness.MariaDB, harness.MySQL)
}

func (tr *trials) failEachStep(proxy *harness.Saboteur, sabotage harness.Sabotage, poisoned bool) {
	for step, spoiled := 1, true; spoiled; step++ {
		// This commit also shows whatever the last failure has left on the connection.
		harness.Eventually(tr.t, "a commit", func() bool { return tr.commit("between failures", false).Outcome == sink.Committed })
		name := fmt.Sprintf("%s at step %d, poisoned %t", sabotage, step, poisoned)
		var result sink.Result
		spoiled = proxy.During(sabotage, step, func() { result = tr.commit(name, poisoned) })
		require.True(tr.t, spoiled || step > 3, "%s: the proxy sees too few steps", name)
		if !poisoned {
			assert.NotEqual(tr.t, sink.Refused, result.Outcome, "%s: a good row is blamed for: %v", name, result.Err)
		}
	}
}

func TestSQLJoinLetsNoProcedureEndItsTransaction(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		db.Query(trialTable)
		tr := newTrials(t, db, db.DSN(), "SELECT 1")
		for i, ending := range []string{"COMMIT", "ROLLBACK", "START TRANSACTION", "CREATE TABLE IF NOT EXISTS other (n integer)"} {
			body, call := "\nDELIMITER //\nCREATE PROCEDURE put%d(n integer) BEGIN INSERT INTO numbers VALUES (n); %s; END //\nDELIMITER ;\nSELECT 1", "CALL put%d(?)"
			if db.Kind == harness.Postgres {
				body, call = "CREATE PROCEDURE put%d(n integer) LANGUAGE plpgsql AS 'BEGIN INSERT INTO numbers VALUES (n); %s; END'", "CALL put%d($1)"
			}
			db.Query(fmt.Sprintf(body, i, ending))
			tr.inbox = newInbox(t, db, database.Target{Query: fmt.Sprintf(call, i)})
			tr.commit(ending+", poisoned", true)
			if result := tr.commit(ending, false); db.Kind != harness.Postgres || !strings.Contains(ending, " ") {
				assert.Equal(t, sink.Unavailable, result.Outcome, ending)
				assert.ErrorContains(t, result.Err, "ends the transaction", ending)
			}
			tr.inbox, tr.beside = newInbox(t, db, numbersTarget), tr.inbox
			tr.commit(ending+", in a second output", true)
			tr.beside = nil
		}
		tr.audit()
	}, harness.Postgres, harness.MariaDB, harness.MySQL)
}

func TestSQLJoinedWriteToPostgresTakesTwoRoundTrips(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres)
	proxy := db.Server.Proxy(t)
	inbox := newInboxAt(t, db, db.DSNVia(proxy.Addr()), numbersTarget)
	db.Query(numberTable + "; " + inbox.DDL())
	turns, last := make(chan struct{}, 100), harness.ToClient
	proxy.Hook(func(c harness.Chunk) harness.Verdict {
		if c.Direction == harness.ToBroker && last == harness.ToClient {
			turns <- struct{}{}
		}
		last = c.Direction
		return harness.Pass
	})
	// The first commit logs in and looks up a type, and the driver pings a connection that has been idle.
	id := byte(0)
	harness.Eventually(t, "a commit in two round trips", func() bool {
		id++
		require.Equal(t, sink.Committed, inbox.Commit(t.Context(), workOf(id, int64(id))).Outcome)
		trips := len(turns)
		for range trips {
			<-turns
		}
		return trips == 2
	})
}
