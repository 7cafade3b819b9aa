package sqlite

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/epoch"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// rig stands in for the engine, and is the reader's observer. Each test runs in a bubble, whose clock SQLite does not share.
type rig struct {
	t       *testing.T
	db      *database.DB
	reader  *database.Reader
	session engine.Session

	mu      sync.Mutex
	rows    []*engine.Delivery
	status  engine.Status
	yielded bool
	deleted int
}

func (r *rig) Receive(arrivals []engine.Arrival, _ bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range arrivals {
		r.rows = append(r.rows, &engine.Delivery{Message: a.Message})
	}
	r.status.Held.Messages += int64(len(arrivals))
	r.status.InPipeline += len(arrivals)
}

func (r *rig) Status() engine.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

func (r *rig) Yield(engine.Moment)     { r.yielded = true }
func (r *rig) Deleted(rows int)        { r.deleted += rows }
func (r *rig) Failing(_, _ int64)      {}
func (r *rig) Failed(err error, _ int) { r.t.Error(err) }

// inRig gives a test a session on a table with the keys 1 to 6, which has read what the window allows.
func inRig(t *testing.T, window message.Amount, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		db := openFile(t, "sqlite", "PRAGMA synchronous = off; CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, payload DEFAULT (zeroblob(1000))); "+
			"INSERT INTO outbox (id) VALUES (1), (2), (3), (4), (5), (6)")
		r := &rig{t: t, db: db}
		r.reader = &database.Reader{
			Outbox: db.NewOutbox(database.Source{Table: "outbox", Key: "id"}), Window: window,
			PollInterval: time.Second, MaxBackoff: 10 * time.Second, Observer: r,
		}
		r.open()
		defer func() { r.session.Close(t.Context(), engine.Ending{}) }()
		test(r)
	})
}

func (r *rig) open() {
	r.rows, r.status, r.yielded = nil, engine.Status{}, false
	r.session, _ = r.reader.Open(r.t.Context())
	require.NoError(r.t, r.session.Start(r.t.Context(), r))
	r.session.Allow(r.reader.Window)
	synctest.Wait()
}

func (r *rig) reopen() {
	r.session.Close(r.t.Context(), engine.Ending{})
	r.open()
}

// pass changes the engine's status, and lets some time go by.
func (r *rig) pass(d time.Duration, change func(*engine.Status)) {
	r.mu.Lock()
	change(&r.status)
	r.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
}

func allFail(s *engine.Status) { s.InPipeline, s.Stuck = 0, s.Held.Messages }
func asItIs(*engine.Status)    {}

func (r *rig) commit(work engine.Work) engine.Result {
	result := r.session.Commit(r.t.Context(), work)
	if result.Outcome == transport.Committed {
		r.pass(0, func(s *engine.Status) { s.Held.Messages -= int64(len(work.Acks) + len(work.Letters)) })
	}
	return result
}

func (r *rig) received() (keys []int64) {
	for _, d := range r.rows {
		keys = append(keys, d.Message.(*database.Record).Key.(int64))
	}
	return keys
}

func (r *rig) list(column, table string) (values string) {
	require.NoError(r.t, r.db.Pool.QueryRow("SELECT coalesce(group_concat("+column+"), '') FROM "+table).Scan(&values))
	return values
}

func (r *rig) left() string   { return r.list("id", "outbox") }
func (r *rig) leased() string { return r.list("key_v1", "outbox_leases") }

func (r *rig) exec(statement string) {
	_, err := r.db.Pool.Exec(statement)
	require.NoError(r.t, err)
}

var threeRows = message.Amount{Messages: 3, Bytes: 1 << 20}

func TestRowsStayHeldUntilAllOfTheirLeaseAreSentOrTheSessionCloses(t *testing.T) {
	inRig(t, threeRows, func(r *rig) {
		r.commit(engine.Work{Acks: r.rows[1:2]})
		r.pass(time.Minute, asItIs)
		assert.Equal(r.t, "1,2,3", r.leased())

		r.reopen()
		assert.Equal(r.t, []int64{1, 3, 4}, r.received())
		assert.Equal(r.t, engine.Result{Outcome: transport.Committed}, r.commit(engine.Work{Acks: r.rows}))
		assert.Equal(r.t, "5,6", r.left())
		assert.Equal(r.t, 4, r.deleted)
	})
}

func TestTheWindowBoundsBytes(t *testing.T) {
	for bytes, want := range map[int64][]int64{1: {1}, 1500: {1, 2}} {
		inRig(t, message.Amount{Messages: 500, Bytes: bytes}, func(r *rig) {
			r.pass(time.Minute, allFail)
			assert.Equal(r.t, want, r.received())
		})
	}
}

