package host

import (
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// resourceRoute is where the REST API creates and replaces resources.
const resourceRoute = "/resources/{type}/{id}"

// posted names the resource that the REST API is building. Benthos gives its constructor neither a label nor the name in
// the request's path, so such requests are served one at a time.
type posted struct {
	turn sync.Mutex
	name atomic.Pointer[string]
}

type postedKey struct{}

func postedTo(res *service.Resources) *posted {
	p, _ := res.GetOrSetGeneric(postedKey{}, new(posted))
	return p.(*posted)
}

// begin is called for each such request, and end when that has been answered.
func (p *posted) begin(name string) (end func()) {
	p.turn.Lock()
	p.name.Store(&name)
	return p.turn.Unlock
}

// label gives the name of a resource whose config has the given label, which is empty if it comes from the API.
func (p *posted) label(own string) string {
	if name := p.name.Load(); own == "" && name != nil {
		return *name
	}
	return own
}
