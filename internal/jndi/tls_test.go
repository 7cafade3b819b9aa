package jndi

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"software.sslmate.com/src/go-pkcs12"
)

const storePassword = "hunter2"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// identity is a self-signed certificate for the host "broker", in every format.
type identity struct {
	certificate tls.Certificate
	files       map[string][]byte
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"broker"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	leaf, pkcs8 := must(x509.ParseCertificate(der)), must(x509.MarshalPKCS8PrivateKey(key))
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})

	keys, trusted, entry := keystore.New(), keystore.New(), keystore.Certificate{Type: "X509", Content: der}
	require.NoError(t, trusted.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: entry}))
	require.NoError(t, keys.SetPrivateKeyEntry("me",
		keystore.PrivateKeyEntry{PrivateKey: pkcs8, CertificateChain: []keystore.Certificate{entry}}, []byte(storePassword)))
	var keysJKS, trustedJKS bytes.Buffer
	require.NoError(t, keys.Store(&keysJKS, []byte(storePassword)))
	require.NoError(t, trusted.Store(&trustedJKS, []byte(storePassword)))

	return identity{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, map[string][]byte{
		"trust.pem": certificatePEM,
		"key.pem":   append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8}), certificatePEM...),
		"trust.p12": must(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{leaf}, storePassword)),
		"key.p12":   must(pkcs12.Modern.Encode(key, leaf, nil, storePassword)),
		"trust.jks": trustedJKS.Bytes(),
		"key.jks":   keysJKS.Bytes(),
	}}
}

func (id identity) read(path string) ([]byte, error) {
	if data, ok := id.files[path]; ok {
		return data, nil
	}
	return nil, &fs.PathError{Path: path, Err: fs.ErrNotExist}
}

// handshake returns the certificates that the server saw, and the client's error.
func handshake(t *testing.T, server identity, client *tls.Config, host string) ([]*x509.Certificate, error) {
	t.Helper()
	listener := must(tls.Listen("tcp", "127.0.0.1:0",
		&tls.Config{Certificates: []tls.Certificate{server.certificate}, ClientAuth: tls.RequestClientCert}))
	defer listener.Close()
	seen := make(chan []*x509.Certificate)
	go func() {
		conn := must(listener.Accept()).(*tls.Conn)
		defer conn.Close()
		_ = conn.Handshake() // the client reports it
		seen <- conn.ConnectionState().PeerCertificates
	}()
	client.ServerName = host
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return <-seen, err
}

func TestMutualTLSFromEveryStoreFormat(t *testing.T) {
	id := newIdentity(t)
	for _, format := range []string{"pem", "p12", "jks"} {
		for _, trust := range []string{"trust.", "key."} {
			config, err := TLS{TrustStore: Store{trust + format, storePassword}, KeyStore: Store{"key." + format, storePassword}}.Config(id.read)
			require.NoError(t, err, format)
			seen, err := handshake(t, id, config, "broker")
			require.NoError(t, err, format)
			require.Len(t, seen, 1, format)
			assert.Equal(t, id.certificate.Certificate[0], seen[0].Raw)
		}
	}
}

func TestVerification(t *testing.T) {
	trusted, stranger := newIdentity(t), newIdentity(t)
	for _, c := range []struct {
		options string
		server  identity
		host    string
		ok      bool
	}{
		{"", trusted, "other", false},
		{"", stranger, "broker", false},
		{"&verifyHost=false", trusted, "other", true},
		{"&verifyHost=false", stranger, "broker", false},
		{"&trustAll=true", stranger, "other", true},
	} {
		config := must(load(t, "brokerURL=ssl://h?trustStorePath=trust.pem"+c.options).TLS.Config(trusted.read))
		_, err := handshake(t, c.server, config, c.host)
		assert.Equal(t, c.ok, err == nil, "%q to %s: %v", c.options, c.host, err)
	}
}

func TestStoreErrors(t *testing.T) {
	id := newIdentity(t)
	for options, want := range map[TLS]string{
		{TrustStore: Store{Path: "hunter2"}}:                          "trust store: the file does not exist",
		{TrustStore: Store{"trust.p12", "hunter2!"}}:                  "trust store: wrong password",
		{TrustStore: Store{"trust.jks", "hunter2!"}}:                  "trust store: wrong password",
		{KeyStore: Store{"key.p12", "hunter2!"}}:                      "key store: wrong password",
		{KeyStore: Store{Path: "trust.pem"}}:                          "private key",
		{KeyStore: Store{"key.jks", storePassword}, KeyAlias: "you"}:  "key alias",
		{KeyStore: Store{"key.p12", storePassword}, KeyAlias: "me"}:   "only with JKS",
		{KeyStore: Store{"key.jks", storePassword}, KeyPassword: "x"}: "keyStoreKeyPassword",
	} {
		_, err := options.Config(id.read)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
