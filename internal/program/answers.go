package program

import (
	"bytes"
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
		answer := &heldAnswer{ResponseWriter: w, status: http.StatusOK}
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

// heldAnswer keeps back an answer, so that its body can be edited.
type heldAnswer struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (a *heldAnswer) WriteHeader(status int) { a.status = status }

func (a *heldAnswer) Write(part []byte) (int, error) { return a.body.Write(part) }

func (a *heldAnswer) send(body []byte) {
	a.Header().Del("Content-Length")
	a.ResponseWriter.WriteHeader(a.status)
	_, _ = a.ResponseWriter.Write(body) // The caller has gone.
}
