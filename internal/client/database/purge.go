package database

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"time"
)

// purgeLimit keeps each delete short, so that it holds up no claim.
const purgeLimit = 2000

// grace is how long the broker is given, after an outage, to redeliver what it still holds.
func (in *Inbox) grace() time.Duration { return min(time.Hour, in.retention/2) }

// PurgeInterval is how often Purge should be called.
func (in *Inbox) PurgeInterval() time.Duration { return min(time.Minute, in.grace()/2) }

// Purge deletes the claims that may be forgotten, and tells progress of each few that have gone.
//
// That a claim has expired is not enough. After an outage longer than the retention, of the broker, the
// database or this process, every claim has, and the broker is just about to redeliver. So the present is
// taken to be the time of the newest claim that is older than the grace. While nothing is written that
// time stands still, and it catches up one grace after writing has resumed.
func (in *Inbox) Purge(ctx context.Context, progress func(claims int64)) error {
	present, err := in.present(ctx)
	for deleted := int64(purgeLimit); err == nil && present.Valid && deleted == purgeLimit; {
		if deleted, err = in.db.exec(ctx, fmt.Sprintf(in.db.Purge, in.Table, purgeLimit), present.Int64); err == nil {
			progress(deleted)
		}
	}
	return in.failure("purge", cmp.Or(err, in.seekFormer(ctx)))
}

func (in *Inbox) present(ctx context.Context) (milliseconds sql.NullInt64, err error) {
	ctx, cancel := in.db.bound(ctx)
	defer cancel()
	query := fmt.Sprintf("SELECT MAX(expires_ms) - %d FROM %s WHERE expires_ms <= %s - %d",
		in.retention.Milliseconds(), in.Table, in.Expiry(), in.grace().Milliseconds())
	err = in.db.Pool.QueryRowContext(ctx, query).Scan(&milliseconds)
	return milliseconds, err
}
