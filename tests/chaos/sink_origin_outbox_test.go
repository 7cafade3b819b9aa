package chaos

import (
	"fmt"
	"testing"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// An outboxOrigin is an outbox in PostgreSQL.
type outboxOrigin struct {
	*outboxSource
	tapped
}

func fromOutbox(t *testing.T) func(*testing.T) origin {
	server := harness.PrivateServer(t, harness.Postgres)
	return func(t *testing.T) origin {
		// The driver asks in small letters, and the server's reply names the command in capitals.
		via := sharedTap(server.Proxy(t), exchange(text("commit\x00"), acking, text("COMMIT\x00"), acked))
		return &outboxOrigin{newOutboxSource(server.NewDatabase(t)), tapped{test: t, server: server, via: taps{via}}}
	}
}

func (o *outboxOrigin) tappedInput(replica, window int) string {
	return o.inputAt(namedDSN(o.db, o.via[0].Proxy, replica), fmt.Sprint(", poll_interval: 50ms, batch_size: ", window), sinkBackoff)
}

func (o *outboxOrigin) supply(_, all int) { o.sendUpTo(o, all) }

func (o *outboxOrigin) restart() {
	o.via[0].Cut() // PostgreSQL's backends would outlive their server on their connections.
	o.tapped.restart()
}
