package dial

import (
	"context"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// dialIdentified connects a second time if the broker turns out to need a client id, which can be
// given only before the broker has said what it is.
func (d *Dialer) dialIdentified(ctx context.Context, endpoint Endpoint) (transport.Conn, Endpoint, error) {
	id := d.config.Options.ClientID
	conn, reached, err := d.follow(ctx, endpoint, id)
	if err == nil && id == "" && d.config.ClientIDFor != nil {
		id = d.config.ClientIDFor(conn.Broker())
		if id != "" {
			transport.CloseWithTimeout(ctx, conn, nil)
			// A router may choose the broker by the client id, so this starts from the same endpoint.
			conn, reached, err = d.follow(ctx, endpoint, id)
		}
	}
	if err != nil && id != "" && provider.ClientIDTaken(brokersWords(err)) {
		err = fmt.Errorf("%w %q", transport.ErrClientIDTaken, id)
	}
	return conn, reached, err
}

// brokersWords gives the text by which to classify an error. It may hold secrets.
func brokersWords(err error) string {
	if quoter, ok := errors.AsType[transport.Quoter](err); ok {
		return quoter.Quote()
	}
	return err.Error()
}

// DialSpare connects at once to an endpoint that Dial gave. It gives no client id, which the first connection has.
func (d *Dialer) DialSpare(ctx context.Context, endpoint Endpoint) (transport.Conn, error) {
	return d.dial(ctx, endpoint, "")
}
