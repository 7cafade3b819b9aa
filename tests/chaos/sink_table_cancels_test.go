package chaos

import (
	"context"
	"database/sql"
	"slices"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// cancelInterval lets some commits through, and spoils others at every step.
const cancelInterval = 2 * time.Millisecond

func underCancels(t *testing.T, tb *table) {
	tb.via = tb.db.Server.Proxy(t)
	tb.ownFaults = slices.Concat(onceEach(sinkFaults), crashes(tb.db.Server, tb.via), tb.cancels(t, 60))
}

// cancels gives a fault that goes on for the rest of its step.
func (tb *table) cancels(t *testing.T, times int) []sinkFault {
	t.Cleanup(func() {
		t.Logf("%d statements were cancelled", tb.cancelled.Load())
		assert.Positive(t, tb.cancelled.Load(), "no cancel met a statement, so they prove nothing")
	})
	return []sinkFault{{name: "cancels", at: claiming, times: times, heal: func(r *sinkRun, _ int) {
		tb.cancelDuring(r.t, func() { r.advanceTo(r.step.end) })
	}}}
}

// cancelDuring keeps cancelling whatever the replicas have the database do.
func (tb *table) cancelDuring(t *testing.T, wait func()) {
	driver, cancelAll := "pgx", cancelOnPostgres
	if tb.db.Kind == harness.MySQL {
		driver, cancelAll = "mysql", cancelOnMySQL
	}
	admin, err := sql.Open(driver, tb.db.DSN())
	require.NoError(t, err)
	defer admin.Close()

	var cancelling sync.WaitGroup
	defer cancelling.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cancelling.Go(func() {
		for tick := time.Tick(cancelInterval); ctx.Err() == nil; <-tick {
			assert.NoError(t, cancelAll(admin))
		}
	})
	wait()
}

func cancelOnPostgres(admin *sql.DB) error {
	_, err := admin.Exec("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE starts_with(application_name, $1)", replicaPrefix)
	return err
}

// cancelOnMySQL cannot use information_schema, which fails while some statement holds bytes that are not text.
func cancelOnMySQL(admin *sql.DB) error {
	sessions, err := admin.Query("SHOW PROCESSLIST")
	if err != nil {
		return err
	}
	defer sessions.Close()
	var kills []string
	for sessions.Next() {
		var id, schema, statement, other sql.NullString
		if err := sessions.Scan(&id, &other, &other, &schema, &other, &other, &other, &statement); err != nil {
			return err
		}
		if schema.Valid && statement.String != "SHOW PROCESSLIST" {
			kills = append(kills, "KILL QUERY "+id.String)
		}
	}
	for _, kill := range kills {
		_, _ = admin.Exec(kill) // The connection may have ended since.
	}
	return sessions.Err()
}
