package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// The parts go in batches of their own, side by side, and the two runs differ in all that could number them otherwise.
func TestEachPartOfARowHasAnIDOfItsOwnInEveryRun(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
	db.Query(`CREATE TABLE outbox (id INTEGER PRIMARY KEY, payload text)`)
	db.Query(`INSERT INTO outbox (payload) VALUES ('[["whole"]]'), ('[["a","a"],["b"]]'), ('[["own","c"]]')`)
	const processors = `{ mutation: 'meta row = @jms_message_id' }, { unarchive: { format: json_array } }, { for_each: [ unarchive: { format: json_array } ] },
		{ mutation: 'meta jms_message_id = if this == "own" { @row + "-own" } else { @jms_message_id }' }, { split: {} }`
	for _, rest := range []string{"", "error_handling: { strict: false }"} {
		queue := tidyQueue(t, tg.Broker)
		require.Zero(t, harness.Run(t, scanOf(db, db.DSN(), "", processors, fmt.Sprintf("jms_output: { %s }", at(tg.URL(), queue)))+rest).Wait())
		var got []string
		for _, m := range tg.Java(t).Using(harness.QpidJMS).Receive(queue, 6) {
			const idLength = len("ID:sql-1-") + 32
			assert.Equal(t, m.Properties["row"], harness.String(m.MessageID[:idLength]))
			got = append(got, m.Text+m.MessageID[idLength:])
		}
		assert.ElementsMatch(t, []string{"whole", "a/1/1", "a/1/2", "b/2", "own-own", "c/2"}, got, rest)
	}
}
