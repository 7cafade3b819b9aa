// Package database writes rows to a SQL database, keeps the inbox that makes that happen once, and
// reads an outbox. What differs between databases is in a dialect.
//
// Drivers quote values and DSNs in their errors, so every error that leaves this package has been
// rebuilt from codes and names: see errors.go.
package database

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

// Config says how to reach a database.
type Config struct {
	// Driver is postgres, mysql, sqlite, or the name of any other registered database/sql driver.
	Driver, DSN string
	// Init is run by DB.Init, and may hold several statements.
	Init string
	// Timeout bounds each transaction.
	Timeout time.Duration
	// Connections is how many may be in use at once.
	Connections int
}

// idleLimit is how long the server lets a silent client keep its locks. It is shorter than Timeout,
// so that a replica which waits for those locks gets them before it gives up.
func (c Config) idleLimit() time.Duration { return c.Timeout / 2 }

// connectionLifetime lets the pool follow a host name that has moved, even while the old node still answers.
const connectionLifetime = 5 * time.Minute

// DB is a pool of connections.
type DB struct {
	*dialect
	config Config
	pool   *sql.DB
}

// Open prepares a pool, and makes no connection yet.
func Open(config Config) (*DB, error) {
	d := dialectOf(config.Driver)
	pool, err := d.open(config)
	if err != nil {
		return nil, err
	}
	if d.oneWriter {
		config.Connections = 1
	} else if Known(config.Driver) {
		pool.SetConnMaxLifetime(connectionLifetime)
	}
	pool.SetMaxOpenConns(config.Connections)
	pool.SetMaxIdleConns(config.Connections)
	return &DB{dialect: d, config: config, pool: pool}, nil
}

// Close closes the connections.
func (db *DB) Close() { _ = db.pool.Close() } // Nothing is left to commit, and the error might quote the DSN.

// Server is what a database says of itself.
type Server struct {
	Version string
	// Warning names a setting with which a crash of the database loses commits that it has confirmed.
	Warning string
}

// Connect makes sure that the database can be reached, and changes nothing.
func (db *DB) Connect(ctx context.Context) (Server, error) {
	ctx, cancel := db.bound(ctx)
	defer cancel()
	server := Server{Version: db.config.Driver}
	err := db.pool.PingContext(ctx)
	if err == nil && db.describe != "" {
		err = db.pool.QueryRowContext(ctx, db.describe).Scan(&server.Version, &server.Warning)
	}
	if err != nil {
		// A DSN with a slip in it can have part of its password where the user or the database belongs.
		return server, fmt.Errorf("cannot connect to the database: %w", db.explain(err, withValues))
	}
	if db.vet != nil {
		return server, db.explain(db.vet(ctx, db), withoutValues)
	}
	return server, nil
}

// Init runs the config's first statements.
func (db *DB) Init(ctx context.Context) error {
	if db.config.Init == "" {
		return nil
	}
	ctx, cancel := db.bound(ctx)
	defer cancel()
	if _, err := db.exec(ctx, db.config.Init); err != nil {
		return fmt.Errorf("init_statement failed: %w", db.explain(err, withoutValues))
	}
	return nil
}

func (db *DB) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, db.config.Timeout)
}
