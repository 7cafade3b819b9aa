package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// marker is the name of a portal that each transaction opens, and which the server drops when the transaction ends.
const marker = "benthos_jms"

// requireMarker fails, and so skips the rest of its group, unless the transaction is still the one that was begun. A pooler
// can end a transaction and keep its client, and rows that were sent after that would otherwise commit one by one.
var requireMarker = &pgproto3.Describe{ObjectType: 'P', Name: marker}

// open begins a transaction that has the marker.
func (s *script) open(begin string, db *database.DB) {
	s.run(begin)
	s.add(&pgproto3.Parse{Query: db.LimitIdling}, &pgproto3.Bind{DestinationPortal: marker}, &pgproto3.Execute{Portal: marker})
}

var errTransactionEnded = sqlerr.Errorf(sqlerr.Unavailable, "the transaction ended before its commit, as when a pooler gives up on it")

// awaitStandby gives a transaction that has written nothing something to log, since its commit would otherwise not
// wait. Its query may have written nothing only because it found the rows of an earlier try, which the standby lacks.
const awaitStandby = "SELECT pg_logical_emit_message(true, 'benthos-jms', ''::text) WHERE txid_current_if_assigned() IS NULL"

// borrow lends the driver's own connection.
func borrow(ctx context.Context, db *database.DB, use func(*pgx.Conn) error) error {
	return db.Borrow(ctx, func(conn *sql.Conn) error {
		return conn.Raw(func(raw any) error { return use(raw.(*stdlib.Conn).Conn()) })
	})
}

func verifyWriter(ctx context.Context, w *database.Writer) error {
	return borrow(ctx, w.DB, func(conn *pgx.Conn) error {
		// A statement with a name would stay behind on one of a pooler's connections.
		if _, err := conn.PgConn().Prepare(ctx, "", w.Single, nil); err != nil || w.Target.Table == "" {
			return err
		}
		// PostgreSQL checks rights only when it plans a statement.
		_, err := conn.Exec(ctx, "EXPLAIN "+w.Single, make([]any, len(w.Target.Columns))...)
		if sqlerr.Refused(w.DB.Explain(err, sqlerr.WithoutValues)) {
			return nil // A column's domain may not take the null that stands in for a value.
		}
		return err
	})
}

// pipeline writes to one database.
type pipeline struct {
	types sync.Map // This has a dataType for each OID that has been met.
}

// write takes two round trips, however many rows there are. The first begins, claims, and asks
// for the types of the parameters and columns. The second writes and commits. It leaves nothing prepared.
func (p *pipeline) write(ctx context.Context, t *database.Write) error {
	return borrow(ctx, t.DB, func(conn *pgx.Conn) error {
		described, standbys, err := begin(ctx, t, conn.PgConn())
		if err == nil {
			err = t.RuleOutPurgedRivals(ctx)
		}
		if err != nil {
			return err
		}
		layouts := map[*database.Writer]layout{}
		for w, descriptions := range described {
			if layouts[w], err = p.layoutOf(ctx, conn, w, descriptions); err != nil {
				return w.Own(t.DB.Blameless(err, sqlerr.WithoutValues))
			}
		}
		s := script{naming: len(t.Steps) > len(layouts)}
		var owners []*database.Writer // This has the writer of each group.
		for _, step := range t.Steps {
			if err := addRows(step.Writer, &s, layouts[step.Writer], step.Rows); err != nil {
				return step.Own(err)
			}
			for len(owners) < s.groups {
				owners = append(owners, step.Writer)
			}
		}
		if standbys != "" {
			s.run(awaitStandby)
		}
		group, err := commit(ctx, t.DB, conn.PgConn(), &s)
		if err != nil && group < len(owners) {
			return owners[group].Own(blame(owners[group], layouts[owners[group]].Layout, err))
		}
		return err
	})
}

