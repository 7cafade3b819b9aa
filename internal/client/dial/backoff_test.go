package dial

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestPausesGrowWithJitterUntilTheBrokerAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, late := New(Config{}), map[time.Duration]bool{}
		_, pause := d.turn()
		assert.Zero(t, pause)
		for want := 100 * time.Millisecond; len(late) < 5; want = min(2*want, maxPause) {
			_, pause = d.turn()
			assert.InDelta(t, want, pause, float64(want/2+1))
			if want == maxPause {
				assert.False(t, late[pause], "no jitter")
				late[pause] = true
			}
			if t.Failed() {
				return
			}
			time.Sleep(pause)
		}
		d.Answered()
		_, pause = d.turn()
		assert.Zero(t, pause)
	})
}

func TestABrokerThatOnlyTakesTheLoginIsNotTriedFirstAgain(t *testing.T) {
	const fake provider.Protocol = "fake"
	dialers[fake] = func(context.Context, transport.Options) (transport.Conn, error) { return nil, nil }
	defer delete(dialers, fake)
	synctest.Test(t, func(t *testing.T) {
		d := New(Config{Endpoints: []Endpoint{{Protocol: fake, Address: "a"}, {Protocol: fake, Address: "b"}}, ConnectTimeout: time.Second})
		next := func() string {
			_, endpoint, err := d.Dial(t.Context())
			assert.NoError(t, err)
			return endpoint.Address
		}
		assert.Equal(t, "a", next())
		assert.Equal(t, "b", next())
		d.Answered()
		assert.Equal(t, "b", next())
	})
}
