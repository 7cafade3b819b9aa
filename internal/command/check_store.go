package command

import (
	"context"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

// storeTimeout bounds the check of a store whose server accepts a connection and then says nothing.
const storeTimeout = 30 * time.Second

// checkStore gives the guarantee that a store claims for itself, which the config's shape may yet weaken.
func checkStore(ctx context.Context, c component, store inspect.Store) finding {
	r, err := c.reader(store.Spec)
	if err != nil {
		return finding{component: c, err: err}
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	found, err := store.Check(ctx, r.Conf)
	return finding{
		component: c, broker: found.Server, destination: found.Target, err: err,
		Verdict: inspect.Verdict{Guarantee: found.Guarantee, Notes: found.Notes},
	}
}
