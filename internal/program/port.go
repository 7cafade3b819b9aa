package program

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// defaultAddress is that of a config with no http.address. The image sets the variable, since nothing outside a container
// can reach its loopback address.
func defaultAddress() string { return cmp.Or(os.Getenv("HTTP_ADDRESS"), "127.0.0.1:4195") }

// audience says whom a route is for.
type audience int

const (
	operators audience = iota // This is the audience of any route that is not named below.
	monitors                  // Probes and scrapers have no login.
	clients                   // The config's http_server inputs and outputs are there for others to call.
)

// clientRoutes are the descriptions under which http_server registers its paths.
var clientRoutes = []string{
	"Post a message into Benthos.",
	"Post messages via websocket into Benthos.",
	"Read a single message from Benthos.",
	"Read a continuous stream of messages from Benthos.",
	"Read messages from Benthos via websockets.",
	"Endpoint disabled.",
}

func audienceOf(route host.Route) audience {
	switch {
	case slices.Contains(clientRoutes, route.Description):
		return clients
	case slices.Contains([]string{"/ping", "/ready", readyRoute, "/metrics"}, route.Path):
		return monitors
	}
	return operators
}

// port is the one rule of who may call each route of the HTTP server, and of what they are shown.
type port struct {
	loopback  bool
	login     func(http.HandlerFunc) http.HandlerFunc // It is nil without http.basic_auth.
	sameSite  *http.CrossOriginProtection
	anyOrigin bool
	secret    mask.Fields
}

// guardPort must be called before the server listens.
func guardPort(res *service.Resources) error {
	server, err := host.ServerOf(res)
	if server == nil {
		return err
	}
	server.DefaultAddress(defaultAddress())
	p := &port{
		loopback:  isLoopback(server.Address()),
		login:     server.Login,
		sameSite:  http.NewCrossOriginProtection(),
		anyOrigin: slices.Contains(server.Origins, "*"),
	}
	for _, origin := range server.Origins {
		_ = p.sameSite.AddTrustedOrigin(origin) // No browser sends what this refuses, such as "*".
	}
	p.secret, err = host.SecretFields(res)
	return errors.Join(err, server.Handle(p.serve))
}

func (p *port) serve(route host.Route, w http.ResponseWriter, r *http.Request) {
	audience := audienceOf(route)
	if err := p.admit(audience, r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	handler := route.Handler
	if audience != clients {
		handler = withoutSecrets(route, p.secret)
	}
	if p.login != nil && audience != monitors {
		handler = p.login(handler)
	}
	handler(w, r)
}

// admit says why a request is refused, whatever login it has.
func (p *port) admit(audience audience, r *http.Request) error {
	switch open := p.login == nil; {
	case audience == monitors, audience == clients && (p.anyOrigin || open && !p.loopback):
		return nil
	case audience == operators && open && !p.loopback:
		return fmt.Errorf("%s needs a login, since http.address is not a loopback address: "+
			"set http.basic_auth, or set http.address to 127.0.0.1:4195", r.URL.Path)
	case audience == operators && open && !isLoopback(r.Host):
		// A web page can have its own name resolve to 127.0.0.1, and is then of the same origin as this port.
		return fmt.Errorf("%s needs a login under the name %s: ask for it at localhost, or set http.basic_auth", r.URL.Path, r.Host)
	}
	// Go lets any GET pass. But one with an Origin comes from a script, which could read the answer if http.cors allows "*".
	if r.Header.Get("Origin") != "" {
		r = r.WithContext(r.Context())
		r.Method = http.MethodPost
	}
	if p.sameSite.Check(r) != nil {
		return fmt.Errorf("%s does not answer the pages of another site: to allow one, name it in http.cors.allowed_origins", r.URL.Path)
	}
	return nil
}

// isLoopback takes a host, with or without a port.
func isLoopback(address string) bool {
	name := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && ip.IsLoopback()
}