func TestALeaseEndsOnceItsRowsCannotBeSent(t *testing.T) {
	for name, c := range map[string]struct {
		after  time.Duration
		change func(*engine.Status)
	}{
		"they wait for a retry":        {time.Second, allFail},
		"the engine is stalled":        {time.Second, func(s *engine.Status) { s.Stalled = true }},
		"the pipeline takes none":      {3 * time.Second, func(s *engine.Status) { s.InPipeline = 0 }},
		"the pipeline does not answer": {11 * time.Minute, asItIs},
	} {
		inRig(t, threeRows, func(r *rig) {
			r.commit(engine.Work{Acks: r.rows[:1]})
			r.pass(c.after, c.change)
			assert.Empty(r.t, r.leased(), name)
			assert.Equal(r.t, "2,3,4,5,6", r.left(), name)
		})
	}
}

func TestALooseRowIsDeletedOnlyIfItIsUnchangedAndFree(t *testing.T) {
	inRig(t, threeRows, func(r *rig) {
		r.pass(time.Second, allFail)
		r.exec("UPDATE outbox SET payload = 'new' WHERE id = 1; INSERT INTO outbox_leases VALUES (2, 'another', 1e18)")
		assert.Equal(r.t, transport.Committed, r.commit(engine.Work{Acks: r.rows}).Outcome)
		assert.Equal(r.t, "1,2,4,5,6", r.left())
	})
}

func TestOnlyRowsThatWereTriedAloneArePassedOverAndNotForGood(t *testing.T) {
	inRig(t, threeRows, func(r *rig) {
		r.pass(30*time.Second, allFail)
		require.False(r.t, r.yielded)
		for _, d := range r.rows {
			d.Message.(*database.Record).Tried(1, errors.New("no"))
		}
		r.pass(time.Second, asItIs)
		require.True(r.t, r.yielded)

		r.reopen()
		require.Equal(r.t, []int64{4, 5, 6}, r.received())
		r.commit(engine.Work{Acks: r.rows})
		r.session.Allow(message.Amount{Messages: 6, Bytes: 1 << 20})
		r.pass(12*time.Second, asItIs)
		assert.Equal(r.t, []int64{4, 5, 6, 1, 2, 3}, r.received())
	})
}

func TestALetterAndItsDeletionCommitTogether(t *testing.T) {
	inRig(t, threeRows, func(r *rig) {
		r.pass(time.Second, allFail)
		r.reader.DeadLetters = r.reader.Outbox.NewDeadLetters("dead")
		require.NoError(r.t, r.reader.DeadLetters.Create(r.t.Context()))
		move := func(i int) engine.Result {
			return r.commit(engine.Work{Letters: []engine.Letter{{Delivery: r.rows[i], Rule: epoch.MaxAttempts, Cause: errors.New("no")}}})
		}
		r.exec("UPDATE outbox SET payload = 'mended' WHERE id = 1")
		assert.Equal(r.t, transport.Refused, move(0).Outcome)
		assert.Equal(r.t, transport.Committed, move(1).Outcome)

		r.exec("CREATE TRIGGER keep BEFORE DELETE ON outbox BEGIN SELECT RAISE(ABORT, 'no'); END")
		r.reader.Observer = quiet{r}
		assert.Equal(r.t, transport.InDoubt, move(2).Outcome)
		assert.Error(r.t, r.session.Err())
		assert.Equal(r.t, "1,3,4,5,6", r.left())
		assert.Equal(r.t, "2", r.list("row_v1 ->> 'id'", "dead"))
	})
}

// quiet expects a failure.
type quiet struct{ *rig }

func (quiet) Failed(error, int) {}

func TestARowThatTheApplicationChangesWhileItIsLeasedIsSentAgain(t *testing.T) {
	inRig(t, threeRows, func(r *rig) {
		r.exec("UPDATE outbox SET payload = 'changed' WHERE id = 2; DELETE FROM outbox WHERE id = 3")
		assert.Equal(r.t, engine.Result{Outcome: transport.Committed}, r.commit(engine.Work{Acks: r.rows}))
		assert.Equal(r.t, "2,4,5,6", r.left())

		r.reopen()
		assert.Equal(r.t, []int64{2, 4, 5}, r.received())
		assert.Equal(r.t, "changed", r.rows[0].Message.(*database.Record).Columns["payload"])
	})
}
