package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// faultySQLite is the real driver, but for one step that fails without reaching it.
type faultySQLite struct {
	real driver.Driver
	path string
	left int // This counts down the steps to the one that fails.
}

func (f *faultySQLite) step(do func() error) error {
	if f.left--; f.left == 0 {
		return errors.New("sabotaged")
	}
	return do()
}

func (f *faultySQLite) Driver() driver.Driver { return f.real }

func (f *faultySQLite) Connect(context.Context) (driver.Conn, error) {
	conn, err := f.real.Open(f.path + "?_txlock=immediate&_pragma=synchronous(off)")
	return faultyConn{conn, f}, err
}

// faultyConn hides the driver's shortcuts, so that every statement is prepared and then run.
type faultyConn struct {
	driver.Conn
	*faultySQLite
}

func (c faultyConn) Prepare(query string) (statement driver.Stmt, err error) {
	err = c.step(func() error { statement, err = c.Conn.Prepare(query); return err })
	return faultyStatement{statement, c.faultySQLite}, err
}

func (c faultyConn) BeginTx(ctx context.Context, options driver.TxOptions) (tx driver.Tx, err error) {
	err = c.step(func() error { tx, err = c.Conn.(driver.ConnBeginTx).BeginTx(ctx, options); return err })
	return faultyTx{tx, c.faultySQLite}, err
}

type faultyStatement struct {
	driver.Stmt
	*faultySQLite
}

func (s faultyStatement) ExecContext(ctx context.Context, args []driver.NamedValue) (result driver.Result, err error) {
	err = s.step(func() error { result, err = s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args); return err })
	return result, err
}

type faultyTx struct {
	real driver.Tx
	*faultySQLite
}

func (tx faultyTx) Commit() error   { return tx.step(tx.real.Commit) }
func (tx faultyTx) Rollback() error { return tx.step(tx.real.Rollback) }

// The servers' turn is in tests/integration.
func TestAFailureAtAnyStepLeavesClaimsAndRowsTogetherInSQLite(t *testing.T) {
	// For a null, the first statement fails alone, and the second takes the whole transaction with it.
	for _, query := range []string{"INSERT INTO t VALUES (?)", "INSERT OR ROLLBACK INTO t VALUES (?)"} {
		for _, last := range []database.Value{"good", nil} {
			for step, failed := 1, true; failed; step++ {
				name := fmt.Sprintf("%s, step %d, last row %v", query, step, last)
				failed = failOneStep(t, name, query, step, last)
				require.True(t, failed || step > 3, name)
			}
		}
	}
}

func failOneStep(t *testing.T, name, query string, step int, last database.Value) (failed bool) {
	path := filepath.Join(t.TempDir(), "test.db")
	judge, err := sql.Open("sqlite", path+"?_pragma=synchronous(off)")
	require.NoError(t, err)
	defer judge.Close()
	faulty := &faultySQLite{real: judge.Driver(), path: path}
	db := &database.DB{Dialect: dialect, Config: database.Config{Timeout: time.Minute}, Pool: sql.OpenDB(faulty)}
	defer db.Close()
	inbox := db.NewOutput(database.Target{Query: query}).NewInbox("inbox", time.Hour)
	_, err = judge.Exec("CREATE TABLE t (a NOT NULL); " + inbox.DDL())
	require.NoError(t, err)

	faulty.left = step
	work := sink.Work{IDs: []sink.ID{{1}}, Writes: []sink.Write{changeOf(database.Row{"good"}, database.Row{last})}, Confirmed: time.Now()}
	outcome := inbox.Commit(t.Context(), work).Outcome
	failed, faulty.left = faulty.left <= 0, 0

	claimed, err := inbox.Claimed(t.Context(), work.IDs)
	require.NoError(t, err, name)
	assert.Equal(t, outcome == sink.Committed, len(claimed) == 1, name)
	assert.Equal(t, sink.Committed, inbox.Commit(t.Context(), sink.Work{IDs: []sink.ID{{2}}, Confirmed: time.Now()}).Outcome, name)
	var claims, rows int
	require.NoError(t, judge.QueryRow("SELECT count(*), (SELECT count(*) FROM t) FROM inbox WHERE claim_v1 = ?", work.IDs[0][:]).Scan(&claims, &rows))
	assert.Equal(t, [2]int{len(claimed), 2 * len(claimed)}, [2]int{claims, rows}, name)
	return failed
}

func TestAJoinRefusesASQLiteQueryThatEndsItsTransaction(t *testing.T) {
	db := openFile(t, "sqlite", "CREATE TABLE t (a)")
	verify := func(query string) error {
		return db.NewOutput(database.Target{Query: query}).NewInbox("inbox", time.Hour).VerifyTarget(t.Context())
	}
	for _, ending := range []string{"; COMMIT", ";\nend transaction", "; /* now */ ROLLBACK;", "; -- now\nCOMMIT"} {
		assert.ErrorContains(t, verify("INSERT INTO t VALUES (?)"+ending), "ends the transaction", ending)
	}
	assert.NoError(t, verify("INSERT OR ROLLBACK INTO t VALUES (CASE WHEN ? THEN 'a; end' END); DELETE FROM t WHERE a IS NULL"))
}
