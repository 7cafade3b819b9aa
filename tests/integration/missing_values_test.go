package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Of 201 orders the odd ones lack their id, and the last has the id "null".
func TestAnOrderThatLacksPartOfItsKeyFailsAndIsNotLost(t *testing.T) {
	t.Parallel()
	const key = "'${! this.shop }-${! this.order_id }'"
	var orders []harness.Message
	var whole []int
	for n := range 201 {
		id := ""
		switch {
		case n == 200:
			id, whole = `, "order_id": "null"`, append(whole, n)
		case n%2 == 0:
			id, whole = fmt.Sprintf(`, "order_id": %d`, n), append(whole, n)
		}
		orders = append(orders, harness.Text(fmt.Sprintf(`{"n": %d, "shop": %q%s}`, n, sqlCanary, id)))
	}
	for field, others := range map[string]string{"identity": "", "ordering_key": "ordering: group, "} {
		t.Run(field, func(t *testing.T) {
			t.Parallel()
			tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
			queue, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
			db.Query(numberTable)
			tg.Java(t).Send(queue, orders...)
			p := harness.Run(t, intoSQL{url: tg.URL(), queue: queue, db: db, output: joinedSQL,
				target: "table: numbers, columns: [ n ], args_mapping: 'root = [ this.n ]'",
				input:  fmt.Sprintf("%s%s: %s, "+quickDeadLetters, others, field, key, dead)}.String())

			// Those that fail with no success after them look like an outage, and wait.
			harness.Eventually(t, "the whole orders", func() bool { return db.Count("numbers") >= len(whole) })
			tg.WaitQueue(t, dead, func(q harness.QueueStats) bool { return q.Depth > 0 })
			p.Stop()
			assert.Equal(t, whole, db.Numbers(allNumbers))
			harness.Eventually(t, "the others to be on the broker", func() bool { return tg.Queue(t, queue).Depth+tg.Queue(t, dead).Depth == 100 })
			require.Contains(t, p.Logs(), "a value in "+field+" is missing or null: give it a default with .or(")
			assert.NotContains(t, p.Logs(), sqlCanary)
		})
	}
}
