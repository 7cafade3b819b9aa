package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Secured returns a shared broker that admits only its User, with a Password
// that is awkward to quote. Artemis and Classic also serve TLS.
func Secured(t testing.TB, kind Kind) *Broker {
	t.Helper()
	needJava(t)
	return shared(t, "secured "+string(kind), func() (*Broker, error) {
		b, err := newBroker(kind)
		if err != nil {
			return nil, err
		}
		b.User, b.Password = "tester", `p:a\s@s%w#o,rd`
		if kinds[kind].tls {
			dir, err := certificateDir()
			if err != nil {
				return nil, err
			}
			b.flags = []string{"--tls", dir, "--tls-port", strconv.Itoa(b.port + tlsOffset)}
		}
		return b, b.start()
	})
}

// TLSURL returns the URL of a [Secured] broker's TLS port. Its host is localhost,
// the only name in the certificate: put 127.0.0.1 there to fail the host name check.
func (tg Target) TLSURL() string { return tg.tlsURL(tlsPorts[tg.Protocol].plain) }

// MutualTLSURL is TLSURL for the port that demands a client certificate, and takes
// it as the login. Artemis offers SASL EXTERNAL there, and Classic does not.
func (tg Target) MutualTLSURL() string { return tg.tlsURL(tlsPorts[tg.Protocol].mutual) }

// CoreOnlyAddr is the host and port on which a [Secured] Artemis speaks Core alone, without TLS.
func (b *Broker) CoreOnlyAddr() string { return address(b.port + tlsOffset + 4) }

// tlsPorts gives each protocol's scheme, and its ports as offsets from the first with TLS.
var tlsPorts = map[Protocol]struct {
	scheme        string
	plain, mutual int
}{AMQP: {"amqps", 0, 2}, STOMP: {"stomp+ssl", 1, 3}, OwnOpenWire: {"openwire+ssl", 5, 6}, OwnCore: {"core+ssl", 5, 6}}

func (tg Target) tlsURL(offset int) string {
	return fmt.Sprintf("%s://localhost:%d", tlsPorts[tg.Protocol].scheme, tg.port+tlsOffset+offset)
}

// Certificates holds the paths of PEM files.
type Certificates struct {
	CA                    string // signed the server's and the client's certificates
	ServerCert, ServerKey string
	ClientCert, ClientKey string
	// The stranger signed its own certificate, so it also serves as a wrong CA.
	StrangerCert, StrangerKey string
}

// Certs returns the certificates of the [Secured] brokers, made for this test run.
func Certs(t testing.TB) Certificates {
	t.Helper()
	dir := must(t, certificateDir)
	path := func(name string) string { return filepath.Join(dir, name) }
	return Certificates{
		CA:         path("ca.pem"),
		ServerCert: path("server.pem"), ServerKey: path("server.key"),
		ClientCert: path("client.pem"), ClientKey: path("client.key"),
		StrangerCert: path("stranger.pem"), StrangerKey: path("stranger.key"),
	}
}

var certificateDir = sync.OnceValues(func() (string, error) {
	dir, err := scratchDir("tls")
	if err != nil {
		return "", err
	}
	ca, err := issue(dir, "ca", nil)
	if err != nil {
		return "", err
	}
	_, serverErr := issue(dir, "server", ca, "localhost")
	_, clientErr := issue(dir, "client", ca)
	_, strangerErr := issue(dir, "stranger", nil)
	return dir, errors.Join(serverErr, clientErr, strangerErr)
})

type identity struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// issue writes name.pem and name.key. With no signer it makes a CA that signs itself.
func issue(dir, name string, signer *identity, hosts ...string) (*identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	id := &identity{key: key, cert: &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		DNSNames:              hosts,
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(7 * 24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}}
	if signer == nil {
		signer = id
		id.cert.IsCA = true
		id.cert.KeyUsage |= x509.KeyUsageCertSign
	}
	certDER, err := x509.CreateCertificate(rand.Reader, id.cert, signer.cert, &key.PublicKey, signer.key)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return id, errors.Join(
		writePEM(filepath.Join(dir, name+".pem"), "CERTIFICATE", certDER),
		writePEM(filepath.Join(dir, name+".key"), "PRIVATE KEY", keyDER))
}

func writePEM(path, blockType string, der []byte) error {
	return os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600)
}
