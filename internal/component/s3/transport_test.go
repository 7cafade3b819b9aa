package s3

import (
	"crypto/md5"
	"encoding/base64"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAnUploadSendsItsBytesAsTheyAreUnderASignedDigest(t *testing.T) {
	out := outputTo(t, "path: d/", func(_ http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.Equal(t, "{}\n", string(body))
		digest := md5.Sum(body)
		assert.Equal(t, base64.StdEncoding.EncodeToString(digest[:]), r.Header.Get("Content-Md5"))
		assert.Regexp(t, "SignedHeaders=[^,]*content-md5", r.Header.Get("Authorization"))
	})
	require.NoError(t, out.WriteBatch(t.Context(), batchOf("{}")))
}

// The fake does what net/http may do by chance: it goes on sending a request that has had its answer.
func TestATryThatEndedEarlyTakesNothingFromTheNext(t *testing.T) {
	for name, firstAnswer := range map[string]func(*http.Request) (*http.Response, error){
		"refused": func(r *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody, Request: r}, nil
		},
		"cut": func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF },
	} {
		t.Run(name, func(t *testing.T) {
			b := readBucket(&fields.Reader{Conf: parse(t, "bucket: lake, region: here, endpoint: http://127.0.0.1:1, "+key)})
			var first *http.Request
			var stored []byte
			b.transport.RegisterProtocol("http", roundTripper(func(r *http.Request) (_ *http.Response, err error) {
				if first == nil {
					first = r
					return firstAnswer(r)
				}
				_, _ = io.Copy(io.Discard, first.Body)
				stored, err = io.ReadAll(r.Body)
				assert.NoError(t, err)
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: r}, nil
			}))
			require.NoError(t, b.put(t.Context(), "name", []byte("the whole object"), ""))
			assert.Equal(t, "the whole object", string(stored))
		})
	}
}
