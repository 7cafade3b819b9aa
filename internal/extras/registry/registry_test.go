package registry

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/sr"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/schemas"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

const (
	secret = "zqxsecret"
	guid   = "30313233-3435-3637-3839-616263646566" // Its bytes are 0123456789abcdef.
	order  = `{"type":"record","name":"Order","fields":[{"name":"n","type":"long"}]}`
	// framed is {"n":1} by schema 7.
	framed = "\x00\x00\x00\x00\x07\x02"
)

// stock answers as a registry does, by the path as it was sent.
func stock(w http.ResponseWriter, r *http.Request) {
	found, ok := map[string]sr.Schema{
		"/subjects/orders/versions/latest":                    {Schema: order},
		"/subjects/..%2Fa%20b%3F%23%25%C3%A9/versions/latest": {Schema: order},
		"/subjects/broken/versions/latest":                    {Schema: `{"type":"Nothing"}`},
		"/subjects/hidden/versions/latest": {Schema: order, SchemaRuleSet: &sr.SchemaRuleSet{
			DomainRules: []sr.SchemaRule{{Type: "ENCRYPT", Kind: sr.SchemaRuleKindTransform, Mode: sr.SchemaRuleModeWriteRead}},
		}},
		"/schemas/types":         {},
		"/schemas/ids/7":         {Schema: order},
		"/schemas/guids/" + guid: {Schema: order},
		"/schemas/ids/8":         {Schema: `["null","long"]`},
		"/schemas/ids/9":         {Schema: `{"type":"fixed","name":"Six","size":6}`},
		"/schemas/ids/10":        {Schema: `syntax = "proto3"; message A { int32 a = 1; } message B { int32 b = 1; }`, Type: sr.TypeProtobuf},
	}[r.URL.EscapedPath()]
	switch {
	case !ok:
		answer(http.StatusNotFound, `{"error_code":40403,"message":"`+secret+`"}`)(w, r)
	case found.Schema == "":
		answer(http.StatusOK, `["AVRO"]`)(w, r)
	default:
		_ = json.NewEncoder(w).Encode(sr.SubjectSchema{ID: 7, Schema: found})
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// parse takes a config for the encoder if it has a subject.
func parse(t testing.TB, settings string) (*service.ParsedConfig, service.BatchProcessorConstructor) {
	spec, constructor := decodeSpec(), service.BatchProcessorConstructor(newDecoder)
	if strings.Contains(settings, "subject:") {
		spec, constructor = encodeSpec(), newEncoder
	}
	conf, err := spec.ParseYAML("{ "+settings+" }", nil)
	require.NoError(t, err)
	return conf, constructor
}

func start(t testing.TB, url, settings string) service.BatchProcessor {
	conf, constructor := parse(t, fmt.Sprintf("url: %q, %s", url, settings))
	p, err := constructor(conf, service.MockResources())
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close(context.Background()) })
	return p
}

// message takes pairs of a metadata key and its value.
func message(payload string, meta ...any) *service.Message {
	msg := service.NewMessage([]byte(payload))
	for i := 0; i < len(meta); i += 2 {
		msg.MetaSetMut(meta[i].(string), meta[i+1])
	}
	return msg
}

func process(t testing.TB, p service.BatchProcessor, batch ...*service.Message) service.MessageBatch {
	results, err := p.ProcessBatch(t.Context(), batch)
	require.NoError(t, err)
	require.Len(t, results[0], len(batch))
	return results[0]
}

func assertGives(t *testing.T, want string, msg *service.Message) {
	t.Helper()
	raw, _ := msg.AsBytes()
	assert.NoError(t, msg.GetError())
	assert.Equal(t, want, string(raw))
}

func assertFails(t *testing.T, kind failure.Kind, want string, err error) {
	t.Helper()
	require.ErrorContains(t, err, want)
	assert.NotContains(t, err.Error(), secret)
	assert.True(t, failure.Typed(err), want)
	assert.Equal(t, kind, failure.Classifier{}.Classify(err).Kind, want)
}

func metadataOf(msg *service.Message) map[string]any {
	meta := map[string]any{}
	_ = msg.MetaWalkMut(func(key string, value any) error { meta[key] = value; return nil })
	return meta
}

