package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A joined output must wait out these faults, since a row that it blamed for one could be dead-lettered.

func TestSQLBlamesNoRowForARefusedSession(t *testing.T) {
	t.Parallel()
	// Each server refuses with a code that, from a statement, would point at a row.
	cases := map[string]struct{ login, parameter, code string }{
		harness.Postgres: {parameter: "&default_transaction_isolation=canary", code: "22023"},
		harness.MariaDB:  {login: "ACCOUNT LOCK", code: "4151"},
		harness.MySQL:    {login: "ACCOUNT LOCK", code: "3118"},
	}
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		c, user := cases[db.Kind], db.Schema
		db.Query(numberTable + "; CREATE USER " + user + " " + c.login)
		require.NoError(t, newInbox(t, db, numbersTarget).Create(t.Context()))
		refused := newInboxAt(t, db, db.DSNAs(user, db.Server.Addr())+c.parameter, numbersTarget)

		result := refused.Commit(t.Context(), workOf(1, int64(1)))
		assert.Equal(t, sink.Unavailable, result.Outcome)
		require.ErrorContains(t, result.Err, c.code)
		assert.NotContains(t, result.Err.Error(), sqlCanary)
	}, harness.Postgres, harness.MariaDB)
}

func TestSQLBlamesNoRowForATriggerWhoseDefinerIsGone(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.MariaDB)
	db.Query(numberTable + "; CREATE DEFINER = departed TRIGGER stamp BEFORE INSERT ON numbers FOR EACH ROW SET NEW.n = NEW.n")
	inbox := newInbox(t, db, numbersTarget)
	require.NoError(t, inbox.Create(t.Context()))

	result := inbox.Commit(t.Context(), workOf(1, int64(1)))
	assert.Equal(t, sink.Unavailable, result.Outcome)
	require.ErrorContains(t, result.Err, "definer")

	db.Query("DROP TRIGGER stamp")
	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), workOf(1, int64(1))))
}

func TestSQLBlamesNoRowForASequenceThatHasRunOut(t *testing.T) {
	t.Parallel()
	tables := map[string]string{
		harness.Postgres: "CREATE TABLE numbers (n integer, id smallserial); SELECT setval('numbers_id_seq', 32767)",
		harness.MariaDB:  "CREATE TABLE numbers (n integer, id tinyint AUTO_INCREMENT PRIMARY KEY); INSERT INTO numbers VALUES (0, 127)",
	}
	for kind, table := range tables {
		db := harness.NewDatabase(t, kind)
		db.Query(table)
		inbox := newInbox(t, db, numbersTarget)
		require.NoError(t, inbox.Create(t.Context()))
		result := inbox.Commit(t.Context(), workOf(1, int64(1)))
		assert.Equal(t, sink.Unavailable, result.Outcome, kind)
		assert.ErrorContains(t, result.Err, "run out of numbers", kind)
	}
}
