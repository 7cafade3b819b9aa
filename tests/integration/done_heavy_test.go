//go:build heavy

package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestABrowseThatEndsAtClassicsMemoryLimitFails(t *testing.T) {
	b := harness.WithHeap(t, harness.Classic, 200)
	queue := b.NewQueue(t)
	b.Java(t).SendSeries(queue, harness.Series{Count: 20_000, Size: 10_000})
	b.EachProtocol(t, func(t *testing.T, tg harness.Target) {
		p := runInput(t, tg, queue, "mode: browse")
		requireExit(t, p, exitUnconfirmed, "memory limit")
		assert.Less(t, len(printedNumbers(p)), 20_000)
		requireExit(t, runInput(t, tg, queue, `mode: drain, selector: "n = 19999"`), exitUnconfirmed, "memory limit")
	})
}