// begin is a single group, so that the claims are skipped if the BEGIN fails. It gives what layoutOf needs for each writer.
// With no claim, which is always a write, it also gives the names of the synchronous standbys.
func begin(ctx context.Context, t *database.Write, conn *pgconn.PgConn) (described map[*database.Writer][]description, standbys string, err error) {
	var s script
	s.open("BEGIN", t.DB)
	const opening = 2             // That many commands come before the claims.
	var owners []*database.Writer // This has the writer of each description.
	for _, w := range t.Writers() {
		s.describe(w.Single)
		owners = append(owners, w)
		for _, table := range w.Tables() {
			s.describe("SELECT * FROM " + table.String()) // It takes no right to describe a query that is never run.
			owners = append(owners, w)
		}
	}
	for _, c := range t.Claims {
		// As a subquery, the expiry is worked out once and not for each id.
		s.run(fmt.Sprintf("INSERT INTO %s (claim_v1, expires_ms) SELECT unnest($1::uuid[]), (SELECT %s)", c.Inbox.Table, c.Inbox.Expiry()), uuidArray(c))
	}
	if len(t.Claims) == 0 {
		s.run("SELECT current_setting('synchronous_standby_names', true)")
	}
	s.sync()
	answers, err := s.play(ctx, conn)
	if err != nil {
		return nil, "", t.DB.Blameless(err, sqlerr.WithoutValues)
	}
	begun := answers[0]
	switch claim := begun.completed - opening; {
	case begun.err == nil && begun.status != 'T':
		return nil, "", errTransactionEnded
	case begun.err != nil && claim >= 0 && len(begun.described) < len(owners):
		return nil, "", owners[len(begun.described)].Own(t.DB.Blameless(begun.err, sqlerr.WithoutValues))
	case begun.err != nil && claim >= 0 && claim < len(t.Claims):
		return nil, "", t.Claims[claim].Failure(begun.err)
	case begun.err != nil:
		return nil, "", t.DB.Blameless(begun.err, sqlerr.WithoutValues)
	}
	described = map[*database.Writer][]description{}
	for i, w := range owners {
		described[w] = append(described[w], begun.described[i])
	}
	return described, begun.value, nil
}

func uuidArray(c *database.Claim) []byte {
	text := append(make([]byte, 0, 33*len(c.IDs)+2), '{')
	for i, id := range c.IDs {
		if i > 0 {
			text = append(text, ',')
		}
		text = hex.AppendEncode(text, id[:])
	}
	return append(text, '}')
}

// addRows starts a group with each statement's values. The server's timer for an idle transaction runs only from
// a Sync to the end of the next message, and a replica that froze while it was sending must lose its locks.
func addRows(w *database.Writer, s *script, l layout, rows []database.Row) (err error) {
	var values []database.Value
	for n := 0; len(rows) > 0; rows = rows[n:] {
		n = w.NextChunk(rows)
		if values, err = l.Fit(values[:0], rows[:n]); err != nil {
			return err
		}
		name, fresh := s.prepare(w.StatementFor(l.Layout, values))
		if fresh {
			s.sync()
		}
		s.call(name, values, l.bytea, 0)
	}
	return nil
}

// commit sends the COMMIT along with the rows, since it does nothing after any error. It also gives the index of the
// group that failed, which is the last one's unless a statement is to blame.
func commit(ctx context.Context, db *database.DB, conn *pgconn.PgConn, s *script) (group int, err error) {
	s.closeNamed()
	s.add(requireMarker)
	s.run(db.BeforeCommit)
	s.run("COMMIT")
	s.sync()
	answers, err := s.play(ctx, conn)
	end := s.groups - 1
	if err != nil {
		return end, db.Blameless(err, sqlerr.WithValues)
	}
	for i, a := range answers[:end] {
		if a.status == 'I' {
			return end, errTransactionEnded // Any error is then about some other statement than ours.
		}
		if a.err != nil {
			return i, a.err
		}
	}
	if answers[end].tag != "COMMIT" {
		return end, cmp.Or[error](answers[end].err, errTransactionEnded)
	}
	return end, answers[end].err
}

// badParameter matches the context of a value that its type could not read.
var badParameter = regexp.MustCompile(`(?m)^unnamed portal parameter \$(\d+)`)

// blame names the column of a value, where the server gives only the number of its parameter.
func blame(w *database.Writer, layout database.Layout, err error) error {
	reported, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || len(layout) == 0 {
		return err
	}
	// The statement has been parsed once in this transaction, so only a cast that was added for a row can be at fault.
	if reported.Position > 0 && sqlerr.ClassOf(reported.Code) == "42" {
		return sqlerr.Errorf(sqlerr.BadRow, "a value is not an integer, where the query needs one (SQLSTATE %s)", reported.Code)
	}
	if match := badParameter.FindStringSubmatch(reported.Where); match != nil {
		if n, _ := strconv.Atoi(match[1]); n > 0 {
			return fmt.Errorf("%w in %s", w.DB.Explain(err, sqlerr.WithValues), layout[(n-1)%len(layout)].Name)
		}
	}
	return err
}
