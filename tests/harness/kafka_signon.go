package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// SignOnSecret is the password of each Kerberos user, and the secret of the OAuth client. Both are named [KafkaUser].
const SignOnSecret = "tester-secret"

// signOnSeconds is how long a ticket or a token lasts.
const signOnSeconds = 6

// SignOn is a node of Kafka that takes Kerberos and OAuth at [SignOn.LoginAddr], with the issuers that it trusts.
// It also has the limits of a managed cluster, which Managed.java lists.
type SignOn struct {
	Kafka
	// KDC is described in tests/brokers/kdc.
	KDC    *Server
	Issuer *Issuer
}

// SignOnKafka starts them all for this test alone.
func SignOnKafka(t testing.TB) SignOn {
	t.Helper()
	s := SignOn{KDC: PrivateServer(t, "kdc", "--lifetime", strconv.Itoa(signOnSeconds)), Issuer: newIssuer(t)}
	s.Kafka = PrivateKafka(t, Kafka44, "--kdc", s.KDCFile(""), "--jwks", s.Issuer.keysFile)
	return s
}

// LoginAddr demands a login, and a new one every few seconds.
func (s SignOn) LoginAddr() string { return address(s.port + kafkaSignOnOffset) }

// KDCFile gives the path of krb5.conf, or of a keytab.
func (s SignOn) KDCFile(name string) string { return filepath.Join(s.KDC.dir, "data", name) }

// RepeatedLogins gives the node's count of the logins that were repeated on an open connection.
func (s SignOn) RepeatedLogins() (n int) {
	for _, match := range regexp.MustCompile(`repeated logins: (\d+)\n`).FindAllStringSubmatch(s.Logs(), -1) {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}

// Issuer is a stub of a token endpoint. Kafka checks its signatures.
type Issuer struct {
	URL string
	// While Down is set it answers 503, and while Astray is set its tokens are for another audience.
	Down, Astray atomic.Bool
	// Issued counts its tokens.
	Issued atomic.Int64

	key      *ecdsa.PrivateKey
	keysFile string
}

var base64URL = base64.RawURLEncoding.EncodeToString

func newIssuer(t testing.TB) *Issuer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	point, err := key.PublicKey.Bytes()
	require.NoError(t, err)
	i := &Issuer{key: key, keysFile: WriteFile(t, "jwks.json",
		fmt.Sprintf(`{"keys": [{"kty": "EC", "crv": "P-256", "kid": "1", "x": %q, "y": %q}]}`, base64URL(point[1:33]), base64URL(point[33:])))}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch client, secret, _ := r.BasicAuth(); {
		case i.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case client != KafkaUser || secret != SignOnSecret:
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, r.FormValue("client_secret"))
		case i.Astray.Load():
			// Only a client that heeds Kafka's refusal asks for another within the hour.
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, i.Token(t, "another", time.Hour))
		default:
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "expires_in": %d}`, i.Token(t, "kafka", signOnSeconds*time.Second), signOnSeconds)
		}
	}))
	t.Cleanup(server.Close)
	i.URL = server.URL + "/token"
	return i
}

// TokenStart is how every token of an Issuer starts.
var TokenStart = base64URL([]byte(`{"alg":"ES256","kid":"1"}`))

// Token signs a token. Kafka expects the audience "kafka".
func (i *Issuer) Token(t testing.TB, audience string, life time.Duration) string {
	i.Issued.Add(1)
	now := time.Now()
	signed := TokenStart + "." + base64URL(fmt.Appendf(nil, `{"iss": "tests", "sub": %q, "aud": %q, "iat": %d, "exp": %d}`,
		KafkaUser, audience, now.Unix(), now.Add(life).Unix()))
	digest := sha256.Sum256([]byte(signed))
	r, s, err := ecdsa.Sign(rand.Reader, i.key, digest[:])
	if err != nil {
		t.Error(err)
		return ""
	}
	return signed + "." + base64URL(append(r.FillBytes(make([]byte, 32)), s.FillBytes(make([]byte, 32))...))
}
