package database

import (
	"database/sql"
	"sync"
)

// address is what joined outputs must have in common to share a transaction.
type address struct{ driver, dsn string }

func (c Config) address() address { return address{c.Driver, c.DSN} }

type commonPool struct {
	*sql.DB
	users int
}

var (
	commonMu    sync.Mutex
	commonPools = map[address]*commonPool{}
)

// OpenJoined is Open for a joined output. Where a database has one connection, an init_statement can give that lasting
// settings, such as SQLite's foreign_keys. Those must hold in a shared transaction, so the outputs share the connection.
func OpenJoined(config Config) (*DB, error) {
	db, err := Open(config)
	if err != nil || !db.OneConnection {
		return db, err
	}
	commonMu.Lock()
	defer commonMu.Unlock()
	pool := commonPools[config.address()]
	if pool == nil {
		pool = &commonPool{DB: db.Pool}
		commonPools[config.address()] = pool
	} else {
		db.Close()
	}
	pool.users++
	db.Pool, db.leave = pool.DB, sync.OnceValue(func() (last bool) {
		commonMu.Lock()
		defer commonMu.Unlock()
		if pool.users--; pool.users == 0 {
			delete(commonPools, config.address())
		}
		return pool.users == 0
	})
	return db, nil
}
