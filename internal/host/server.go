package host

import (
	"net/http"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/gorilla/mux"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// benthosAddress is Benthos's own default of http.address.
const benthosAddress = "0.0.0.0:4195"

// Server is a service's HTTP server, before it listens.
type Server struct {
	// Login asks for the login of http.basic_auth before a handler. It is nil if that is off.
	Login func(http.HandlerFunc) http.HandlerFunc
	// Origins are those that http.cors allows, if that is on.
	Origins []string

	posted   *posted
	server   *http.Server
	address  reflect.Value
	rootPath string
	cors     interface {
		WrapHandler(http.Handler) (http.Handler, error)
	}

	// Benthos holds this lock while it adds a route, but its own server reads the router without it.
	routes       *sync.Mutex
	router       *mux.Router
	descriptions map[string]string
	handlers     map[string]http.HandlerFunc
}

// Route is what a request has matched.
type Route struct {
	// Path is as it was registered, such as /streams/{id}, and so lacks http.root_path.
	Path        string
	Description string
	// Handler asks for no login.
	Handler http.HandlerFunc
}

// ServerOf returns nil if the service has no server of its own, as when a program has called SetHTTPMux.
func ServerOf(res *service.Resources) (*Server, error) {
	mgr, _ := unwrap[manager](res)
	registry, ok := hidden(mgr, "apiReg")
	if !ok {
		return nil, errUnknownBenthos
	}
	api, serves := registry.Interface().(interface{ ListenAndServe() error })
	if !serves {
		return nil, nil
	}
	// Any other change in Benthos panics here, as any service starts.
	field := func(name string) reflect.Value {
		value, _ := hidden(api, name)
		return value
	}
	conf := field("conf")
	cors, login := conf.FieldByName("CORS"), conf.FieldByName("BasicAuth")
	s := &Server{posted: postedTo(res), address: conf.FieldByName("Address"), rootPath: conf.FieldByName("RootPath").String()}
	if login.FieldByName("Enabled").Bool() {
		s.Login = login.MethodByName("WrapHandler").Interface().(func(http.HandlerFunc) http.HandlerFunc)
	}
	if cors.FieldByName("Enabled").Bool() {
		s.Origins = cors.FieldByName("AllowedOrigins").Interface().([]string)
	}
	reflect.ValueOf(&s.cors).Elem().Set(cors)
	s.server = field("server").Interface().(*http.Server)
	s.routes = field("endpointsMut").Addr().Interface().(*sync.Mutex)
	s.router = field("mux").Interface().(*mux.Router)
	s.descriptions = field("endpoints").Interface().(map[string]string)
	s.handlers = field("handlers").Interface().(map[string]http.HandlerFunc)
	return s, nil
}

// Address is where the server will listen.
func (s *Server) Address() string { return s.server.Addr }

// DefaultAddress moves the server, unless its config has named an address. A StreamBuilder keeps no note of that. But its
// default is the constant itself, which the linker stores once, while text that was read from a config lies elsewhere.
func (s *Server) DefaultAddress(address string) {
	if unsafe.StringData(s.server.Addr) == unsafe.StringData(benthosAddress) {
		s.server.Addr = address
		s.address.SetString(address)
	}
}

// Handle has one function answer for every route, present and future, in place of the route's handler and its login.
func (s *Server) Handle(serve func(Route, http.ResponseWriter, *http.Request)) (err error) {
	noRoutes := mux.NewRouter() // It answers 404, or redirects to the clean form of a path.
	s.server.Handler, err = s.cors.WrapHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if route, variables := s.find(r); route.Handler != nil {
			serve(s.naming(route, variables["id"]), w, mux.SetURLVars(r, variables))
		} else {
			noRoutes.ServeHTTP(w, r)
		}
	}))
	return err
}

// naming has the route of resources tell the assembly which one it builds.
func (s *Server) naming(route Route, id string) Route {
	if handler := route.Handler; route.Path == resourceRoute {
		route.Handler = func(w http.ResponseWriter, r *http.Request) {
			defer s.posted.begin(id)()
			handler(w, r)
		}
	}
	return route
}

func (s *Server) find(r *http.Request) (_ Route, variables map[string]string) {
	s.routes.Lock()
	defer s.routes.Unlock()
	var match mux.RouteMatch
	if !s.router.Match(r, &match) {
		return Route{}, nil
	}
	path, _ := match.Route.GetPathTemplate() // Every route has one.
	if s.handlers[path] == nil {
		path = strings.TrimPrefix(path, s.rootPath)
	}
	return Route{path, s.descriptions[path], s.handlers[path]}, match.Vars
}

// Handler is what answers the server's requests.
func (s *Server) Handler() http.Handler { return s.server.Handler }

// defaultAddress changes the default of http.address in the command line's schema, unless a program's own schema has.
func defaultAddress(options reflect.Value, address func() string) {
	editSchema(options, func(schema reflect.Value) reflect.Value {
		eachField(schema, "", func(path string, field reflect.Value) {
			if byDefault, _ := field.FieldByName("Default").Interface().(*any); path == "http.address" && byDefault != nil && *byDefault == benthosAddress {
				*byDefault = address()
			}
		})
		return schema
	})
}
