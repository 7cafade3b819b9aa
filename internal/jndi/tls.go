package jndi

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// TLS holds the TLS options of a connection factory. The zero value verifies
// the broker and its host name against the system's roots.
type TLS struct {
	TrustStore    Store
	RootCAs       *x509.CertPool // for the caller to set, in place of a trust store
	KeyStore      Store
	KeyAlias      string
	KeyPassword   string // if not the key store's
	TrustAll      bool   // verify nothing
	SkipHostCheck bool   // verify the chain only
	MinVersion    uint16
	MaxVersion    uint16
}

// Store is a PEM, PKCS12 or JKS file, told apart by its content.
type Store struct {
	Path     string
	Password string
}

// Config reads the stores through readFile. The caller sets ServerName.
func (t TLS) Config(readFile func(path string) ([]byte, error)) (*tls.Config, error) {
	config := &tls.Config{RootCAs: t.RootCAs, MinVersion: cmp.Or(t.MinVersion, tls.VersionTLS12), MaxVersion: t.MaxVersion}
	if t.TrustStore.Path != "" {
		data, err := t.TrustStore.read(readFile)
		if err == nil {
			config.RootCAs, err = decodeTrustStore(data, t.TrustStore.Password)
		}
		if err != nil {
			return nil, fmt.Errorf("trust store: %w", err)
		}
	}
	if t.KeyStore.Path != "" {
		config.Certificates = make([]tls.Certificate, 1)
		data, err := t.KeyStore.read(readFile)
		if err == nil {
			config.Certificates[0], err = t.decodeKeyStore(data)
		}
		if err != nil {
			return nil, fmt.Errorf("key store: %w", err)
		}
	}

	// Go has one switch for both checks, so the chain is verified separately.
	config.InsecureSkipVerify = t.TrustAll || t.SkipHostCheck
	if t.SkipHostCheck && !t.TrustAll {
		config.VerifyConnection = verifyChain(config.RootCAs)
	}
	return config, nil
}

func (s Store) read(readFile func(string) ([]byte, error)) ([]byte, error) {
	path, _ := cutAnyPrefix(s.Path, "file://", "file:")
	if strings.HasPrefix(path, "classpath:") {
		return nil, errors.New("there is no class path: give a file path")
	}
	data, err := readFile(path)
	// The cause is not wrapped: it quotes the path, and a mistyped separator
	// can put a password there.
	switch {
	case err == nil:
		return data, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, errors.New("the file does not exist (a relative path starts at the working directory)")
	}
	return nil, errors.New("the file cannot be read: check its permissions")
}

func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		return err
	}
}
