//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// This is why the manual promises nothing of a failover of MySQL.
func TestSQLSemiSynchronousMySQLConfirmsWhatNoReplicaHas(t *testing.T) {
	t.Parallel()
	db := harness.PrivateServer(t, harness.MySQL).NewDatabase(t)
	inbox := newInbox(t, db, numbersTarget)
	db.Query(numberTable + "; " + inbox.DDL() + "; INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'; " +
		"SET GLOBAL rpl_semi_sync_source_timeout = 200, GLOBAL rpl_semi_sync_source_enabled = ON")

	assert.Equal(t, sink.Result{Outcome: sink.Committed}, inbox.Commit(t.Context(), workOf(1, int64(1))))
	assert.Equal(t, []string{"Rpl_semi_sync_source_no_tx\t1"}, db.Query("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_no_tx'"))
}
