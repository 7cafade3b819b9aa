package program

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// readyRoute matches /ready alone. Benthos registers that path anew at each reload of the config, but
// its router prefers the route that came first.
const readyRoute = "/{ready:ready}"

// readiness is Benthos's /ready, which also asks the JMS plugins whether their connections are alive.
type readiness struct {
	resources   *service.Resources
	streamsMode bool

	stream       atomic.Pointer[service.RunningStreamSummary]
	serveBenthos atomic.Pointer[http.HandlerFunc] // It is set once streams mode has started.
}

func (r *readiness) install(conf *service.ParsedConfig) error {
	r.resources, r.streamsMode = conf.Resources(), !conf.Contains("input")
	return host.AddEndpoint(r.resources, readyRoute, "Serves /ready, with the present state of each JMS connection.", r.serve)
}

func (r *readiness) started(stream *service.RunningStreamSummary) error {
	if !r.streamsMode {
		r.stream.Store(stream)
		return nil
	}
	serve, err := host.StreamsReady(stream)
	r.serveBenthos.Store(&serve)
	return err
}

// serveStreams answers in plain text, as Benthos does in this mode.
func (r *readiness) serveStreams(w http.ResponseWriter, request *http.Request) {
	serve := r.serveBenthos.Load()
	switch err := connection.Ready(r.resources); {
	case serve == nil:
		http.Error(w, "the streams have not started", http.StatusServiceUnavailable)
	case err != nil:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		(*serve)(w, request)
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
		err = connection.Ready(r.resources)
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
