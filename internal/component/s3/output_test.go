package s3

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// outputTo builds an output on a fake server, for the faults that the real one cannot show.
func outputTo(t *testing.T, config string, handler http.HandlerFunc) service.BatchOutput {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	out, _, _, err := newOutput(parse(t, "bucket: lake, region: here, endpoint: "+server.URL+", "+key+", "+config), service.MockResources())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, out.Close(context.Background())) })
	return out
}

func TestAServerWithoutConditionalWritesOverwritesNothing(t *testing.T) {
	for _, answerToCondition := range []int{http.StatusOK, http.StatusNotImplemented} {
		var objects sync.Map
		out := outputTo(t, "path: d/same.jsonl", func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodDelete:
				objects.Delete(r.URL.Path)
			case r.Header.Get("If-None-Match") != "" && answerToCondition != http.StatusOK:
				w.WriteHeader(answerToCondition)
			default:
				objects.Store(r.URL.Path, true)
			}
		})
		for range 3 {
			require.NoError(t, out.WriteBatch(t.Context(), batchOf("{}")))
		}
		count := 0
		for name := range objects.Range {
			assert.Regexp(t, `^/lake/d/same-\w+-\w{26}\.jsonl$`, name)
			count++
		}
		assert.Equal(t, 3, count)
	}
}

func TestAFailingServerIsAnOutageWhoseErrorQuotesNothing(t *testing.T) {
	answer := func(status int, code string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(status)
			fmt.Fprintf(w, "<Error><Code>%s</Code><Message>the-id may not %s</Message></Error>", code, r.URL.Path)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"status 503 (SlowDown)": answer(http.StatusServiceUnavailable, "SlowDown"),
		"status 400":            answer(http.StatusBadRequest, "the-id/private"),
		"another region":        answer(http.StatusMovedPermanently, "PermanentRedirect"),
		"s3://lake at 127":      func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"raise timeout": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			config := "path: '${! this.a }/'"
			if want == "raise timeout" {
				config += ", timeout: 50ms"
			}
			err := outputTo(t, config, handler).WriteBatch(t.Context(), batchOf(`{"a":"private"}`))
			requireKind(t, failure.Outage, err)
			assert.ErrorContains(t, err, want)
			assert.NotRegexp(t, "private|the-id|the-secret", err.Error())
		})
	}
}

func TestAPoisonMessageFailsItsBatchBeforeAnyUpload(t *testing.T) {
	out := outputTo(t, "path: 'orders/${! this.a.lowercase() }/', id_column: id", func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
	for _, fields := range []string{
		`"a":"../private"`, `"a":""`, `"a":"."`, `"a":"private\n"`, `"a":"..\\private"`, `"a":["private"]`,
		`"a":"` + strings.Repeat("private", 200) + `"`, `"a":"other","id":1`,
	} {
		err := out.WriteBatch(t.Context(), batchOf(`{"a":"good"}`, "{"+fields+"}"))
		requireKind(t, failure.Invalid, err)
		assert.ErrorContains(t, err, "message 2 of 2")
		assert.NotContains(t, err.Error(), "private")
	}
}

// The path's interpolation parses each payload before the format does.
func TestAPathThatReadsThePayloadSeesTheSameTextAsTheFormat(t *testing.T) {
	for _, format := range []string{"format: json_lines", "format: parquet, schema: [ { name: a, type: UTF8 }, { name: b, type: UTF8 } ]"} {
		out := outputTo(t, "path: 'a=${! this.a }/', "+format, func(_ http.ResponseWriter, r *http.Request) {
			assert.Contains(t, r.URL.Path, "/lake/a=x/")
		})
		marked := batchOf("\uFEFF" + `{"a":"x","b":"y"}`)
		require.NoError(t, out.WriteBatch(t.Context(), marked))
		payload, _ := marked[0].AsBytes()
		assert.Equal(t, "\uFEFF", string(payload[:3]), "another output may have the same message")
		assert.ErrorContains(t, out.WriteBatch(t.Context(), batchOf(`{"a":"x","b":"M`+"\xfc"+`ller"}`)), "decode_charset")
	}
}

func TestAnHTTPSServerIsVerifiedAndAProfileSignsForIt(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=of-the-profile/")
	}))
	defer server.Close()
	profiles := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(profiles, []byte("[lake]\naws_access_key_id = of-the-profile\naws_secret_access_key = s\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profiles)
	t.Setenv("AWS_CONFIG_FILE", profiles+".absent")

	write := func(tls string) error {
		config := "bucket: lake, region: here, credentials: { profile: lake }, endpoint: " + server.URL + ", tls: " + tls
		out, _, _, err := newOutput(parse(t, config), service.MockResources())
		require.NoError(t, err)
		defer out.Close(t.Context())
		return out.WriteBatch(t.Context(), batchOf("{}"))
	}
	assert.ErrorContains(t, write("{}"), "certificate")
	assert.NoError(t, write(fmt.Sprintf("{ root_cas: %q }", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))))
}
