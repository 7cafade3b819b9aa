package connection

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/smallfile"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
)

const (
	fieldTLS        = "tls"
	fieldTLSEnabled = "tls.enabled"
	fieldTLSCerts   = "tls.client_certs"
)

func tlsField() *service.ConfigField {
	return service.NewTLSToggledField(fieldTLS).
		Description("TLS settings. `amqps://`, `ssl://` and the schemes that end in `+ssl` use them whatever `enabled` says, and `enabled` turns TLS on for every URL. " +
			"The broker's certificate and host name are verified.")
}

// hasTLSSettings reports whether the field sets anything besides enabled, and refuses the settings that
// Benthos would pass over in silence. It opens no file.
func hasTLSSettings(r *fields.Reader) bool {
	certs := fields.Read(r, fieldTLSCerts, r.Conf.FieldObjectList)
	for _, cert := range certs {
		text := (&fields.Reader{Conf: cert}).Text
		r.Require(text("cert")+text("key") == "" || text("cert_file")+text("key_file") == "",
			fieldTLSCerts, "give cert and key, or cert_file and key_file, not both")
	}
	hasRootCAs, unverified := r.Text("tls.root_cas")+r.Text("tls.root_cas_file") != "", r.Flag("tls.skip_cert_verify")
	r.Require(!hasRootCAs || !unverified, fieldTLS, "skip_cert_verify would ignore the root CAs: remove one or the other")
	return len(certs) > 0 || hasRootCAs || unverified || r.Flag("tls.enable_renegotiation")
}

// readTLS must run after the endpoints have been read. The field's settings replace those of a JNDI
// factory or a URL one by one. Those came from the field that is named by source.
func (c *Settings) readTLS(r *fields.Reader, source string, factory jndi.TLS) {
	hasSettings := hasTLSSettings(r)
	for i := range c.Endpoints {
		e := &c.Endpoints[i]
		e.Secure = e.Secure || r.Flag(fieldTLSEnabled)
		r.Require(e.Secure || !hasSettings, fieldTLS,
			"has settings that a URL without TLS would ignore: use amqps:// or a scheme that ends in +ssl, or set tls.enabled")
	}
	if r.Linting {
		return
	}
	own := loadTLS(r)
	if own.RootCAs != nil || own.InsecureSkipVerify {
		factory.TrustStore, factory.RootCAs, factory.TrustAll = jndi.Store{}, own.RootCAs, own.InsecureSkipVerify
	}
	if len(own.Certificates) > 0 {
		factory.KeyStore = jndi.Store{}
	}
	config, err := factory.Config(fileReader(r))
	r.Check(source, err)
	if err == nil {
		config.Certificates, config.Renegotiation = append(config.Certificates, own.Certificates...), own.Renegotiation
		c.Options.TLS = config
	}
}

// ReadToggledTLS reads the field for a component that has no URLs, so that only tls.enabled turns TLS on.
// It returns nil if that is off, and to lint.
func ReadToggledTLS(r *fields.Reader) *tls.Config {
	enabled := r.Flag(fieldTLSEnabled)
	r.Require(!hasTLSSettings(r) || enabled, fieldTLS, "has settings that would be ignored: set tls.enabled")
	if !enabled || r.Linting {
		return nil
	}
	return loadTLS(r)
}

// loadTLS loads the certificates and keys that the field names.
func loadTLS(r *fields.Reader) *tls.Config {
	// FieldTLSToggled would drop the settings unless enabled is set.
	own, err := r.Conf.FieldTLS(fieldTLS)
	r.Check(fieldTLS, smallfile.WithoutPath(err))
	if own != nil && own.RootCAs != nil {
		r.Require(!own.RootCAs.Equal(x509.NewCertPool()), fieldTLS, "the root CAs hold no PEM certificate")
	}
	return cmp.Or(own, new(tls.Config))
}
