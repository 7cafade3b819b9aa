package sql

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

func checkOutput(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	s := readOutput(r)
	report := inspect.StoreReport{Target: s.targets("").String(), Guarantee: s.guarantee()}
	if r.Err != nil {
		return report, r.Err
	}
	err := check(ctx, s.database, &report, func(db *database.DB) error {
		writer := db.NewOutput(s.targets("")...)
		if err := writer.Verify(ctx); err != nil || !s.joins {
			return err
		}
		inbox := writer.NewInbox(s.inboxTable, s.retention)
		if err := inbox.VerifyTarget(ctx); err != nil {
			return err
		}
		exists, err := inbox.Exists(ctx)
		if exists {
			return inbox.Verify(ctx)
		}
		if err == nil {
			report.Notes = append(report.Notes, "The inbox will be created, if the user has the right, by: "+inbox.DDL())
		}
		return err
	})
	return report, err
}

func checkLookup(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	s := readLookup(r)
	report := inspect.StoreReport{Target: "the query", Guarantee: "read-only"}
	if r.Err != nil {
		return report, r.Err
	}
	err := check(ctx, s.database, &report, func(db *database.DB) error { return db.NewLookup(s.query, s.limits).Verify(ctx) })
	return report, err
}

// check connects, and then calls verify. It runs no init_statement and creates no file.
func check(ctx context.Context, config database.Config, report *inspect.StoreReport, verify func(*database.DB) error) error {
	if d := database.DialectOf(config); d.WouldCreate != nil && d.WouldCreate(config.DSN) {
		report.Server = "SQLite"
		report.Notes = append(report.Notes, "The database's file does not exist yet")
		config.DSN = ":memory:" // This is as empty as the file will be.
	}
	skipsInit := config.Init != ""
	config.Init = ""
	db, err := database.Open(config)
	if err != nil {
		return err
	}
	defer db.Close()
	if report.Server == "" {
		server, err := db.Connect(ctx)
		if err != nil {
			return err
		}
		report.Server = server.Version
		if warning := durabilityWarning(server); warning != "" && !config.ReadOnly {
			report.Notes = append(report.Notes, warning)
		}
	}
	if err = verify(db); skipsInit && sqlerr.CauseOf(err) == sqlerr.MissingTable {
		report.Notes = append(report.Notes, "This check runs no init_statement, and without it: "+err.Error())
		return nil
	}
	return err
}

type inputCheck struct{ joined bool }

func (c inputCheck) run(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	s := readInput(r)
	report := inspect.StoreReport{Target: "table " + s.source.Table, Guarantee: inputGuarantee}
	if r.Err != nil {
		return report, r.Err
	}
	err := check(ctx, s.database, &report, func(db *database.DB) error {
		reader := s.reader(db)
		noteIfMissing := func(err error, what, ddl string) error {
			if sqlerr.CauseOf(err) != sqlerr.MissingTable {
				return err
			}
			report.Notes = append(report.Notes, "The table of "+what+" will be created, if the user has the right, by: "+ddl)
			return nil
		}
		err := reader.Outbox.Verify(ctx)
		if err == nil && c.joined && !s.source.Kept {
			err = noteIfMissing(reader.Outbox.VerifyTickets(ctx), "tickets", reader.Outbox.TicketDDL())
		}
		if err == nil && reader.DeadLetters != nil {
			err = noteIfMissing(reader.DeadLetters.Verify(ctx), "dead letters", reader.DeadLetters.DDL())
		}
		return err
	})
	return report, err
}
