package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
)

// Registry is a real schema registry, which serves Confluent's API. It keeps its schemas in memory.
type Registry struct{ *Server }

// SharedRegistry returns the registry that all tests of the package use, starting it if need be.
func SharedRegistry(t testing.TB) Registry {
	t.Helper()
	needJava(t)
	return Registry{SharedServer(t, "registry")}
}

// URL is where a client finds the registry.
func (r Registry) URL() string { return r.URLVia(r.Addr()) }

// URLVia is the URL through a proxy.
func (Registry) URLVia(addr string) string { return "http://" + addr + "/apis/ccompat/v6" }

// registering lets one client register at a time. Apicurio's counter of ids is not safe for two at once.
var registering sync.Mutex

// Register adds a version to a subject. Its result has the schema's id, and what a reference to it needs.
func (r Registry) Register(t testing.TB, subject string, schema sr.Schema) sr.SubjectSchema {
	t.Helper()
	registering.Lock()
	defer registering.Unlock()
	transport := &http.Transport{}
	defer transport.CloseIdleConnections()
	client, err := sr.NewClient(sr.URLs(r.URL()), sr.HTTPClient(&http.Client{Transport: transport, Timeout: longTimeout}))
	require.NoError(t, err)
	_, err = client.RegisterSchema(t.Context(), subject, schema, -1, -1)
	require.NoError(t, err)
	registered, err := client.SchemaByVersion(t.Context(), subject, -1)
	require.NoError(t, err)
	return registered
}

// Confluent is Confluent's own Python client, which judges what we write and read. A value is a Python expression, as
// repr gives it, or for Protobuf a message in the text format.
type Confluent struct {
	URL  string
	Type sr.SchemaType
	// Topic names the subject, which ends in "-value". Avro and JSON are written in its latest schema.
	Topic string
	// Files has the texts of .proto files by their paths, and Message names a message in them. The client registers
	// those as it first writes, each import under its path.
	Files   map[string]string
	Message string
}

// Write gives the payload of each value.
func (c Confluent) Write(t testing.TB, values ...string) (payloads [][]byte) {
	t.Helper()
	if c.Type == sr.TypeProtobuf {
		registering.Lock()
		defer registering.Unlock()
	}
	c.ask(t, values, nil, &payloads)
	return payloads
}

// Read gives the value of each payload.
func (c Confluent) Read(t testing.TB, payloads ...[]byte) (values []string) {
	t.Helper()
	c.ask(t, nil, payloads, &values)
	return values
}

func (c Confluent) ask(t testing.TB, write []string, read [][]byte, answer any) {
	t.Helper()
	request, err := json.Marshal(struct {
		Confluent
		Write []string
		Read  [][]byte
	}{c, write, read})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), longTimeout)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, filepath.Join(Root(), "tests", "brokers", "confluent"))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &complaints
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitNotInstalled {
		missing(t, strings.TrimSpace(tail(complaints.String())))
	}
	require.NoError(t, err, tail(complaints.String()))
	require.NoError(t, json.Unmarshal(output, answer))
}
