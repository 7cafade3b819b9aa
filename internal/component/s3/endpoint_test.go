package s3

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// The dialer only records the name. It resolves nothing, and connects nowhere.
func TestTheEndpointIsTheHostThatIsDialled(t *testing.T) {
	const virtual, inPath, dotted = "bucket: lake", "bucket: lake, force_path_style_urls: true", "bucket: my.lake"
	for _, tc := range []struct{ host, config, prefix string }{
		{"s3.eu-west-1.amazonaws.com:443", virtual, "lake."},
		{"s3.eu-west-1.amazonaws.com:8443", inPath, ""},
		{"s3.eu-west-1.amazonaws.com:443", dotted, ""},
		{"s3.dualstack.eu-west-1.amazonaws.com:443", virtual, "lake."},
		{"s3.dualstack.eu-west-1.amazonaws.com:443", dotted, ""},
		{"s3-eu-west-1.amazonaws.com:443", virtual, "lake."},
		{"s3.xx-future-1.amazonaws.com:443", virtual, "lake."},
		{"s3.amazonaws.com:443", virtual + ", region: eu-west-1", "lake."},
		{"s3.cn-north-1.amazonaws.com.cn:443", virtual, "lake."},
		{"s3-fips.us-east-2.amazonaws.com:443", virtual, "lake."},
		{"bucket.vpce-1a.s3.eu-west-1.vpce.amazonaws.com:443", dotted, ""},
		{"store.example:9000", dotted + ", region: here", ""},
	} {
		r := &fields.Reader{Conf: parse(t, key+", endpoint: 'https://"+tc.host+"', "+tc.config)}
		b := readBucket(r)
		require.NoError(t, r.Err, tc)
		ctx, cancel := context.WithCancel(t.Context())
		var dialled atomic.Value
		b.transport.Proxy = nil
		b.transport.DialContext = func(_ context.Context, _, address string) (net.Conn, error) {
			dialled.Store(address)
			cancel()
			return nil, errors.New("not dialled")
		}
		require.Error(t, b.put(ctx, "name", nil, ""))
		assert.Equal(t, tc.prefix+tc.host, dialled.Load(), tc)
	}
	for _, host := range []string{"s3.amazonaws.com", "s3.xx-future-1.amazonaws.com", "s3.eu-west-1.amazonaws.com:8443"} {
		r := &fields.Reader{Conf: parse(t, key+", endpoint: 'https://"+host+"', "+dotted)}
		readBucket(r)
		assert.ErrorContains(t, r.Err, "give the endpoint of the bucket's region", host)
	}
}

func TestAProfileWithNoKeyIsRefusedAndNothingIsSentUnsigned(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=mended/")
	}))
	defer server.Close()
	profiles := filepath.Join(t.TempDir(), "config")
	t.Setenv("AWS_CONFIG_FILE", profiles)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", profiles+".absent")
	conf := parse(t, "bucket: lake, region: here, credentials: { profile: lake }, endpoint: "+server.URL)
	early, _, _, err := newOutput(conf, service.MockResources())
	require.NoError(t, err, "the file may be yet to come")
	defer early.Close(t.Context())

	const want = "the login has no key: give the profile a key or a credential_process"
	require.NoError(t, os.WriteFile(profiles, []byte("[profile lake]\nregion = here\n"), 0o600))
	_, _, _, err = newOutput(conf, service.MockResources())
	assert.ErrorContains(t, err, want)
	_, err = check(t.Context(), conf)
	assert.ErrorContains(t, err, want)
	for range 2 {
		assert.ErrorContains(t, early.WriteBatch(t.Context(), batchOf("{}")), want)
	}

	require.NoError(t, os.WriteFile(profiles, []byte("[profile lake]\naws_access_key_id = mended\naws_secret_access_key = s\n"), 0o600))
	assert.NoError(t, early.WriteBatch(t.Context(), batchOf("{}")))
}

