package sqlite

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

func TestTheSettingsOfEachJoinedOutputHoldInASharedTransaction(t *testing.T) {
	file := filepath.Join(t.TempDir(), "test.db")
	open := func(table, init string, value int64) (*database.DB, database.Part) {
		db, err := database.OpenJoined(database.Config{Driver: "sqlite", DSN: file, Init: init, Timeout: time.Minute})
		require.NoError(t, err)
		t.Cleanup(db.Close)
		_, err = db.Connect(t.Context())
		require.NoError(t, err)
		inbox := db.NewOutput(database.Target{Table: table, Columns: []string{"a"}}).NewInbox("inbox", time.Hour)
		require.NoError(t, inbox.Create(t.Context()))
		work := sink.Work{IDs: []sink.ID{{1}}, Writes: []sink.Write{changeOf(database.Row{value})}, Confirmed: time.Now()}
		return db, database.Part{Inbox: inbox, Work: work, Places: []int{0}}
	}
	first, parent := open("parent", "CREATE TABLE parent (a PRIMARY KEY)", 1)
	second, orphan := open("child", "PRAGMA foreign_keys = ON; CREATE TABLE child (a REFERENCES parent)", 2)
	result := database.Commit(t.Context(), parent, orphan)
	assert.Equal(t, sink.Refused, result.Outcome)
	assert.ErrorContains(t, result.Err, "cannot write to table child: ")

	first.Close()
	require.NoError(t, second.Pool.Ping())
	second.Close()
	assert.Error(t, second.Pool.Ping())
}

func TestASourceInTheSameFileCanConfirmAnOldCommit(t *testing.T) {
	db := openFile(t, "sqlite", "CREATE TABLE t (a); CREATE TABLE leases (a)")
	source, err := database.Open(database.Config{Driver: "sqlite", DSN: db.Config.DSN + "?_busy_timeout=1", Timeout: time.Minute})
	require.NoError(t, err)
	defer source.Close()
	inbox := db.NewOutput(database.Target{Table: "t", Columns: []string{"a"}}).NewInbox("inbox", time.Hour)
	require.NoError(t, inbox.Create(t.Context()))

	confirmations := 0
	work := sink.Work{IDs: []sink.ID{{1}}, Confirmed: time.Now().Add(-time.Hour), Confirm: func(ctx context.Context) error {
		confirmations++
		_, err := source.Pool.ExecContext(ctx, "INSERT INTO leases VALUES (1)")
		return err
	}}
	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), work))
	assert.Equal(t, 1, confirmations)
}

// The first confirmation stands for a freeze that outlasts the retention, between the source's answer and the claim.
func TestAConfirmationThatHasGoneStaleIsAskedForAgain(t *testing.T) {
	const retention = 20 * time.Millisecond
	db := openFile(t, "sqlite", "CREATE TABLE t (a)")
	inbox := db.NewOutput(database.Target{Table: "t", Columns: []string{"a"}}).NewInbox("inbox", retention)
	require.NoError(t, inbox.Create(t.Context()))
	frozen, thaw := context.WithCancel(t.Context())
	work := sink.Work{IDs: []sink.ID{{1}}, Confirm: func(context.Context) error {
		lost := frozen.Err()
		time.AfterFunc(retention, thaw)
		<-frozen.Done()
		return lost
	}}
	result := inbox.Commit(t.Context(), work)
	assert.Equal(t, sink.Unavailable, result.Outcome)
	assert.ErrorContains(t, result.Err, "another replica may have had these messages")
}
