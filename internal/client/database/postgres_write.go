package database

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// writePipelined takes two round trips, however many rows there are. The first begins, claims, and asks
// for the types of the parameters. The second writes and commits. It leaves nothing prepared.
//
// A Sync follows every statement, because only a Sync starts the server's timer for an idle transaction.
// Without them, a replica that froze while it was sending would keep its locks.
func (w *Writer) writePipelined(ctx context.Context, c *claim, rows []Row) error {
	pooled, err := w.db.pool.Conn(ctx)
	if err != nil {
		return w.db.blameless(err, withValues) // The error of a login can quote the DSN.
	}
	defer pooled.Close()
	return pooled.Raw(func(raw any) error {
		conn := raw.(*stdlib.Conn).Conn()
		defer func() {
			if conn.PgConn().TxStatus() != 'I' {
				_, _ = conn.Exec(ctx, "ROLLBACK") // If this fails, the pool discards the connection.
			}
		}()
		types, err := w.begin(ctx, conn.PgConn(), c)
		if err == nil && c != nil {
			err = c.ruleOutPurgedRival(ctx)
		}
		if err != nil {
			return err
		}
		kinds, err := w.kindsOf(ctx, conn, types)
		if err != nil {
			return err
		}
		return w.finish(ctx, conn.PgConn(), kinds, rows)
	})
}

// begin returns the type of each parameter of one row.
func (w *Writer) begin(ctx context.Context, conn *pgconn.PgConn, c *claim) ([]uint32, error) {
	p := conn.StartPipeline(ctx)
	defer p.Close()
	p.SendQueryParams("BEGIN", nil, nil, nil, nil)
	p.SendQueryParams(w.db.limitIdling(), nil, nil, nil, nil)
	p.SendPrepare("", w.single, nil)
	p.SendPipelineSync()
	if c != nil {
		p.SendQueryParams(fmt.Sprintf("INSERT INTO %s (claim_v1, expires_ms) SELECT unnest($1::uuid[]), %s", c.inbox.table, c.inbox.expiry()),
			[][]byte{c.uuidArray()}, nil, nil, nil)
		p.SendPipelineSync()
	}
	if err := p.Flush(); err != nil {
		return nil, err
	}
	described, err := readToSync(p)
	if err != nil {
		return nil, w.db.blameless(err, withoutValues)
	}
	if c != nil {
		_, err = readToSync(p)
		err = c.failure(err)
	}
	return described.ParamOIDs, err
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

// finish sends the COMMIT without waiting, since after any error the server takes it for a ROLLBACK.
func (w *Writer) finish(ctx context.Context, conn *pgconn.PgConn, kinds []parameterKind, rows []Row) error {
	for _, row := range rows {
		if len(row) != len(kinds) {
			return errValueCount
		}
	}
	p := conn.StartPipeline(ctx)
	defer p.Close()
	syncs := 0
	sync := func() { p.SendPipelineSync(); syncs++ }
	var args parameters
	for prepared := 0; len(rows) > 0; rows = rows[prepared:] {
		if n := w.nextChunk(rows, w.db.maxParameters); n != prepared {
			p.SendPrepare("", w.statement(n), nil)
			sync()
			prepared = n
		}
		args.encode(rows[:prepared], kinds)
		p.SendQueryPrepared("", args.values, args.formats, nil)
		sync()
	}
	p.SendQueryParams("COMMIT", nil, nil, nil, nil)
	sync()
	err := p.Flush()
	for ; syncs > 0 && err == nil; syncs-- {
		_, err = readToSync(p)
	}
	return cmp.Or(err, p.Close())
}

// readToSync reads the answers up to the next Sync, and returns the description among them, if any.
func readToSync(p *pgconn.Pipeline) (described *pgconn.StatementDescription, err error) {
	for err == nil {
		var answer any
		if answer, err = p.GetResults(); err != nil {
			break
		}
		switch answer := answer.(type) {
		case *pgconn.StatementDescription:
			described = answer
		case *pgconn.ResultReader:
			_, err = answer.Close()
		case *pgconn.PipelineSync:
			return described, nil
		default:
			err = errConnectionLost
		}
	}
	return nil, err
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
