package feed

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressIsLoggedNowAndThenAndAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		p := &progress{Metrics: NewMetrics(nil, "jms"), home: "on the broker", job: "draining queue://q", infof: func(format string, args ...any) {
			lines = append(lines, fmt.Sprintf(format, args...))
		}}
		time.Sleep(time.Minute) // the broker is down
		for range 12 {
			p.start()
			time.Sleep(time.Second)
			p.Commit(100, 0)
		}
		p.SetAside()
		time.Sleep(time.Second) // the queue stays empty
		p.end("Finished")
		p.end("Stopped")
		assert.Equal(t, []string{
			"Still draining queue://q: 500 messages in 5s, 100 a second",
			"Still draining queue://q: 1000 messages in 10s, 100 a second",
			"Finished draining queue://q: 1200 messages in 12s, 100 a second; 1 set aside and still on the broker",
		}, lines)
	})
}
