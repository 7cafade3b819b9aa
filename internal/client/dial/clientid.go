package dial

import (
	"context"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// dialIdentified connects a second time if the broker turns out to need a client id, which can be
// given only before the broker has said what it is.
func (d *Dialer) dialIdentified(ctx context.Context, endpoint Endpoint) (transport.Conn, error) {
	id := d.config.Options.ClientID
	conn, err := d.dial(ctx, endpoint)
	if err == nil && id == "" && d.config.ClientIDFor != nil {
		id = d.config.ClientIDFor(conn.Broker())
		if id != "" {
			transport.CloseWithTimeout(ctx, conn, nil)
			identified := Dialer{config: d.config}
			identified.config.Options.ClientID = id
			conn, err = identified.dial(ctx, endpoint)
		}
	}
	if err != nil && id != "" && provider.ClientIDTaken(err.Error()) {
		err = fmt.Errorf("%w %q", transport.ErrClientIDTaken, id)
	}
	return conn, err
}