func TestEncodingFailsOnlyTheMessagesAtFault(t *testing.T) {
	got := process(t, start(t, serve(t, stock), "subject: orders"),
		message(`{"n":"`+secret+`"}`), message(`{"n":1}`, convert.MetaBodyType, "text", metaID, 3, valueHeader, "old"), message("<"+secret),
		message("", convert.MetaKafkaTombstone, true), message(""), message(`{"n":1} {"n":2}`), message(`{"n":2}`))
	assertFails(t, failure.Invalid, `cannot encode for subject "orders" (schema 7): field n is not a number`, got[0].GetError())
	assertGives(t, framed, got[1])
	assert.Equal(t, map[string]any{convert.MetaBodyType: "bytes", metaID: int64(7)}, metadataOf(got[1]))
	assertGives(t, "", got[3])
	for _, i := range []int{2, 4, 5} {
		assertFails(t, failure.Invalid, "the payload is not one JSON document", got[i].GetError())
	}
	assertGives(t, "\x00\x00\x00\x00\x07\x04", got[6])
	assert.Equal(t, map[string]any{convert.MetaBodyType: "bytes"}, metadataOf(got[6]))
}

func TestASubjectIsOnlyText(t *testing.T) {
	got := process(t, start(t, serve(t, stock), "subject: '${! @s }'"), message(`{"n":1}`, "s", "../a b?#%é"),
		message("{}", "s", ".."), message("{}", "s", ""), message("{}", "s", "a\nb"), message("{}"))
	assertGives(t, framed, got[0])
	for _, msg := range got[1:4] {
		assertFails(t, failure.Invalid, "the subject ", msg.GetError())
	}
	assertFails(t, failure.Ordinary, "a value in subject is missing", got[4].GetError())
}

func TestAnUnusableSubjectCountsAgainstAMessageOnlyIfThatNamedIt(t *testing.T) {
	url := serve(t, stock)
	for subject, want := range map[string]string{"absent": `has no subject "absent"`, "broken": "cannot be used", "hidden": "has a rule that encrypts"} {
		assertFails(t, failure.Unreached, want, process(t, start(t, url, "subject: "+subject), message(`{"n":1}`))[0].GetError())
		assertFails(t, failure.Ordinary, want, process(t, start(t, url, "subject: '${! @s }'"), message(`{"n":1}`, "s", subject))[0].GetError())
	}
}

func TestAMessageThatDoesNotFitWaitsForARegistryThatMayHaveANewerSchema(t *testing.T) {
	var handler atomic.Value
	handler.Store(http.HandlerFunc(stock))
	p := start(t, serve(t, func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.HandlerFunc)(w, r) }), "subject: orders")
	early := func() *service.Message { return process(t, p, message(`{"m":1}`))[0] }
	assertFails(t, failure.Invalid, "field m is not in the schema", early().GetError())

	handler.Store(answer(503, ""))
	require.Eventually(t, func() bool { return schemas.IsOutage(early().GetError()) }, time.Minute, 50*time.Millisecond)
	assertGives(t, framed, process(t, p, message(`{"n":1}`))[0])

	handler.Store(answer(200, fmt.Sprintf(`{"id":8,"schema":%q}`, strings.Replace(order, `"n"`, `"m"`, 1))))
	require.Eventually(t, func() bool { return early().GetError() == nil }, time.Minute, 50*time.Millisecond)
	assertGives(t, "\x00\x00\x00\x00\x08\x02", early())
}

func TestAMessageThatDoesNotFitWaitsForANewerSchemaThatCannotBeUsed(t *testing.T) {
	var asked atomic.Bool
	p := start(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		if asked.Swap(true) {
			r.URL.Path = "/subjects/broken/versions/latest"
		}
		stock(w, r)
	}), "subject: orders")
	var err error
	require.Eventually(t, func() bool {
		err = process(t, p, message(`{"m":1}`))[0].GetError()
		return schemas.IsOutage(err)
	}, 5*time.Second, 50*time.Millisecond)
	assertFails(t, failure.Unreached, "cannot be used", err)
}

func TestARuleThatEncryptsTheWholePayloadIsRefused(t *testing.T) {
	url := serve(t, answer(200, fmt.Sprintf(`{"id":7,"schema":%q,"ruleSet":{"encodingRules":[{"type":"ENCRYPT_PAYLOAD","kind":"TRANSFORM","mode":"WRITEREAD"}]}}`, order)))
	assertFails(t, failure.Unreached, "has a rule that encrypts", process(t, start(t, url, "subject: orders"), message(`{"n":1}`))[0].GetError())
}

