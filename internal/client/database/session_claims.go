package database

import (
	"context"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// Origin names the table in the ids that a sink claims, which are a stored format. A row of an outbox has a ticket, which
// says enough. One that is only read has none, so its database is named too.
func (o *Outbox) Origin() sink.Origin {
	if o.Source.Kept {
		return sink.Origin{Name: "table\x00" + o.DB.Locate(o.DB.Config.DSN)}
	}
	return sink.Origin{Name: "outbox\x00", Exact: true}
}

// Identify is the engine.Claimable's.
func (s *session) Identify(m engine.Message, _ string) (sink.Identity, error) {
	row := m.(*Record)
	return sink.OfContent(row.MessageID, []byte(row.ticket)), nil
}

// Enrol is the engine.Enroller's. It gives the rows their tickets.
func (s *session) Enrol(ctx context.Context, deliveries []*engine.Delivery) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var rows []*Record
	for _, d := range deliveries {
		if row := d.Message.(*Record); row.ticket == "" {
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 && s.Err() == nil {
		s.endOn(s.enrol(ctx, rows))
	}
	return s.Err()
}

func (s *session) enrol(ctx context.Context, rows []*Record) error {
	if !s.keepsTickets {
		if err := s.Outbox.CreateTickets(ctx); err != nil {
			return err
		}
		s.keepsTickets = true
	}
	for _, row := range rows {
		row.keyID, _ = messageID(s.Outbox.Source.Table, row.hashedKey, nil) // The row's own id has shown that the key can be hashed.
	}
	tickets, err := s.Outbox.issue(ctx, rows)
	if err != nil {
		return err
	}
	// A row that another replica has sent and deleted would be sent again under its new ticket. So the rows must prove to
	// be in the table still, now that the tickets are.
	unproven := rows
	if s.lease != nil && s.lease.holds(ctx) {
		unproven = slices.DeleteFunc(slices.Clone(rows), func(row *Record) bool { return row.lease == s.lease })
	}
	if len(unproven) > 0 {
		found, err := s.Outbox.peek(ctx, among(unproven))
		if err != nil {
			return err
		}
		if len(unchanged(unproven, found)) < len(unproven) {
			return errSettledElsewhere
		}
	}
	// That also shows that a ticket for other columns is out of date.
	if revoked, err := s.Outbox.revoke(ctx, rows, tickets); err != nil {
		return err
	} else if revoked {
		return s.enrol(ctx, rows)
	}
	for _, row := range rows {
		row.ticket = tickets[row.keyID]
	}
	return nil
}

// Confirm is the engine.Claimable's. Nobody has settled a row whose ticket is still there.
func (s *session) Confirm(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := s.Outbox.DB.bound(ctx)
	defer cancel()
	rows := slices.DeleteFunc(slices.Clone(s.held), func(row *Record) bool { return row.moving })
	current, err := s.Outbox.current(ctx, s.Outbox.DB.Pool, rows)
	if err == nil && len(current) < len(rows) {
		s.endOn(errSettledElsewhere)
	}
	if err != nil {
		return s.Outbox.ticketFailure(err)
	}
	return s.Err()
}

// Identify is the engine.Claimable's.
func (s *scanSession) Identify(m engine.Message, _ string) (sink.Identity, error) {
	return sink.OfContent(m.Name()), nil
}

// Confirm is the engine.Claimable's. A scan takes nothing from other replicas.
func (s *scanSession) Confirm(context.Context) error { return nil }
