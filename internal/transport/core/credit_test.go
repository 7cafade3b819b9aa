package core

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

// The model is a broker that feeds only some of the consumers, and whose deliveries take a while to arrive. No message is
// smaller than the first, so none may come that was not allowed, and in the end all that were must have come.
func TestCreditFetchesAllThatIsAllowedAndNoMore(t *testing.T) {
	messagetest.Check(t, func(t *rapid.T) {
		type flight struct{ consumer, cost int64 }
		c, accounts := credit{}, make([]account, rapid.IntRange(1, 4).Draw(t, "consumers"))
		for i := range accounts {
			accounts[i].consumer, c.accounts = int64(i), append(c.accounts, &accounts[i])
		}
		fed := rapid.Int64Range(1, int64(len(accounts))).Draw(t, "consumers that are fed")
		balances, inFlight, sent := make([]int64, len(accounts)), []flight(nil), int64(0)
		give := func(consumer int64, bytes int32) {
			require.NotContains(t, []int32{0, -1}, bytes)
			balances[consumer] += int64(bytes)
		}
		dispatch := func(consumer int64) bool {
			if balances[consumer] <= 0 {
				return false
			}
			cost := int64(100)
			if c.counted > 0 && sent%10 != 0 {
				cost += rapid.Int64Range(0, 3<<20).Draw(t, "size")
			}
			balances[consumer], inFlight, sent = balances[consumer]-cost, append(inFlight, flight{consumer, cost}), sent+1
			require.LessOrEqual(t, sent, c.allowed.Messages)
			return true
		}
		arrive := func() {
			for _, f := range inFlight {
				accounts[f.consumer].balance -= f.cost
				c.arrive(f.cost, f.cost)
			}
			inFlight = nil
			c.topUp(give)
		}
		t.Repeat(map[string]func(*rapid.T){
			"allow": func(t *rapid.T) {
				c.allowed = c.allowed.Plus(message.Amount{Messages: rapid.Int64Range(1, 6).Draw(t, "messages"), Bytes: 1 << 30})
				c.topUp(give)
			},
			"dispatch": func(t *rapid.T) { dispatch(rapid.Int64Range(0, fed-1).Draw(t, "consumer")) },
			"arrive":   func(*rapid.T) { arrive() },
		})
		for idle := 0; idle <= len(accounts); idle++ {
			for consumer := range fed {
				for arrive(); dispatch(consumer); arrive() {
					idle = 0
				}
			}
			if c.starved() {
				c.reclaim(give)
			}
		}
		require.Equal(t, c.allowed.Messages, sent)
	})
}
