package program

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// card is in every value that must not be shown. It is short, since some errors quote only the start of a value.
const card = "4929017"

// Each method and function gets each value, as its target and as each of its arguments.
func TestNoErrorOfBloblangShowsAValue(t *testing.T) {
	text := card + "x"
	values := []any{
		text, "x\")'`: \n" + text, "%zz" + text, "a://b:" + text, "(" + text, "*" + text, "<a>&" + text + ";</a>", "{" + text + ": 1, " + text + ": 2}",
		[]byte(text), 4929017, -4929017, 4929017.5, json.Number(card + "e999"), []any{text, 4929017}, map[string]any{"a": text},
	}
	samples := map[string]string{"string": `"a"`, "integer": "1", "float": "1.5", "bool": "true", "timestamp": "1", "array": "[1]", "object": "{}"}
	mappings := []string{
		"root = if this.v { 1 }", "if this.v { root = 1 }", "root = this.v + {}", "root = !this.v", "root = this.v && true",
		"root = { this.v: 1 }", "meta = this.v", "root = this.v\nroot.a.b = 1", "root = match { this.v > 1 => 1 }",
		"let v = this.v\nroot = $v.number()", "meta v = this.v\nroot = @v.number()", "root = this.v.(v -> v.ts_parse(\"2006\"))",
		"root = (this.v | 1).parse_yaml()", "root = [ this.v ].map_each(v -> v.parse_url())", "root = this.v.string().parse_duration()",
	}
	call := func(format, name string, params []bloblang.TemplateParamData) {
		for dynamic := -1; dynamic < len(params); dynamic++ {
			if dynamic >= 0 && slices.Contains([]string{"algorithm", "scheme", "mapping", "name"}, params[dynamic].Name) {
				continue // An error may name the algorithm, map or variable that it has not found.
			}
			args := make([]string, len(params))
			for i, param := range params {
				if args[i] = samples[param.ValueType]; i == dynamic || args[i] == "" {
					args[i] = "this.v"
				}
			}
			mappings = append(mappings, fmt.Sprintf(format, name, strings.Join(args, ", ")))
		}
	}
	env := bloblang.GlobalEnvironment().OnlyPure()
	env.WalkMethods(func(name string, view *bloblang.MethodView) {
		if name != "repeat" { // It would do as it is told, millions of times.
			call("root = this.v.%s(%s)", name, view.TemplateData().Params.Definitions)
			call("root = [ 1 ].%s(%s)", name, view.TemplateData().Params.Definitions)
		}
	})
	env.WalkFunctions(func(name string, view *bloblang.FunctionView) {
		if !slices.Contains([]string{"throw", "nanoid", "range", "counter", "jms_lint"}, name) {
			call("root = %s(%s)", name, view.TemplateData().Params.Definitions)
		}
	})

	quoting := 0
	for _, mapping := range mappings {
		executor, err := env.Parse(mapping)
		if err != nil {
			continue
		}
		for _, value := range values {
			if err := failureOf(executor, value); err != nil && strings.Contains(err.Error(), card) {
				quoting++
				if masked := mask.Text(err.Error()); strings.Contains(masked, card) {
					t.Errorf("%s: %q", mapping, masked)
				}
			}
		}
	}
	assert.Greater(t, quoting, 1000)
}

func failureOf(executor *bloblang.Executor, value any) (err error) {
	defer func() { _ = recover() }() // A few methods panic on an argument that makes no sense.
	message := service.NewMessage(nil)
	message.SetStructured(map[string]any{"v": value})
	_, err = message.BloblangQuery(executor)
	return err
}

// logOf gives what a service logs of one message, at every level.
func logOf(t *testing.T, format, body, processors string) string {
	dir := t.TempDir()
	log := filepath.Join(dir, "log")
	code := RunCLI(t.Context(), service.CLIOptSetArgs("benthos", "run", write(t, fmt.Sprintf(`
http: { enabled: false }
shutdown_timeout: 1h
logger: { level: all, format: %s, file: { path: %q } }
cache_resources: [ { label: seen, memory: {} } ]
input: { generate: { count: 1, interval: "", mapping: %q } }
pipeline: { processors: [ %s, catch: [ log: { message: 'Failed: ${! error() }', fields_mapping: 'root.why.all = [ error() ]' } ] ] }
output: { drop: {} }`, format, log, fmt.Sprintf("root = %q", body), processors))))
	require.Zero(t, code)
	text, err := os.ReadFile(log)
	require.NoError(t, err)
	return string(text)
}

