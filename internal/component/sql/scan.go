package sql

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

var errNoFile = errors.New("the file in the dsn does not exist")

// newScan is the source of delete: false. It reads the same table as the reader would, with the same settings.
func newScan(r *database.Reader, log *service.Logger) *database.Scan {
	db, trouble := r.Outbox.DB, newTrouble(log)
	return &database.Scan{
		Table: r.Outbox, DeadLetters: r.DeadLetters, Window: r.Window, Whole: r.Whole,
		Prepare: func(ctx context.Context) error {
			if db.Config.Init == "" && db.WouldCreate != nil && db.WouldCreate(db.Config.DSN) {
				return errNoFile
			}
			return prepare(ctx, r, log)
		},
		// A job must end, so unlike an outbox it waits for the database only as long as the timeout.
		Try: func(ctx context.Context, step func(context.Context) error) error {
			deadline := time.Now().Add(db.Config.Timeout)
			for {
				err := step(ctx)
				if err == nil {
					trouble.passed()
					return nil
				}
				hopeless := sqlerr.CauseOf(err) == sqlerr.BadKey || errors.Is(err, errNoFile)
				if hopeless || trouble.failing && time.Now().After(deadline) || ctx.Err() != nil || !sleep(ctx, trouble.failed(err)) {
					return err
				}
			}
		},
	}
}