// A web server refuses some paths by itself, and an older registry has none for GUIDs. Neither answers with a registry's code.
func TestAMessageThatNamesWhatCannotBeAskedForDoesNotWaitForEver(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.EscapedPath(), "%2F"):
			answer(400, "<html>"+secret)(w, r)
		case strings.HasPrefix(r.URL.Path, "/schemas/guids"):
			answer(404, `{"error_code":404}`)(w, r)
		default:
			stock(w, r)
		}
	})
	assertFails(t, failure.Ordinary, "refuses to look for", process(t, start(t, url, "subject: '${! @s }'"), message("{}", "s", "a/b"))[0].GetError())
	assertFails(t, failure.Ordinary, "refuses to look for", process(t, start(t, url, ""), message("\x02", valueHeader, "\x010123456789abcdef"))[0].GetError())
}

func TestDecodingFailsOnlyTheMessagesAtFault(t *testing.T) {
	got := process(t, start(t, serve(t, stock), ""), message(framed), message(""), message("\x00\x00\x00\x00\x08\x00"),
		message(secret), message("\x00\x00"), message("\x00\xff\x00\x00\x07"), message("\x00\x00\x00\x01\x00"), message(framed+secret))
	assertGives(t, `{"n":1}`, got[0])
	assert.Equal(t, map[string]any{metaID: int64(7)}, metadataOf(got[0]))
	assertGives(t, "", got[1])
	assertGives(t, "null", got[2])
	for _, msg := range got[3:6] {
		assertFails(t, failure.Invalid, "does not start with a zero and a schema's id", msg.GetError())
	}
	assertFails(t, failure.Ordinary, "has no schema 256", got[6].GetError())
	assertFails(t, failure.Invalid, "cannot decode by schema 7: the message has bytes after its end", got[7].GetError())
}

func TestAHeaderMayNameTheSchema(t *testing.T) {
	got := process(t, start(t, serve(t, stock), ""),
		message("\x02", valueHeader, "\x010123456789abcdef"), message("", valueHeader, "\x00\x00\x00\x00\x0a\x02\x02"),
		message("", valueHeader, "\x00\x00\x00\x00\x07", convert.MetaKafkaTombstone, true), message(framed, valueHeader, nil), message(framed, valueHeader, secret))
	assertGives(t, `{"n":1}`, got[0])
	assert.NotContains(t, metadataOf(got[0]), valueHeader)
	assertGives(t, `{"b":0}`, got[1])
	assertGives(t, "", got[2])
	assertGives(t, `{"n":1}`, got[3])
	assertFails(t, failure.Invalid, "holds neither", got[4].GetError())
}

func TestADefaultSchemaServesPayloadsThatNameNone(t *testing.T) {
	url := serve(t, stock)
	got := process(t, start(t, url, "default_schema_id: 9"), message("abcdef"), message("\x00bcdef"), message(framed[:5]+"\x80\x01"), message(framed))
	assertGives(t, `"YWJjZGVm"`, got[0])
	assertGives(t, `"AGJjZGVm"`, got[1])
	assertGives(t, `{"n":64}`, got[2])
	assertFails(t, failure.Invalid, "can be read both by schema 7", got[3].GetError())
	assertGives(t, `{"a":5}`, process(t, start(t, url, "default_schema_id: 10"), message("\x08\x05"))[0])
	assertFails(t, failure.Unreached, "has no schema 99", process(t, start(t, url, "default_schema_id: 99"), message("a"))[0].GetError())
}

