// Package sql adds sql_output, sql_input and sql_lookup to a Benthos build, with drivers for PostgreSQL, MySQL and
// SQLite that need no cgo. Import it for its effect:
//
//	import _ "github.com/benthos-jms/benthos-jms/plugins/sql"
package sql

import (
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/mysql" // Each of these registers a dialect.
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/postgres"
	_ "github.com/benthos-jms/benthos-jms/internal/client/database/sqlite"
	_ "github.com/benthos-jms/benthos-jms/internal/component/sql" // It registers the plugins with Benthos.
)