func write(t *testing.T, config string) string {
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	return path
}

// refusing is a service that answers every request with an error that quotes the card. Its URL has the card for a password.
func refusing(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "no such card: "+card, http.StatusUnprocessableEntity)
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://app:"+card+"@", 1)
}

// hangingUp gives the address of a service that answers nothing.
func hangingUp(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestLogsSayWhatFailedAndShowNoValue(t *testing.T) {
	const order = `{"card":"` + card + `x","n":` + card + `}`
	down := hangingUp(t)
	for i, c := range []struct{ body, processors, shown string }{
		{order, `mapping: root = this.card.number()`, "(line 1): field `this.card`: strconv.ParseFloat: parsing"},
		{order, `mutation: root = this.n.uppercase()`, "expected string value, got number from field `this.n` (***)"},
		{order, `mapping: 'root = [ this ].map_each(o -> o.n.uppercase())'`, "got number from field `o.n` (***)"},
		{order, `mapping: 'root = throw("the field ''id'' is missing")'`, "the field 'id' is missing"},
		{order, `log: { message: 'Saw ${! this.card.length() } "digits" at http://shop/orders?page=2' }`, "http://shop/orders?page=2"},
		{order, `log: { message: '${! this.card.number() }' }`, "invalid syntax"},
		{order, `switch: [ { check: this.card.number() > 1, processors: [ noop: {} ] } ]`, "Failed to test case 0"},
		{"x" + card, `mapping: root = this.card`, "invalid character '***' looking for beginning of value"},
		{order, `jq: { query: '.card[]' }`, "cannot iterate over: string (***)"},
		{order, `jq: { query: '.card + .n' }`, "cannot add: string (***)"},
		{order, `jq: { query: '.card | tonumber' }`, "tonumber cannot be applied to"},
		{order, `jmespath: { query: 'abs(card)' }`, "Invalid type for: ***, expected"},
		{`{"` + card + `":1}`, `json_schema: { schema: '{"additionalProperties":false,"required":["id"]}' }`, "id is required"},
		{order, `grok: { expressions: [ '^%{IPV4:ip}$' ] }`, "No matches found"},
		{order, `group_by_value: { value: '${! this.card }' }`, "New group formed"},
		{order, `cache: { resource: seen, operator: get, key: '${! this.card }' }`, "key does not exist"},
		{order, `command: { name: sh, args_mapping: '[ "-c", "cat >&2; exit 3" ]' }`, "exit status 3"},
		{card, `unarchive: { format: json_map }`, "unarchive"},
		{order, `json_schema: { schema: '{"additionalProperties":false}' }`, "additional property card is not allowed"},
		{"<" + card, `parse_log: { format: syslog_rfc5424 }`, "expecting"},
		{order, `http: { url: '` + refusing(t) + `/cards/${! this.card }', retries: 0 }`, "response code (422): 422 Unprocessable Entity"},
		{order, `http: { url: 'http://app:` + card + `@` + down + `/?card=${! this.card }', retries: 0 }`, "http://***@" + down + "/***"},
		{order, `http: { url: '${! "http://app:" + this.card + "x/a@` + down + `" }', retries: 0 }`, "parse"},
	} {
		t.Run(strings.Split(c.processors, ":")[0], func(t *testing.T) {
			log := logOf(t, []string{"logfmt", "json"}[i%2], c.body, c.processors)
			assert.NotContains(t, log, card)
			assert.Contains(t, log, c.shown)
		})
	}
}

func TestAProgramsOwnLoggerGetsMaskedLinesAndItsErrorsStayWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.Create(path)
	require.NoError(t, err)
	defer log.Close()
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(`
input: { generate: { count: 1, interval: "", mapping: 'root.card = "`+card+`x"' } }
pipeline: { processors: [ mapping: root = this.card.number(), catch: [ mapping: root = error() ] ] }
output: { file: { path: `+path+`.out } }`))
	builder.SetLogger(slog.New(slog.NewJSONHandler(log, nil)))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, RunStream(t.Context(), stream))

	logged, _ := os.ReadFile(path)
	assert.Contains(t, string(logged), "invalid syntax")
	assert.NotContains(t, string(logged), card)
	written, _ := os.ReadFile(path + ".out")
	assert.Contains(t, string(written), card)
}