func TestARegistryInTroubleIsAnOutageThatQuotesNothing(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for want, handler := range map[string]http.HandlerFunc{
		"is unavailable (HTTP 500)":        answer(500, `{"error_code":50001,"message":"`+secret+`"}`),
		"is unavailable (HTTP 429)":        answer(429, secret),
		"refused the login":                answer(401, secret),
		"does not let the login read":      answer(403, secret),
		"check the path in url (HTTP 404)": answer(404, `{"error_code":404}`),
		"did not answer as a registry":     answer(200, "<html>"+secret),
		"the port and the path":            answer(200, `{"status":"ok"}`),
		"more than 16 MiB":                 answer(200, strings.Repeat(" ", 16<<20+1)),
		"redirects to another host":        http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP,
		"did not answer in time":           func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"cannot be reached":                nil,
		"check the scheme": func(w http.ResponseWriter, _ *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(conn, secret+"\r\n\r\n")
			_ = conn.Close()
		},
	} {
		server, timeout := httptest.NewServer(handler), "timeout: 1m"
		if handler == nil {
			server.Close()
		} else if strings.Contains(want, "in time") {
			timeout = "timeout: 20ms"
		}
		url := strings.Replace(server.URL, "//", "//ada:"+secret+"@", 1)
		assertFails(t, failure.Unreached, want, process(t, start(t, url, timeout+", subject: '${! @s }'"), message("{}", "s", "orders"))[0].GetError())
		assertFails(t, failure.Unreached, want, process(t, start(t, url, timeout), message(framed))[0].GetError())
		server.Close()
	}
}

func TestEachLoginIsSent(t *testing.T) {
	const basic = "Basic YWRhOnpxeHNlY3JldA=="
	tokens := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		answer(200, `{"access_token":"granted","expires_in":100}`)(w, r)
	})
	oauth2 := "oauth2: { enabled: true, client_key: app, client_secret: " + secret + ", token_url: '%s' }"
	for _, c := range []struct{ userinfo, settings, want string }{
		{"", "", ""},
		{"ada:" + secret + "@", "", basic},
		{"", "basic_auth: { enabled: true, username: ada, password: " + secret + " }", basic},
		{"", "bearer_token: " + secret, "Bearer " + secret},
		{"", fmt.Sprintf(oauth2, tokens), "Bearer granted"},
	} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, c.want, r.Header.Get("Authorization"))
			if path, moved := strings.CutPrefix(r.URL.Path, "/old"); moved {
				http.Redirect(w, r, path, http.StatusMovedPermanently)
			} else {
				stock(w, r)
			}
		})
		assertGives(t, `{"n":1}`, process(t, start(t, strings.Replace(url, "//", "//"+c.userinfo, 1)+"/old/", c.settings), message(framed))[0])
	}
	refused := start(t, serve(t, stock), fmt.Sprintf(oauth2, serve(t, answer(401, secret))))
	assertFails(t, failure.Unreached, "oauth2", process(t, refused, message(framed))[0].GetError())
}

func TestAPrivateCAIsTrustedOnlyOnceGiven(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(stock))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	assertFails(t, failure.Unreached, "give its CA in tls.root_cas_file", process(t, start(t, server.URL, ""), message(framed))[0].GetError())
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	assertGives(t, `{"n":1}`, process(t, start(t, server.URL, fmt.Sprintf("tls: { root_cas: %q }", ca)), message(framed))[0])
}

func TestBadSettingsAreRefusedByName(t *testing.T) {
	const url = "url: 'http://127.0.0.1', "
	for _, c := range []struct {
		settings, want string
		lints          bool
	}{
		{"url: '127.0.0.1:8081'", "url: must be one", false},
		{"url: 'http://127.0.0.1:1,http://127.0.0.1:2'", "url: must be one", false},
		{"url: 'http://ada:1/" + secret + "@127.0.0.1'", "url: must be one", false},
		{url + "subject: ''", "subject: is empty", false},
		{url + "subject: s, refresh_period: soon", "refresh_period: must be a duration", true},
		{url + "default_schema_id: 0", "default_schema_id: must be from 1", true},
		{url + "tls: { skip_cert_verify: true }", "tls: would be ignored", true},
		{url + "basic_auth: { password: " + secret + " }", "set basic_auth.enabled", true},
		{url + "basic_auth: { enabled: true, username: a }, bearer_token: " + secret, "bearer_token: is a second login", true},
		{url + "bearer_token: Bearer " + secret, "leave out the word Bearer", false},
	} {
		conf, constructor := parse(t, c.settings)
		_, err := constructor(conf, service.MockResources())
		require.ErrorContains(t, err, c.want, c.settings)
		assert.NotContains(t, err.Error(), secret)

		name := map[bool]string{true: encodeName, false: decodeName}[strings.Contains(c.settings, "subject:")]
		err = service.NewStreamBuilder().AddProcessorYAML(name + ": { " + c.settings + " }")
		assert.Equal(t, c.lints, err != nil && strings.Contains(err.Error(), c.want), "%s: %v", c.settings, err)
	}
}

