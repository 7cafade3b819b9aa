package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/stdlib"
)

// marker is the name of a portal that each transaction opens, and which the server drops when the transaction ends.
const marker = "benthos_jms"

// requireMarker fails, and so skips the rest of its group, unless the transaction is still the one that was begun. A pooler
// can end a transaction and keep its client, and rows that were sent after that would otherwise commit one by one.
var requireMarker = &pgproto3.Describe{ObjectType: 'P', Name: marker}

var errTransactionEnded = errorf(unavailable, "the transaction ended before its commit, as when a pooler gives up on it")

// awaitStandby gives a transaction that has written nothing something to log, since its commit would otherwise not
// wait. Its query may have written nothing only because it found the rows of an earlier try, which the standby lacks.
const awaitStandby = "SELECT pg_logical_emit_message(true, 'benthos-jms', ''::text) WHERE txid_current_if_assigned() IS NULL"

// borrowPostgres lends the driver's own connection.
func (db *DB) borrowPostgres(ctx context.Context, use func(*pgx.Conn) error) error {
	return db.borrow(ctx, func(conn *sql.Conn) error {
		return conn.Raw(func(raw any) error { return use(raw.(*stdlib.Conn).Conn()) })
	})
}

// writePipelined takes two round trips, however many rows there are. The first begins, claims, and asks
// for the types of the parameters. The second writes and commits. It leaves nothing prepared.
func (w *Writer) writePipelined(ctx context.Context, c *claim, rows []Row) error {
	return w.db.borrowPostgres(ctx, func(conn *pgx.Conn) error {
		begun, err := w.begin(ctx, conn.PgConn(), c)
		if err == nil && c != nil {
			err = c.ruleOutPurgedRival(ctx)
		}
		if err != nil {
			return err
		}
		kinds, err := w.kindsOf(ctx, conn, begun.types)
		if err != nil {
			return err
		}
		var s script
		if err := w.addRows(&s, kinds, rows); err != nil {
			return err
		}
		if standbys := begun.value; standbys != "" {
			s.run(awaitStandby)
		}
		return w.commit(ctx, conn.PgConn(), &s)
	})
}

// begin is a single group, so that the claims are skipped if the BEGIN fails. Its answer has the types of one row.
// With no claim, which is always a write, it also has the names of the synchronous standbys.
func (w *Writer) begin(ctx context.Context, conn *pgconn.PgConn, c *claim) (answer, error) {
	var s script
	s.run("BEGIN")
	s.add(&pgproto3.Parse{Query: w.db.limitIdling()}, &pgproto3.Bind{DestinationPortal: marker}, &pgproto3.Execute{Portal: marker})
	s.add(&pgproto3.Parse{Query: w.single}, &pgproto3.Describe{ObjectType: 'S'})
	if c != nil {
		s.run(fmt.Sprintf("INSERT INTO %s (claim_v1, expires_ms) SELECT unnest($1::uuid[]), %s", c.inbox.table, c.inbox.expiry()), c.uuidArray())
	} else {
		s.run("SELECT current_setting('synchronous_standby_names', true)")
	}
	s.sync()
	answers, err := s.play(ctx, conn)
	if err != nil {
		return answer{}, w.db.blameless(err, withoutValues)
	}
	switch begun := answers[0]; {
	case begun.err != nil && begun.described && c != nil:
		return begun, c.failure(begun.err)
	case begun.err == nil && begun.status != 'T':
		return begun, errTransactionEnded
	default:
		return begun, w.db.blameless(begun.err, withoutValues)
	}
}

func (c *claim) uuidArray() []byte {
	text := append(make([]byte, 0, 33*len(c.ids)+2), '{')
	for i, id := range c.ids {
		if i > 0 {
			text = append(text, ',')
		}
		text = hex.AppendEncode(text, id[:])
	}
	return append(text, '}')
}

// addRows starts a group with each statement's values. The server's timer for an idle transaction runs only from
// a Sync to the end of the next message, and a replica that froze while it was sending must lose its locks.
func (w *Writer) addRows(s *script, kinds []parameterKind, rows []Row) error {
	for _, row := range rows {
		if len(row) != len(kinds) {
			return errValueCount
		}
	}
	var args parameters
	for prepared := 0; len(rows) > 0; rows = rows[prepared:] {
		if n := w.nextChunk(rows, w.db.maxParameters); n != prepared {
			s.add(&pgproto3.Parse{Query: w.statement(n)})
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
func (w *Writer) commit(ctx context.Context, conn *pgconn.PgConn, s *script) error {
	s.add(requireMarker)
	s.run(w.db.beforeCommit)
	s.run("COMMIT")
	s.sync()
	answers, err := s.play(ctx, conn)
	if err != nil {
		return w.db.blameless(err, withValues)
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
func (w *Writer) kindsOf(ctx context.Context, conn *pgx.Conn, types []uint32) ([]parameterKind, error) {
	kinds := make([]parameterKind, len(types))
	for i, oid := range types {
		if known, ok := w.parameterKinds.Load(oid); ok {
			kinds[i] = known.(parameterKind)
			continue
		}
		const query = "SELECT typsend = 'byteasend'::regproc, typcategory = 'A' FROM pg_catalog.pg_type WHERE oid = $1"
		if err := conn.QueryRow(ctx, query, oid).Scan(&kinds[i].bytea, &kinds[i].array); err != nil {
			return nil, w.db.blameless(err, withoutValues)
		}
		w.parameterKinds.Store(oid, kinds[i])
	}
	return kinds, nil
}
