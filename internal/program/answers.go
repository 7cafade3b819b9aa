package program

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// configRoute matches the routes that show or take a config: the streams API, the debug pages, and dynamic inputs and outputs.
var configRoute = regexp.MustCompile(`^/streams(/\{id\})?$|^/resources/|^/debug/config/|/(in|out)puts(/\{id\})?$`)

// withoutSecrets scrubs the configs in a route's answers, and masks its errors and any other JSON.
func withoutSecrets(route host.Route, secret mask.Fields) http.HandlerFunc {
	hasConfigs := configRoute.MatchString(route.Path)
	return func(w http.ResponseWriter, r *http.Request) {
		if hasConfigs && refuseScrubbed(w, r) {
			return
		}
		answer := &heldAnswer{ResponseWriter: w, status: http.StatusOK, holds: func(int) bool { return true }}
		route.Handler(answer, r)

		body, failed := answer.body.Bytes(), answer.status >= http.StatusBadRequest
		var err error
		switch isJSON, isConfig := json.Valid(body), hasConfigs && !failed && len(body) > 0; {
		case isConfig && isJSON:
			body, err = secret.JSON(body)
		case isConfig:
			body, err = secret.YAML(body)
		case isJSON:
			body = maskStrings(body)
		case failed:
			body = []byte(mask.Text(strings.TrimSuffix(string(body), "\n")) + "\n")
		}
		if err != nil {
			http.Error(w, "The config is not shown, since its secrets could not be hidden.", http.StatusInternalServerError)
			return
		}
		answer.send(body)
	}
}

// refuseScrubbed keeps a config that was read from the API, edited and sent back from replacing one whose logins work.
func refuseScrubbed(w http.ResponseWriter, r *http.Request) (refused bool) {
	config, err := io.ReadAll(r.Body)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case bytes.Contains(config, []byte(mask.Scrubbed)):
		http.Error(w, "The config has "+mask.Scrubbed+" in place of a secret: write the secret or its ${VARIABLE} there, "+
			"or PATCH only the fields that change.", http.StatusBadRequest)
	default:
		r.Body = io.NopCloser(bytes.NewReader(config))
		return false
	}
	return true
}

var jsonString = regexp.MustCompile(`"(?:\\.|[^"\\])*"`)

// maskStrings masks each string of a JSON document, and leaves the rest as it is.
func maskStrings(document []byte) []byte {
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // The document is valid.
		quoted, _ = json.Marshal(mask.Text(text))
		return quoted
	})
}

// withoutSecretsInFailures masks the error with which an http_server input answers when its message was not delivered.
// Any other answer passes straight through.
func withoutSecretsInFailures(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer := &heldAnswer{ResponseWriter: w, holds: func(status int) bool {
			// The header tells http.Error from a sync_response of the same status.
			return status == http.StatusBadGateway && w.Header().Get("X-Content-Type-Options") != ""
		}}
		handler(answer, r)
		if !answer.holds(answer.status) {
			return
		}
		text := answer.body.Bytes()
		if unzipped, err := gzip.NewReader(&answer.body); err == nil {
			text, _ = io.ReadAll(unzipped)
			w.Header().Del("Content-Encoding")
		}
		answer.send([]byte(mask.Text(strings.TrimSuffix(string(text), "\n")) + "\n"))
	}
}

// heldAnswer keeps back an answer of certain statuses, so that its body can be edited.
type heldAnswer struct {
	http.ResponseWriter
	holds  func(status int) bool
	status int
	body   bytes.Buffer
}

func (a *heldAnswer) WriteHeader(status int) {
	if a.status = status; !a.holds(status) {
		a.ResponseWriter.WriteHeader(status)
	}
}

func (a *heldAnswer) Write(part []byte) (int, error) {
	if a.holds(a.status) {
		return a.body.Write(part)
	}
	return a.ResponseWriter.Write(part)
}

func (a *heldAnswer) send(body []byte) {
	a.Header().Del("Content-Length")
	a.ResponseWriter.WriteHeader(a.status)
	_, _ = a.ResponseWriter.Write(body) // The caller has gone.
}