func TestCheckCompilesTheSchemaThatTheConfigNames(t *testing.T) {
	url := fmt.Sprintf("url: %q, ", serve(t, stock))
	conf, _ := parse(t, url+"subject: orders")
	report, err := checkEncoder(t.Context(), conf)
	require.NoError(t, err)
	assert.Equal(t, "exact values, by schema 7 (AVRO)", report.Guarantee)
	for _, subject := range []string{"absent", "broken", "hidden"} {
		conf, _ = parse(t, url+"subject: "+subject)
		_, err = checkEncoder(t.Context(), conf)
		assert.ErrorContains(t, err, subject)
	}
	conf, _ = parse(t, url)
	_, err = checkDecoder(t.Context(), conf)
	assert.NoError(t, err)
	conf, _ = parse(t, fmt.Sprintf("url: %q", serve(t, answer(401, ""))))
	_, err = checkDecoder(t.Context(), conf)
	assert.ErrorContains(t, err, "refused the login")
}

// oneMessage is an input that keeps the answer to its message.
type oneMessage struct {
	payload string
	read    atomic.Bool
	answer  chan error
}

func (*oneMessage) Connect(context.Context) error { return nil }
func (*oneMessage) Close(context.Context) error   { return nil }

func (in *oneMessage) Read(context.Context) (*service.Message, service.AckFunc, error) {
	if in.read.Swap(true) {
		return nil, nil, service.ErrEndOfInput
	}
	return message(in.payload), func(_ context.Context, err error) error { in.answer <- err; return nil }, nil
}

var (
	inputs        sync.Map
	registerInput = sync.OnceFunc(func() {
		service.MustRegisterInput("one_message", service.NewConfigSpec().Field(service.NewStringField("name")),
			func(conf *service.ParsedConfig, _ *service.Resources) (service.Input, error) {
				name, err := conf.FieldString("name")
				in, _ := inputs.Load(name)
				return in.(*oneMessage), err
			})
	})
)

// answerTo runs a whole stream as the binary does.
func answerTo(t *testing.T, payload, processors string) error {
	registerInput()
	in := &oneMessage{payload: payload, answer: make(chan error, 1)}
	inputs.Store(t.Name(), in)
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`{ http: { enabled: false }, logger: { level: none }, input: { one_message: { name: %s } },
pipeline: { processors: [ %s ] }, output: { drop: {} } }`, t.Name(), processors)))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, jms.Run(t.Context(), stream))
	return <-in.answer
}

func TestTheKindOfAFailureReachesTheInput(t *testing.T) {
	encode := func(url string) string { return fmt.Sprintf("{ %s: { url: %q, subject: orders } }", encodeName, url) }
	up, down := encode(serve(t, stock)), encode(serve(t, answer(401, "")))
	for _, around := range []string{"%s, { mapping: root = content() }", "{ try: [ %s ] }", "{ for_each: [ %s ] }", "{ branch: { processors: [ %s ] } }"} {
		assertFails(t, failure.Unreached, "refused the login", answerTo(t, `{"n":1}`, fmt.Sprintf(around, down)))
		assertFails(t, failure.Invalid, "field n is missing", answerTo(t, `{}`, fmt.Sprintf(around, up)))
	}
	decode := fmt.Sprintf("{ %s: { url: %q } }", decodeName, serve(t, answer(401, "")))
	assertFails(t, failure.Unreached, "refused the login", answerTo(t, framed, decode+", { mapping: root = this }, "+up))
	assert.NoError(t, answerTo(t, "\ufeff{\"n\":1}\r\n", up))
	assert.ErrorContains(t, answerTo(t, "{\"n\":\"\xe9\"}", up), "not UTF-8")
}

func BenchmarkEncode(b *testing.B) {
	p := start(b, serve(b, stock), "subject: orders")
	original, batch := message("", convert.MetaBodyType, "text", "jms_message_id", "ID:1", "jms_priority", 4), make(service.MessageBatch, 100)
	original.SetStructured(map[string]any{"n": "12345"})
	b.ReportAllocs()
	for b.Loop() {
		for i := range batch {
			batch[i] = original.Copy()
		}
		_, _ = p.ProcessBatch(b.Context(), batch)
	}
}
