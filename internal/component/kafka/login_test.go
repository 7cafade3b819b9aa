package kafka

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
)

func TestABadLoginIsRefusedWithItsFix(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"} {
		t.Setenv(name, "")
	}
	const oauth2 = "oauth2: { enabled: true, token_url: 'http://127.0.0.1:1', client_key: a, client_secret: s3cret }"
	for login, want := range map[string]string{
		"OAUTHBEARER":                                                                     "needs oauth2 or a token",
		"OAUTHBEARER, token: s3cret, " + oauth2:                                           "not both",
		"OAUTHBEARER, token: Bearer s3cret":                                               "the token alone",
		"OAUTHBEARER, oauth2: { client_secret: s3cret }":                                  "sasl: oauth2: enabled: must be true",
		"OAUTHBEARER, token: t, extensions: { extension_pool: s3cret }":                   "only letters",
		`OAUTHBEARER, token: t, extensions: { pool: "s3cret\x01" }`:                       "must be ASCII text",
		"GSSAPI, username: u":                                                             "needs a username, and kerberos.keytab_file or a password",
		"GSSAPI, username: u, password: s3cret, kerberos: { keytab_file: k }":             "not both",
		"GSSAPI, username: u, password: p, kerberos: { service_name: k/h }":               "no host or realm",
		"GSSAPI, username: u, password: p, kerberos: { config_file: absent }":             "config_file: absent: cannot read",
		"GSSAPI, username: u, password: p, kerberos: { config_file: login.go }":           "no default_realm",
		"GSSAPI, username: u@R, kerberos: { config_file: login.go, keytab_file: s3cret }": "keytab_file: cannot read",
		"AWS_MSK_IAM": "aws: credentials: there are none", // Nothing falls back on a metadata address.
		"AWS_MSK_IAM, aws: { credentials: { secret: s3cret } }": "needs both id and secret",
	} {
		_, err := parseOutput(t, "topic: a, sasl: [ { mechanism: "+login+" } ]")
		if assert.ErrorContains(t, err, want, login) {
			assert.NotContains(t, err.Error(), "s3cret")
		}
	}
}

// fakeBroker knows no topic, and lets in a client whose first SASL message passes.
func fakeBroker(t *testing.T, passes func(message []byte) bool) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var serving sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				for err := error(nil); err == nil; {
					err = answer(conn, passes)
				}
				_ = conn.Close()
			})
		}
	})
	return listener.Addr().String()
}

func answer(conn net.Conn, passes func([]byte) bool) error {
	var header struct {
		Size         int32
		Key, Version int16
		Correlation  uint32
		IDLength     int16
	}
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return err
	}
	body := make([]byte, header.Size-10)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	response := kmsg.ResponseForKey(header.Key)
	response.SetVersion(header.Version)
	switch response := response.(type) {
	case *kmsg.ApiVersionsResponse:
		for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.SASLHandshake, kmsg.SASLAuthenticate} {
			response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: 1})
		}
	case *kmsg.SASLAuthenticateResponse:
		if response.SASLAuthBytes = []byte("{}"); !passes(body[header.IDLength+4:]) {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("s3cret")
		}
	}
	frame := response.AppendTo(binary.BigEndian.AppendUint32(nil, header.Correlation))
	_, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	return err
}

func writerAt(t *testing.T, address, fields string) *kafka.Writer {
	s, err := parseOutput(t, fmt.Sprintf("seed_brokers: [ %q ], topic: '${! content() }', %s", address, fields))
	require.NoError(t, err)
	return kafka.NewWriter(s.Producing)
}

// The fake checks the signature as Amazon's manual of Signature Version 4 describes it. No test has met MSK itself.
func TestIAMSignsWithTheGivenKey(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-west-1")
	address := fakeBroker(t, func(message []byte) bool {
		var m map[string]string
		assert.NoError(t, json.Unmarshal(message, &m))
		date := cmp.Or(m["x-amz-date"], "00000000")
		scope := date[:8] + "/eu-west-1/kafka-cluster/aws4_request"
		request := "GET\n/\nAction=kafka-cluster%3AConnect&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=ID%2F" + strings.ReplaceAll(scope, "/", "%2F") +
			"&X-Amz-Date=" + date + "&X-Amz-Expires=" + m["x-amz-expires"] + "&X-Amz-Security-Token=a%2Bb&X-Amz-SignedHeaders=host\n" +
			fmt.Sprintf("host:127.0.0.1\n\nhost\n%x", sha256.Sum256(nil))
		key := []byte("AWS4s3cret")
		for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(request)))) {
			mac := hmac.New(sha256.New, key)
			mac.Write([]byte(part))
			key = mac.Sum(nil)
		}
		return m["x-amz-signature"] == fmt.Sprintf("%x", key)
	})
	connect := func(secret string) error {
		writer := writerAt(t, address, "sasl: [ { mechanism: AWS_MSK_IAM, aws: { credentials: { id: ID, token: a+b, secret: "+secret+" } } } ]")
		defer writer.Close()
		return writer.Connect(t.Context())
	}
	assert.NoError(t, connect("s3cret"))
	err := connect("wrong")
	require.ErrorContains(t, err, "refuses the login by AWS_MSK_IAM: check aws.credentials")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestASilentTokenEndpointIsNamedAndOutlivesNoClose(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	asked := make(chan struct{}, 100)
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	defer endpoint.Close() // This hangs while a request is open.
	address := fakeBroker(t, func([]byte) bool { return false })
	login := ", sasl: [ { mechanism: OAUTHBEARER, oauth2: { enabled: true, client_key: a, client_secret: b, token_url: " + endpoint.URL + " } } ]"

	writer := writerAt(t, address, "timeout: 1h"+login)
	go func() { <-asked; writer.Close() }()
	assert.Error(t, writer.Connect(t.Context()))

	writer = writerAt(t, address, "timeout: 2s"+login)
	defer writer.Close()
	err := writer.Write(t.Context(), []*kafka.Record{{Topic: "a"}})
	require.ErrorContains(t, err, "the token endpoint at "+endpoint.Listener.Addr().String()+" did not answer in time")
	assert.Equal(t, failure.Unreached, failure.Classifier{}.Classify(err).Kind, "it can never count against a message")
}

func TestAPartitionOrTimestampIsAWholeNumberOrFailsItsMessage(t *testing.T) {
	s, err := parseOutput(t, `topic: a, partition: 2, timestamp_ms: "${! content() }"`)
	require.NoError(t, err)
	for text, want := range map[string]int64{
		"0": 0, "1700000000001": 1700000000001, "1.700000000001e+12": 1700000000001, "9223372036854": kafka.MaxTimestamp,
		"": -1, "-1": -1, "1.5": -1, "1.7000000000015e+12": -1, "1e+30": -1, "9223372036855": -1, "s3cret": -1,
	} {
		records, err := s.encode(service.MessageBatch{service.NewMessage([]byte(text))})
		if want < 0 {
			require.ErrorContains(t, err, "what timestamp_ms gives is not a whole number", text)
			assert.NotContains(t, err.Error(), "s3cret")
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, records[0].Timestamp.UnixMilli())
			assert.EqualValues(t, 2, records[0].Partition)
		}
	}
	_, err = parseOutput(t, "topic: a, partition: 2147483648")
	assert.ErrorContains(t, err, "partition: is not a whole number")
}
