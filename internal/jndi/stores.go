package jndi

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// The libraries' errors are replaced, since they may quote what they read.
var (
	errStore      = errors.New("wrong password, or not a PEM, PKCS12 or JKS file")
	errNoTrusted  = errors.New("it holds no certificate")
	errKeyChoice  = errors.New("it must hold exactly one private key, or be a JKS file with one under the key alias")
	errAliasedKey = errors.New("a key alias works only with JKS: export that key to a store of its own and remove the alias")
)

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }
func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")) }

func decodeTrustStore(data []byte, password string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if isPEM(data) {
		if !pool.AppendCertsFromPEM(data) {
			return nil, errNoTrusted
		}
		return pool, nil
	}
	decode := trustedInPKCS12
	if isJKS(data) {
		decode = trustedInJKS
	}
	certificates, err := decode(data, password)
	if err != nil {
		return nil, errStore
	}
	if len(certificates) == 0 {
		return nil, errNoTrusted
	}
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

// trustedInPKCS12 also takes a key store, whose own certificate Java trusts.
func trustedInPKCS12(data []byte, password string) ([]*x509.Certificate, error) {
	if certificates, err := pkcs12.DecodeTrustStore(data, password); err == nil {
		return certificates, nil
	}
	_, leaf, others, err := pkcs12.DecodeChain(data, password)
	return append(others, leaf), err
}

func trustedInJKS(data []byte, password string) ([]*x509.Certificate, error) {
	store := keystore.New()
	if err := store.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return nil, err
	}
	var der []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			der = append(der, entry.Certificate.Content...)
		} else if chain, err := store.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			der = append(der, chain[0].Content...)
		}
	}
	return x509.ParseCertificates(der)
}

func (t TLS) decodeKeyStore(data []byte) (tls.Certificate, error) {
	switch {
	case isJKS(data):
		return t.keyInJKS(data)
	case t.KeyAlias != "":
		return tls.Certificate{}, errAliasedKey
	case isPEM(data):
		certificate, err := tls.X509KeyPair(data, data)
		if err != nil {
			return tls.Certificate{}, errors.New("a PEM key store must hold a certificate and its unencrypted private key")
		}
		return certificate, nil
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, t.KeyStore.Password)
	if err != nil {
		return tls.Certificate{}, errors.New("wrong password, or not a PEM, PKCS12 or JKS file with one private key")
	}
	certificate := tls.Certificate{PrivateKey: key, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range issuers {
		certificate.Certificate = append(certificate.Certificate, issuer.Raw)
	}
	return certificate, nil
}

func (t TLS) keyInJKS(data []byte) (tls.Certificate, error) {
	store := keystore.New()
	if err := store.Load(bytes.NewReader(data), []byte(t.KeyStore.Password)); err != nil {
		return tls.Certificate{}, errStore
	}
	aliases := store.Aliases()
	if t.KeyAlias != "" {
		aliases = []string{t.KeyAlias}
	}
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return !store.IsPrivateKeyEntry(alias) })
	if len(aliases) != 1 {
		return tls.Certificate{}, errKeyChoice
	}
	entry, err := store.GetPrivateKeyEntry(aliases[0], []byte(cmp.Or(t.KeyPassword, t.KeyStore.Password)))
	if err != nil {
		return tls.Certificate{}, errors.New("wrong password for the private key: set keyStoreKeyPassword")
	}
	var certificate tls.Certificate
	if certificate.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
		return tls.Certificate{}, errors.New("the private key is not RSA, ECDSA or Ed25519")
	}
	for _, chained := range entry.CertificateChain {
		certificate.Certificate = append(certificate.Certificate, chained.Content)
	}
	return certificate, nil
}
