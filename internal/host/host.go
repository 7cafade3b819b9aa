// Package host holds all that reaches into Benthos past its public API. Read it first when you upgrade Benthos.
package host

import (
	"errors"
	"net/http"
	"reflect"
	"unsafe"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

var errUnknownBenthos = errors.New("this version of Benthos has changed in a way that benthos-jms does not know: " +
	"build with the version that benthos-jms names in its go.mod, or upgrade benthos-jms")

// manager is what Benthos gives a constructor.
type manager interface {
	Path() []string
	Label() string
}

// unwrap returns the manager behind some Resources, as an M.
func unwrap[M any](res *service.Resources) (mgr M, ok bool) {
	if method := reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap"); method.IsValid() {
		mgr, ok = method.Call(nil)[0].Interface().(M)
	}
	return mgr, ok
}

// managerOf returns the manager as its own type, which is internal. The first argument only supplies that type.
func managerOf[M any](_ func(M) *service.Resources, res *service.Resources) (M, bool) {
	return unwrap[M](res)
}

// resourcesOf is the reverse of unwrap.
func resourcesOf(mgr manager) *service.Resources {
	return reflect.ValueOf(service.NewInternalResources).Call([]reflect.Value{reflect.ValueOf(mgr)})[0].Interface().(*service.Resources)
}

// bloblangOf returns the Bloblang with which a manager's components are built, with all that the program has added.
func bloblangOf(mgr manager) *bloblang.Environment {
	internal := reflect.ValueOf(mgr).MethodByName("BloblEnvironment").Call(nil)
	return reflect.ValueOf(bloblang.XWrapEnvironment).Call(internal)[0].Interface().(*bloblang.Environment)
}

// as gives one of our stand-ins the type of Benthos's internal interface.
func as[Interface any](standIn any) (Interface, error) {
	converted, ok := standIn.(Interface)
	if !ok {
		return converted, errUnknownBenthos
	}
	return converted, nil
}

// hidden returns a field that is not exported, of the struct that owner points to. It can be read and set.
func hidden(owner any, name string) (field reflect.Value, ok bool) {
	if value := reflect.Indirect(reflect.ValueOf(owner)); value.Kind() == reflect.Struct {
		field = value.FieldByName(name)
	}
	if !field.CanAddr() {
		return field, false
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem(), true
}

// peek returns the value of a hidden field, if that is a T.
func peek[T any](owner any, name string) (value T, ok bool) {
	if field, found := hidden(owner, name); found {
		value, ok = field.Interface().(T)
	}
	return value, ok
}

// poke sets a hidden field, if that is a T.
func poke[T any](owner any, name string, value T) (ok bool) {
	field, found := hidden(owner, name)
	if ok = found && field.Type() == reflect.TypeFor[T](); ok {
		field.Set(reflect.ValueOf(value))
	}
	return ok
}

// streamOf returns the id of the stream that a manager serves. It is empty under `run`, and for a resource.
func streamOf(mgr manager) (id string, ok bool) { return peek[string](mgr, "stream") }

// environment is the name of the field in which a manager points to the constructors of the components.
const environment = "env"

// scope identifies a constructor's manager, together with all that are derived from it.
type scope unsafe.Pointer

// openScope gives a constructor's manager a scope of its own. Benthos copies that manager for each component that the
// constructor builds within it, so scopeOf finds the parent of a component, even while other goroutines are building.
// The scope is the address of a shallow copy of the manager's environment.
func openScope(mgr manager) scope {
	field, _ := hidden(mgr, environment) // Watch has made sure of the field.
	copied := reflect.New(field.Type().Elem())
	copied.Elem().Set(field.Elem())
	field.Set(copied)
	return scope(copied.UnsafePointer())
}

func scopeOf(mgr manager) scope {
	field, _ := hidden(mgr, environment)
	return scope(field.UnsafePointer())
}

// PathOf gives a component's place in its config.
func PathOf(res *service.Resources) (_ []string, found bool) {
	if mgr, ok := unwrap[manager](res); ok {
		return mgr.Path(), true
	}
	return nil, false
}

// AddEndpoint adds a route to a service's HTTP server.
func AddEndpoint(res *service.Resources, route, description string, handler http.HandlerFunc) error {
	mgr, ok := managerOf(service.NewInternalResources, res)
	if !ok {
		return errUnknownBenthos
	}
	mgr.RegisterEndpoint(route, description, handler)
	return nil
}

// StreamsReady returns Benthos's own /ready of streams mode, which alone knows which streams have ended.
func StreamsReady(summary *service.RunningStreamSummary) (http.HandlerFunc, error) {
	streams, ok := peek[interface {
		HandleStreamReady(http.ResponseWriter, *http.Request)
	}](summary, "c")
	if !ok {
		return nil, errUnknownBenthos
	}
	return streams.HandleStreamReady, nil
}
