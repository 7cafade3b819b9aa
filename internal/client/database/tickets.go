package database

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// A row's key and columns do not tell a row that comes again after a crash from an equal one that was inserted later, or
// from one in another database. A sink would drop both as repeats. So before a sink claims a row, the row is given a
// random ticket, in a second table. Every replica finds the same ticket, which is deleted together with the row.
//
// A row may change between its write and its deletion. If its first ticket stayed behind, a later row with the first
// columns would find that, and be dropped. So a key has one ticket at a time, which names the columns that it is for.
//
// That table is a stored format, whose version is in the name of its key. key_v1 is the message id that the row would
// have with no columns, and a ticket is the row's message id followed by random text.
const ticketDDL = "CREATE TABLE %s (key_v1 VARCHAR(64) PRIMARY KEY, ticket VARCHAR(96) NOT NULL)"

func (o *Outbox) ticketName() string  { return o.Source.Table + "_tickets" }
func (o *Outbox) ticketTable() string { return o.DB.QuoteTable(o.ticketName()) }

// TicketDDL gives the statement that creates the table of tickets.
func (o *Outbox) TicketDDL() string { return fmt.Sprintf(ticketDDL, o.ticketTable()) }

// VerifyTickets finds a missing table or right, and a table that a rollback would not restore. It changes nothing.
func (o *Outbox) VerifyTickets(ctx context.Context) error {
	for _, statement := range []string{"INSERT INTO %[1]s (key_v1, ticket) SELECT key_v1, ticket FROM %[1]s WHERE 1 = 0", "DELETE FROM %s WHERE 1 = 0"} {
		if _, err := o.DB.exec(ctx, fmt.Sprintf(statement, o.ticketTable())); err != nil {
			return o.setUpFailure(err)
		}
	}
	return o.setUpFailure(o.DB.verifyTransactional(ctx, "FROM "+o.ticketTable()))
}

// CreateTickets creates the table unless it exists, and verifies it. Of replicas that race, one does, and the others find it.
func (o *Outbox) CreateTickets(ctx context.Context) error {
	if err := o.VerifyTickets(ctx); sqlerr.CauseOf(err) != sqlerr.MissingTable {
		return err
	}
	_, refusal := o.DB.exec(ctx, o.TicketDDL())
	if err := o.VerifyTickets(ctx); refusal == nil || sqlerr.CauseOf(err) != sqlerr.MissingTable {
		return err
	}
	return o.setUpFailure(refusal)
}

func (o *Outbox) ticketFailure(err error) error {
	if err == nil {
		return nil
	}
	return o.failure("keep the tickets of", err, sqlerr.WithoutValues)
}

// setUpFailure is ticketFailure at a start, when the likely cause is a missing table or right.
func (o *Outbox) setUpFailure(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w. For transactions: join, the user needs SELECT, INSERT and DELETE on a table made by: %s",
		o.ticketFailure(err), o.TicketDDL())
}

// issue gives the key of each row the ticket that it has in the table, or a new one.
func (o *Outbox) issue(ctx context.Context, rows []*Record) (tickets map[string]string, err error) {
	ctx, cancel := o.DB.bound(ctx)
	defer cancel()
	try := func(tx *sql.Tx) (err error) {
		if err := run(ctx, tx, o.DB.LimitIdling); err != nil {
			return err
		}
		if tickets, err = o.ticketsOf(ctx, tx, rows); err != nil {
			return err
		}
		lacking := slices.DeleteFunc(slices.Clone(rows), func(row *Record) bool { return tickets[row.keyID] != "" })
		// One random text serves them all, since a ticket counts only together with its row's id.
		random := rand.Text()
		for chunk := range slices.Chunk(lacking, MaxIDs) {
			tuples := make([]string, len(chunk))
			for i, row := range chunk {
				ticket := row.MessageID + random // Neither part can hold a quote.
				tuples[i], tickets[row.keyID] = o.DB.parameters(i, 1)+",'"+ticket+"'", ticket
			}
			if _, err := tx.ExecContext(ctx, o.DB.Insert(o.ticketTable(), "key_v1, ticket", tuples), keyIDsOf(chunk)...); err != nil {
				return err
			}
		}
		return nil
	}
	// Two replicas may have a loose row, and the second to insert its ticket then finds the first one's.
	if err = o.DB.Transact(ctx, try); sqlerr.CauseOf(o.DB.Explain(err, sqlerr.WithoutValues)) == sqlerr.DuplicateKey {
		err = o.DB.Transact(ctx, try)
	}
	return tickets, o.failure("keep the tickets of", err, sqlerr.WithoutValues)
}

// revoke deletes the tickets that the keys of some rows have had from before those changed, and reports whether there were
// any. It names each ticket, since another replica may have replaced it meanwhile.
func (o *Outbox) revoke(ctx context.Context, rows []*Record, tickets map[string]string) (revoked bool, _ error) {
	statement := fmt.Sprintf("DELETE FROM %s WHERE key_v1 = %s AND ticket = %s", o.ticketTable(), o.DB.parameters(0, 1), o.DB.parameters(1, 1))
	for _, row := range rows {
		if ticket := tickets[row.keyID]; !strings.HasPrefix(ticket, row.MessageID) {
			if deleted, err := o.DB.exec(ctx, statement, row.keyID, ticket); err != nil || deleted == 0 {
				return false, cmp.Or(o.ticketFailure(err), errSettledElsewhere)
			}
			revoked = true
		}
	}
	return revoked, nil
}

// ticketsOf gives the tickets that the table has for some rows, by the ids of their keys.
func (o *Outbox) ticketsOf(ctx context.Context, q Querier, rows []*Record) (map[string]string, error) {
	tickets := make(map[string]string, len(rows))
	var id, ticket string
	for chunk := range slices.Chunk(rows, MaxIDs) {
		query := fmt.Sprintf("SELECT key_v1, ticket FROM %s WHERE key_v1 IN (%s)", o.ticketTable(), o.DB.parameters(0, len(chunk)))
		if err := Each(ctx, q, query, keyIDsOf(chunk), []any{&id, &ticket}, func() error {
			tickets[id] = ticket
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return tickets, nil
}

var errSettledElsewhere = errors.New("some of these rows have changed, or another replica has delivered and deleted them")

// current leaves out the rows whose ticket has gone. Those have changed, or another replica has deleted them, and an equal
// row may have taken their place.
func (o *Outbox) current(ctx context.Context, q Querier, rows []*Record) ([]*Record, error) {
	tickets, err := o.ticketsOf(ctx, q, ticketed(rows))
	return slices.DeleteFunc(slices.Clone(rows), func(row *Record) bool { return row.ticket != "" && tickets[row.keyID] != row.ticket }), err
}

// voidTickets deletes the tickets of rows that the same transaction deletes.
func (o *Outbox) voidTickets(ctx context.Context, tx *sql.Tx, rows []*Record) error {
	for chunk := range slices.Chunk(ticketed(rows), MaxIDs) {
		statement := fmt.Sprintf(o.DB.Delete, o.ticketTable(), "key_v1", o.DB.parameters(0, len(chunk)), o.DB.quote(WithoutSchema(o.ticketName())))
		if _, err := tx.ExecContext(ctx, statement, keyIDsOf(chunk)...); err != nil {
			return err
		}
	}
	return nil
}

func ticketed(rows []*Record) []*Record {
	return slices.DeleteFunc(slices.Clone(rows), func(row *Record) bool { return row.ticket == "" })
}

func keyIDsOf(rows []*Record) []any {
	ids := make([]any, len(rows))
	for i, row := range rows {
		ids[i] = row.keyID
	}
	return ids
}
