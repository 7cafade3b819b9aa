package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const waitingForStandby = "pg_stat_activity WHERE wait_event = 'SyncRep'"

// whileWaiting runs work, and calls interrupt if that comes to wait for the standby.
func whileWaiting(t *testing.T, db *harness.Database, interrupt func(), work func()) {
	t.Helper()
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	harness.Eventually(t, "the work to end", func() bool {
		select {
		case <-done:
			return true
		default:
			if db.Count(waitingForStandby) > 0 {
				interrupt()
			}
			return false
		}
	})
}

// PostgreSQL keeps a commit whose wait for the standby is cut short, and shows it to everyone.
func TestSQLTakesNothingAsWrittenThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	db := harness.PrivateServer(t, harness.Postgres).NewDatabase(t)
	// The user has the fewest rights that the manual allows, and is shown no warnings.
	db.Query(fmt.Sprintf(`CREATE TABLE numbers (n integer UNIQUE); %s; CREATE USER app; ALTER USER app SET client_min_messages = error;
		GRANT USAGE ON SCHEMA %s TO app; GRANT INSERT ON numbers TO app; GRANT SELECT, INSERT, DELETE ON jms_inbox TO app`,
		newInbox(t, db, numbersTarget).DDL(), db.Schema))
	standby := db.AddStandby(t)
	dsn := db.DSNAs("app", standby.Server.Addr()+","+db.Server.Addr()) + "&target_session_attrs=read-write"
	standby.CutOff()
	unjoined := openAt(t, db, dsn).NewOutput(database.Target{Query: "INSERT INTO numbers VALUES ($1) ON CONFLICT DO NOTHING"})
	var ids []sink.ID

	for i, how := range []string{"pg_cancel_backend", "pg_terminate_backend", "the client's timeout"} {
		interrupted := func(work func(context.Context)) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			interrupt := giveUp
			if i < 2 {
				interrupt = func() { db.Query("SELECT " + how + "(pid) FROM " + waitingForStandby) }
			}
			whileWaiting(t, db, interrupt, func() { work(ctx) })
			harness.Eventually(t, "the server to stop waiting", func() bool { return db.Count(waitingForStandby) == 0 })
		}
		work := workOf(byte(i), int64(i))
		ids = append(ids, work.IDs...)
		interrupted(func(ctx context.Context) {
			assert.Equal(t, sink.Unavailable, newInboxAt(t, db, dsn, numbersTarget).Commit(ctx, work).Outcome, how)
		})
		interrupted(func(ctx context.Context) {
			_, err := newInboxAt(t, db, dsn, numbersTarget).Claimed(ctx, work.IDs)
			assert.Error(t, err, "another replica trusts the claim, after %s", how)
		})
		for _, try := range []string{"first try", "retry, which writes nothing"} {
			interrupted(func(ctx context.Context) {
				err := unjoined.Write(ctx, changeOf(database.Row{int64(3 + i)}))
				assert.Error(t, err, "an unjoined %s, after %s", try, how)
				assert.False(t, sqlerr.Refused(err))
			})
		}
	}
	require.Equal(t, harness.Numbers(6), db.Numbers(allNumbers))
	require.Zero(t, standby.Count("numbers"))

	standby.Rejoin()
	claimed, err := newInboxAt(t, db, dsn, numbersTarget).Claimed(t.Context(), ids)
	require.NoError(t, err)
	assert.Len(t, claimed, 3)
	assert.NoError(t, unjoined.Write(t.Context(), changeOf(database.Row{int64(3)})))
	db.Server.Kill(t)
	standby.Promote()
	assert.Equal(t, harness.Numbers(6), standby.Numbers(allNumbers))
	assert.Equal(t, 3, standby.Count("jms_inbox"))
}

// A session that is read-only stands for one that has reached the demoted node, since only a new one can write.
func TestSQLLeavesAConnectionThatIsReadOnly(t *testing.T) {
	t.Parallel()
	harness.EachDatabase(t, func(t *testing.T, db *harness.Database) {
		newOutbox(db, 1)
		db.Query(numberTable + "; " + newInbox(t, db, numbersTarget).DDL())
		demote := "SET SESSION TRANSACTION READ ONLY"
		if db.Kind == harness.Postgres {
			demote = "SET default_transaction_read_only = on"
		}
		ctx, source := t.Context(), database.Source{Table: "outbox", Key: "id"}
		inbox := func(pool *database.DB) *database.Inbox {
			return pool.NewOutput(numbersTarget).NewInbox("jms_inbox", week)
		}
		for name, use := range map[string]func(*database.DB) error{
			"an unjoined write": func(pool *database.DB) error {
				return pool.NewOutput(numbersTarget).Write(ctx, changeOf(database.Row{int64(1)}))
			},
			"a joined write":      func(pool *database.DB) error { return inbox(pool).Commit(ctx, workOf(1, int64(1))).Err },
			"the inbox's check":   func(pool *database.DB) error { return inbox(pool).Verify(ctx) },
			"the outbox's check":  func(pool *database.DB) error { return pool.NewOutbox(source).Verify(ctx) },
			"reading from outbox": func(pool *database.DB) error { return leaseAndFree(ctx, pool.NewOutbox(source)) },
		} {
			pool, err := database.Open(database.Config{Driver: db.Driver(), DSN: db.DSN(), Init: demote, Timeout: time.Hour, Connections: 1})
			require.NoError(t, err)
			_, err = pool.Connect(ctx)
			require.NoError(t, err)
			assert.Regexp(t, "(?i)read.only", use(pool), name)
			assert.NoError(t, use(pool), name)
			pool.Close()
		}
	}, harness.Postgres, harness.MariaDB, harness.MySQL)
}

func leaseAndFree(ctx context.Context, outbox *database.Outbox) error {
	lease, err := outbox.Lease(ctx, database.Selection{Limit: 1})
	if err != nil {
		return err
	}
	_, err = lease.Finish(ctx, nil, nil)
	return err
}

func TestSQLLeavesNothingPreparedBehindPgBouncer(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.Postgres).PgBouncer(t)
	db.Query(numberTable)
	// Two transactions at once have the pooler open both of its connections, between which it then alternates.
	newOutbox(db, 2)
	pool := openAt(t, db, db.DSN())
	outbox := pool.NewOutbox(database.Source{Table: "outbox", Key: "id"})
	first, err := outbox.Lease(t.Context(), database.Selection{Limit: 1})
	require.NoError(t, err)
	require.NoError(t, leaseAndFree(t.Context(), outbox))
	_, err = first.Finish(t.Context(), first.Records, nil)
	require.NoError(t, err)

	writer := pool.NewOutput(numbersTarget)
	inbox := writer.NewInbox("jms_inbox", week)
	for _, step := range []func(context.Context) error{writer.Verify, inbox.Create, inbox.Verify, outbox.Verify} {
		require.NoError(t, step(t.Context()))
	}
	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), workOf(0, int64(0))))
	assert.NoError(t, writer.Write(t.Context(), changeOf(database.Row{int64(1)})))
	assert.Equal(t, harness.Numbers(2), db.Numbers(allNumbers))
	assert.Equal(t, []int{0, 0}, []int{db.Count("pg_prepared_statements"), db.Count("pg_prepared_statements")})
}
