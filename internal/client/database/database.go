// Package database writes rows to a SQL database, keeps the inbox that makes that happen once, reads an outbox,
// and makes look-ups. Each driver's package registers a Dialect. Every error that leaves this package has been rebuilt by sqlerr.
package database

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
)

// Config says how to reach a database.
type Config struct {
	// Driver is postgres, mysql, sqlite, or the name of any other registered database/sql driver.
	Driver, DSN string
	// Init is run by DB.Connect, and may hold several statements.
	Init string
	// Timeout bounds each transaction.
	Timeout time.Duration
	// Connections is how many may be in use at once.
	Connections int
	// ReadOnly is set for the pool of a Lookup.
	ReadOnly bool
}

// IdleLimit is how long the server lets a silent client keep its locks. It is shorter than Timeout,
// so that a replica which waits for those locks gets them before it gives up.
func (c Config) IdleLimit() time.Duration { return c.Timeout / 2 }

// ConnectionLifetime lets a pool follow a host name that has moved, even while the old node still answers.
const ConnectionLifetime = 5 * time.Minute

// DB is a pool of connections.
type DB struct {
	Dialect
	Config Config
	Pool   *sql.DB
	// leave is set if other DBs use the pool too. It reports whether this one was the last.
	leave func() bool
}

// Open prepares a pool, and makes no connection yet.
func Open(config Config) (*DB, error) {
	d := DialectOf(config)
	pool, err := d.Open(config)
	if err != nil {
		return nil, err
	}
	if d.OneConnection {
		config.Connections = 1
	}
	pool.SetMaxOpenConns(config.Connections)
	pool.SetMaxIdleConns(config.Connections)
	return &DB{Dialect: d, Config: config, Pool: pool}, nil
}

// Close closes the connections.
func (db *DB) Close() {
	if db.leave == nil || db.leave() {
		_ = db.Pool.Close() // Nothing is left to commit, and the error might quote the DSN.
	}
}

// Server is what a database says of itself.
type Server struct {
	Version string
	// Warning names a setting with which a crash of the database loses commits that it has confirmed.
	Warning string
}

// Connect makes sure that the database can be reached, and then runs Config.Init, if that is set.
func (db *DB) Connect(ctx context.Context) (Server, error) {
	ctx, cancel := db.bound(ctx)
	defer cancel()
	server := Server{Version: db.Config.Driver}
	err := db.Pool.PingContext(ctx)
	if err == nil && db.Describe != "" {
		err = db.Pool.QueryRowContext(ctx, db.Describe).Scan(&server.Version, &server.Warning)
	}
	if err != nil {
		// A DSN with a slip in it can have part of its password where the user or the database belongs.
		return server, db.failure("cannot connect to the database", err, sqlerr.WithValues)
	}
	if db.Vet != nil {
		err = db.Explain(db.Vet(ctx, db), sqlerr.WithoutValues)
	}
	if err == nil && db.Config.Init != "" {
		_, err = db.exec(ctx, db.Config.Init)
		err = db.failure("init_statement failed", err, sqlerr.WithoutValues)
	}
	return server, err
}

// failure says what has failed and why, and gives nil for nil.
func (db *DB) failure(what string, err error, given sqlerr.Exposure) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, db.Explain(err, given))
}

func (db *DB) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, db.Config.Timeout)
}
