package database

import (
	"context"
	"database/sql"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Call is one run of a statement. Its values have been fitted, and are of the types that every driver takes.
type Call struct {
	Text   string
	Values []Value
}

func newCall(text string, fitted []Value) Call {
	for i, v := range fitted {
		fitted[i] = plain(v)
	}
	return Call{text, fitted}
}

// Bundler runs many calls in a fixed number of round trips, with the same effect as one after another.
type Bundler interface {
	// Takes says how many of the first calls can go in one bundle, which may be none.
	Takes([]Call) int
	// Run stops at the first call that fails. It then gives the index of a call with the same text, or -1 if it cannot tell.
	Run(context.Context, *DB, *sql.Tx, []Call) (failed int, err error)
}

const (
	// MaxPrepared bounds the statements that one transaction keeps. A server has a limit for all its clients together.
	MaxPrepared = 32
	maxWaiting  = 1024
)

// statements are those that have been prepared in one transaction, by their text.
type statements map[string]*sql.Stmt

type preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

func (s statements) prepare(ctx context.Context, on preparer, text string) (*sql.Stmt, error) {
	if statement := s[text]; statement != nil {
		return statement, nil
	}
	if len(s) == MaxPrepared {
		s.close()
	}
	statement, err := on.PrepareContext(ctx, text)
	if err == nil {
		s[text] = statement
	}
	return statement, err
}

func (s statements) close() {
	for _, statement := range s {
		_ = statement.Close() // A broken connection fails the next step too.
	}
	clear(s)
}

// caller makes the calls of one transaction in order. Where the dialect has a Bundler, they wait until a flush.
type caller struct {
	db       *DB
	tx       *sql.Tx
	prepared statements // The transaction closes those that are left.
	waiting  []Call
	owners   []*Writer // This has the writer of each call that waits.
}

// call does not keep the values.
func (c *caller) call(ctx context.Context, w *Writer, call Call) error {
	if c.db.Bundler == nil {
		return c.alone(ctx, w, call)
	}
	if c.db.Bundler.Takes([]Call{call}) == 0 {
		if err := c.flush(ctx); err != nil {
			return err
		}
		return c.alone(ctx, w, call)
	}
	c.waiting, c.owners = append(c.waiting, Call{call.Text, slices.Clone(call.Values)}), append(c.owners, w)
	if len(c.waiting) == maxWaiting {
		return c.flush(ctx)
	}
	return nil
}

func (c *caller) flush(ctx context.Context) (err error) {
	calls, owners := c.waiting, c.owners
	c.waiting, c.owners = calls[:0], owners[:0]
	for n := 0; len(calls) > 0 && err == nil; calls, owners = calls[n:], owners[n:] {
		if n = c.db.Bundler.Takes(calls); n < 2 {
			n, err = 1, c.alone(ctx, owners[0], calls[0])
			continue
		}
		var failed int
		if failed, err = c.db.Bundler.Run(ctx, c.db, c.tx, calls[:n]); failed >= 0 {
			err = owners[failed].Own(err)
		}
	}
	return err
}

func (c *caller) alone(ctx context.Context, w *Writer, call Call) error {
	statement, err := c.prepared.prepare(ctx, c.tx, call.Text)
	if err != nil {
		return w.Own(c.db.Blameless(err, sqlerr.WithoutValues))
	}
	_, err = statement.ExecContext(ctx, call.Values...)
	return w.Own(err)
}