func TestAProfileWithARoleIsRefusedEvenIfItHasAKey(t *testing.T) {
	const role, pair = "role_arn = arn:aws:iam::1:role/lake\r\n", "aws_access_key_id = id\naws_secret_access_key = s\n"
	for _, tc := range []struct {
		profile, config, credentials string
		refused                      bool
	}{
		{"lake", "[profile lake]\n" + role, "[lake]\n" + pair, true},
		{"lake", "", "[lake]\n" + pair + role, true},
		{"default", "[default]\n" + role, "[default]\n" + pair, true},
		{"lake", "[default]\n" + role + "[profile other]\n" + role, "[lake]\n" + pair, false},
	} {
		for variable, content := range map[string]string{"AWS_CONFIG_FILE": tc.config, "AWS_SHARED_CREDENTIALS_FILE": tc.credentials} {
			t.Setenv(variable, filepath.Join(t.TempDir(), "file"))
			require.NoError(t, os.WriteFile(os.Getenv(variable), []byte(content), 0o600))
		}
		r := &fields.Reader{Conf: parse(t, "endpoint: 'https://store.example', bucket: lake, credentials: { profile: "+tc.profile+" }")}
		if readBucket(r); tc.refused {
			assert.ErrorContains(t, r.Err, "has a role_arn, which cannot be assumed", tc)
		} else {
			assert.NoError(t, r.Err)
		}
	}
}

// The fake has a bucket in eu-west-1, and redirects as Amazon's manual says. The dialer connects to nothing else.
func TestABucketInAnotherRegionIsReachedOrNamed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Has("location"):
			_, _ = w.Write([]byte("<LocationConstraint>eu-west-1</LocationConstraint>"))
		case r.Host == "lake.s3.amazonaws.com":
			assert.Contains(t, r.Header.Get("Authorization"), "/eu-west-1/s3/")
		default:
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(http.StatusMovedPermanently)
			_, _ = w.Write([]byte("<Error><Code>PermanentRedirect</Code></Error>"))
		}
	}))
	defer server.Close()
	for config, reached := range map[string]bool{
		"endpoint: 'http://s3.amazonaws.com'":                              true,
		"endpoint: 'http://s3.amazonaws.com', region: eu-west-1":           true,
		"endpoint: 'http://s3.amazonaws.com', force_path_style_urls: true": false,
		"endpoint: 'http://s3.us-east-1.amazonaws.com', region: eu-west-1": false,
	} {
		r := &fields.Reader{Conf: parse(t, key+", bucket: lake, "+config)}
		b := readBucket(r)
		require.NoError(t, r.Err)
		b.transport.Proxy = nil
		b.transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
		}
		if err := b.put(t.Context(), "name", nil, ""); reached {
			assert.NoError(t, err, config)
		} else {
			assert.ErrorContains(t, err, "give the endpoint of its region", config)
			assert.ErrorContains(t, err, "the server says that it is in eu-west-1", config)
		}
		b.close()
	}
}

// The fake acts as a bucket whose policy demands one kind of encryption.
func TestEachKindOfUploadAsksForEncryption(t *testing.T) {
	for config, want := range map[string][2]string{
		"server_side_encryption: AES256":                          {"AES256", ""},
		"server_side_encryption: 'aws:kms'":                       {"aws:kms", ""},
		"kms_key_id: alias/lake":                                  {"aws:kms", "alias/lake"},
		"server_side_encryption: 'aws:kms:dsse', kms_key_id: key": {"aws:kms:dsse", "key"},
	} {
		var uploads atomic.Int32
		policy := func(w http.ResponseWriter, r *http.Request) {
			got := [2]string{r.Header.Get("X-Amz-Server-Side-Encryption"), r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id")}
			switch {
			case r.Method != http.MethodPut:
			case got != want:
				w.WriteHeader(http.StatusForbidden)
			case uploads.Add(1) > 1 && r.Header.Get("If-None-Match") != "":
				w.WriteHeader(http.StatusPreconditionFailed)
			}
		}
		require.NoError(t, outputTo(t, "path: taken.jsonl, "+config, policy).WriteBatch(t.Context(), batchOf("{}")), config)
		require.NoError(t, outputTo(t, "path: d/, "+config, policy).WriteBatch(t.Context(), batchOf("{}")), config)
		assert.EqualValues(t, 5, uploads.Load(), "two probes, the name that is taken, the one beside it, and one in a directory")
		assert.ErrorContains(t, outputTo(t, "path: d/", policy).WriteBatch(t.Context(), batchOf("{}")), "policy demands encryption")
	}
}
