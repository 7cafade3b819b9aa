package chaos

import (
	"fmt"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const readingOutbox = "Reading table outbox"

// An outboxCell relays from an outbox in some kind of database to a queue.
type outboxCell struct {
	pipelineCell
	database string
}

// outboxCells needs only one kind of broker. A short run starts no database server.
func outboxCells(kind harness.Kind) []outboxCell {
	one, two := pipelineCell{harness.AMQP, plain, false, 1}, pipelineCell{harness.AMQP, plain, false, 2}
	switch {
	case kind != harness.Artemis:
		return nil
	case *size == short:
		return []outboxCell{{one, harness.SQLite}}
	}
	return []outboxCell{{one, harness.SQLite}, {two, harness.Postgres}, {two, harness.MariaDB}}
}

// outboxSource is a table, whose dead letters go to another.
type outboxSource struct {
	db *harness.Database
	// left is the latest backlog, and since is when that last changed. witnesses counts the rows that backlog has added.
	left, witnesses int
	since           time.Time
}

func newOutboxSource(db *harness.Database) *outboxSource {
	db.Query("CREATE TABLE outbox (id bigint PRIMARY KEY)")
	return &outboxSource{db: db}
}

func (s *outboxSource) input(redelivery string) string { return s.inputAt(s.db.DSN(), "", redelivery) }

// inputAt takes further fields, each with a comma before it. The timeout is short, since SQLite keeps the rows of a
// killed replica for half of it.
func (s *outboxSource) inputAt(dsn, fields, redelivery string) string {
	return fmt.Sprintf(`sql_input: { driver: %s, dsn: %q, table: outbox, delete: true, timeout: 4s%s, redelivery: { dead_letter: dead, %s } },
    processors: [ mapping: 'root = if this.id < 0 { deleted() } else { this.id }' ]`, s.db.Driver(), dsn, fields, redelivery)
}

func (s *outboxSource) send(from, to int) {
	var tuples []string
	for number := from; number < to; number++ {
		tuples = append(tuples, fmt.Sprintf("(%d)", number))
	}
	s.db.Query("INSERT INTO outbox VALUES " + strings.Join(tuples, ","))
}

// backlog stands in for the application's next good row. A relay that takes up the failing rows of another, or of one
// that was killed, at the end of a burst has seen nothing succeed since. It takes five for an outage until such a row comes.
func (s *outboxSource) backlog() int {
	if left := s.db.Count("outbox WHERE id >= 0"); left != s.left {
		s.left, s.since = left, time.Now()
	} else if left >= 5 && time.Since(s.since) > 3*time.Second {
		s.witnesses, s.since = s.witnesses+1, time.Now()
		s.send(-s.witnesses, 1-s.witnesses)
	}
	return s.left
}

// connected has nothing to wait for, since a replica reads as soon as it has logged that it does.
func (s *outboxSource) connected(int) bool { return true }

// deadLetters keeps any repeat, since a row is moved only once.
func (s *outboxSource) deadLetters() []int {
	return s.db.Numbers(`SELECT replace(replace(row_v1, '{"id":', ''), '}', '') FROM dead`)
}

func (s *outboxSource) uncounted() string { return "from an outbox: it has no delivery count" }
