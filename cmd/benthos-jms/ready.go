package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/plugins/jms"
)

// readyRoute matches /ready alone. Benthos registers that path anew at each reload of the config, but
// its router prefers the route that came first.
const readyRoute = "/{ready:ready}"

// readiness is Benthos's /ready, which also asks the JMS plugins whether their connections are alive.
type readiness struct {
	resources   *service.Resources
	streamsMode bool

	stream  atomic.Pointer[service.RunningStreamSummary]
	streams atomic.Value // In streams mode, this holds a streamManager once it has started.
}

// streamManager is the part of Benthos that runs streams mode. Only its /ready knows which streams have ended.
type streamManager interface {
	HandleStreamReady(http.ResponseWriter, *http.Request)
}

var errNoReady = errors.New("this version of Benthos does not let benthos-jms serve /ready")

func (r *readiness) install(conf *service.ParsedConfig) error {
	r.resources, r.streamsMode = conf.Resources(), !conf.Contains("input")
	// Benthos has no public way to add an endpoint, and the type that Unwrap returns is internal.
	if unwrap := reflect.ValueOf(r.resources.XUnwrapper()).MethodByName("Unwrap"); unwrap.IsValid() {
		if api, ok := unwrap.Call(nil)[0].Interface().(interface {
			RegisterEndpoint(path, description string, handler http.HandlerFunc)
		}); ok {
			api.RegisterEndpoint(readyRoute, "Serves /ready, with the present state of each JMS connection.", r.serve)
			return nil
		}
	}
	return errNoReady
}

func (r *readiness) started(stream *service.RunningStreamSummary) error {
	if !r.streamsMode {
		r.stream.Store(stream)
		return nil
	}
	// The summary keeps the manager in its one field, which is not exported.
	field := reflect.ValueOf(stream).Elem().Field(0)
	manager, ok := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().Interface().(streamManager)
	if !ok {
		return errNoReady
	}
	r.streams.Store(manager)
	return nil
}

// serveStreams answers in plain text, as Benthos does in this mode.
func (r *readiness) serveStreams(w http.ResponseWriter, request *http.Request) {
	manager, started := r.streams.Load().(streamManager)
	switch err := jms.Ready(r.resources); {
	case !started:
		http.Error(w, "the streams have not started", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		manager.HandleStreamReady(w, request)
	}
}

func (r *readiness) serve(w http.ResponseWriter, request *http.Request) {
	if r.streamsMode {
		r.serveStreams(w, request)
		return
	}
	type status struct {
		Label     string `json:"label"`
		Path      string `json:"path"`
		Connected bool   `json:"connected"`
		Error     string `json:"error,omitempty"`
	}
	var answer struct {
		Error    string   `json:"error,omitempty"`
		Statuses []status `json:"statuses"`
	}
	err, connected := errors.New("the stream has not started"), true
	if stream := r.stream.Load(); stream != nil {
		err = jms.Ready(r.resources)
		for _, s := range stream.ConnectionStatuses() {
			connected = connected && s.Active()
			answer.Statuses = append(answer.Statuses, status{s.Label(), strings.Join(s.Path(), "."), s.Active(), text(s.Err())})
		}
	}
	answer.Error = text(err)

	w.Header().Set("Content-Type", "application/json")
	if err != nil || !connected {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(answer) // the caller has gone
}

func text(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
