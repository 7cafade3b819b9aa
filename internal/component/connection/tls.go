package connection

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
)

const (
	fieldTLS        = "tls"
	fieldTLSEnabled = "tls.enabled"
	fieldTLSCerts   = "tls.client_certs"

	unusedTLSComplaint = "has settings that a URL without TLS would ignore: use amqps:// or stomp+ssl://, or set tls.enabled"
	unusedCAComplaint  = "skip_cert_verify would ignore the root CAs: remove one or the other"
	unusedPEMComplaint = "give cert and key, or cert_file and key_file, not both"

	// Lint conditions.
	hasRootCAs     = `(this.tls.root_cas.or("") + this.tls.root_cas_file.or("") != "")`
	HasTLSSettings = `(` + hasRootCAs + ` || this.tls.skip_cert_verify == true || this.tls.enable_renegotiation == true || ` +
		`this.tls.client_certs.or([]).length() > 0)`
)

func tlsField() *service.ConfigField {
	return service.NewTLSToggledField(fieldTLS).
		Description("TLS settings. `amqps://` and `stomp+ssl://` use them whatever `enabled` says, and `enabled` turns TLS on for every URL. " +
			"The broker's certificate and host name are verified.")
}

func tlsLints() []string {
	return []string{
		HasTLSSettings + ` && this.tls.enabled != true && this.urls.any(url -> url.re_match("(?i)^\\s*(amqp|stomp|tcp)://"))`,
		"tls " + unusedTLSComplaint,
		hasRootCAs + ` && this.tls.skip_cert_verify == true`, "tls: " + unusedCAComplaint,
		`this.tls.client_certs.any(c -> c.cert.or("") + c.key.or("") != "" && c.cert_file.or("") + c.key_file.or("") != "")`,
		fieldTLSCerts + ": " + unusedPEMComplaint,
	}
}

// readTLS needs the endpoints. The field's settings replace those of a JNDI factory one by one.
func (c *Settings) readTLS(r *fields.Reader, factory jndi.TLS) {
	own := ownTLS(r)
	for i := range c.Endpoints {
		e := &c.Endpoints[i]
		e.Secure = e.Secure || r.Flag(fieldTLSEnabled)
		r.Require(e.Secure || own == nil, fieldTLS, unusedTLSComplaint)
	}
	own = cmp.Or(own, new(tls.Config))
	if own.RootCAs != nil || own.InsecureSkipVerify {
		factory.TrustStore, factory.RootCAs, factory.TrustAll = jndi.Store{}, own.RootCAs, own.InsecureSkipVerify
	}
	if len(own.Certificates) > 0 {
		factory.KeyStore = jndi.Store{}
	}
	config, err := factory.Config(fileReader(r))
	if r.Check(fieldJNDI, err); err == nil {
		config.Certificates, config.Renegotiation = append(config.Certificates, own.Certificates...), own.Renegotiation
		c.Options.TLS = config
	}
}

// ownTLS returns nil if the field has no settings, and refuses those that Benthos would pass over.
func ownTLS(r *fields.Reader) *tls.Config {
	for _, cert := range fields.Read(r, fieldTLSCerts, r.Conf.FieldObjectList) {
		text := (&fields.Reader{Conf: cert}).Text
		r.Require(text("cert")+text("key") == "" || text("cert_file")+text("key_file") == "", fieldTLSCerts, unusedPEMComplaint)
	}
	// FieldTLSToggled would drop the settings unless enabled is set.
	own, err := r.Conf.FieldTLS(fieldTLS)
	if _, aboutFile := errors.AsType[*fs.PathError](err); aboutFile {
		err = withoutPath(err)
	}
	r.Check(fieldTLS, err)
	if own != nil && own.RootCAs != nil {
		r.Require(!own.RootCAs.Equal(x509.NewCertPool()), fieldTLS, "the root CAs hold no PEM certificate")
		r.Require(!own.InsecureSkipVerify, fieldTLS, unusedCAComplaint)
	}
	return own
}
