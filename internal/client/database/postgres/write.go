package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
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
	kinds sync.Map // This caches a parameterKind for each type.
}

// write takes two round trips, however many rows there are. The first begins, claims, and asks
// for the types of the parameters. The second writes and commits. It leaves nothing prepared.
func (p *pipeline) write(ctx context.Context, w *database.Writer, c *database.Claim, rows []database.Row) error {
	return borrow(ctx, w.DB, func(conn *pgx.Conn) error {
		begun, err := begin(ctx, w, conn.PgConn(), c)
		if err == nil && c != nil {
			err = c.RuleOutPurgedRival(ctx)
		}
		if err != nil {
			return err
		}
		kinds, err := p.kindsOf(ctx, conn, begun.types)
		if err != nil {
			return w.DB.Blameless(err, sqlerr.WithoutValues)
		}
		var s script
		if err := addRows(w, &s, kinds, rows); err != nil {
			return err
		}
		if standbys := begun.value; standbys != "" {
			s.run(awaitStandby)
		}
		return commit(ctx, w, conn.PgConn(), &s)
	})
}

// begin is a single group, so that the claims are skipped if the BEGIN fails. Its answer has the types of one row.
// With no claim, which is always a write, it also has the names of the synchronous standbys.
func begin(ctx context.Context, w *database.Writer, conn *pgconn.PgConn, c *database.Claim) (answer, error) {
	var s script
	s.run("BEGIN")
	s.add(&pgproto3.Parse{Query: w.DB.LimitIdling}, &pgproto3.Bind{DestinationPortal: marker}, &pgproto3.Execute{Portal: marker})
	s.add(&pgproto3.Parse{Query: w.Single}, &pgproto3.Describe{ObjectType: 'S'})
	if c != nil {
		s.run(fmt.Sprintf("INSERT INTO %s (claim_v1, expires_ms) SELECT unnest($1::uuid[]), %s", c.Inbox.Table, c.Inbox.Expiry()), uuidArray(c))
	} else {
		s.run("SELECT current_setting('synchronous_standby_names', true)")
	}
	s.sync()
	answers, err := s.play(ctx, conn)
	if err != nil {
		return answer{}, w.DB.Blameless(err, sqlerr.WithoutValues)
	}
	switch begun := answers[0]; {
	case begun.err != nil && begun.described && c != nil:
		return begun, c.Failure(begun.err)
	case begun.err == nil && begun.status != 'T':
		return begun, errTransactionEnded
	default:
		return begun, w.DB.Blameless(begun.err, sqlerr.WithoutValues)
	}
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
func addRows(w *database.Writer, s *script, kinds []parameterKind, rows []database.Row) error {
	for _, row := range rows {
		if len(row) != len(kinds) {
			return sqlerr.ErrValueCount
		}
	}
	var args parameters
	for prepared := 0; len(rows) > 0; rows = rows[prepared:] {
		if n := w.NextChunk(rows); n != prepared {
			s.add(&pgproto3.Parse{Query: w.Statement(n)})
			s.sync()
			prepared = n
		}
		args.encode(rows[:prepared], kinds)
		s.add(&pgproto3.Bind{Parameters: args.values, ParameterFormatCodes: args.formats}, requireMarker, &pgproto3.Execute{})
		s.sync()
	}
	return nil
}

// commit sends the COMMIT along with the rows, since it does nothing after any error.
func commit(ctx context.Context, w *database.Writer, conn *pgconn.PgConn, s *script) error {
	s.add(requireMarker)
	s.run(w.DB.BeforeCommit)
	s.run("COMMIT")
	s.sync()
	answers, err := s.play(ctx, conn)
	if err != nil {
		return w.DB.Blameless(err, sqlerr.WithValues)
	}
	last := answers[len(answers)-1]
	for _, a := range answers[:len(answers)-1] {
		if a.status == 'I' {
			return errTransactionEnded // Any error is then about some other statement than ours.
		}
		if a.err != nil {
			return a.err
		}
	}
	if last.tag != "COMMIT" {
		return cmp.Or[error](last.err, errTransactionEnded)
	}
	return last.err
}

// kindsOf asks the catalogue, since a domain can hide a bytea or an array.
func (p *pipeline) kindsOf(ctx context.Context, conn *pgx.Conn, types []uint32) ([]parameterKind, error) {
	kinds := make([]parameterKind, len(types))
	for i, oid := range types {
		if known, ok := p.kinds.Load(oid); ok {
			kinds[i] = known.(parameterKind)
			continue
		}
		const query = "SELECT typsend = 'byteasend'::regproc, typcategory = 'A' FROM pg_catalog.pg_type WHERE oid = $1"
		if err := conn.QueryRow(ctx, query, oid).Scan(&kinds[i].bytea, &kinds[i].array); err != nil {
			return nil, err
		}
		p.kinds.Store(oid, kinds[i])
	}
	return kinds, nil
}
