package connection

import (
	"crypto/tls"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// ReadTLSFor reads the field tls for a component whose URL says whether it is secure. It returns nil if not, and to lint.
func ReadTLSFor(r *fields.Reader, secure bool) *tls.Config {
	given := hasTLSSettings(r) || r.Flag(fieldTLSEnabled)
	r.Require(secure || !given, fieldTLS, "would be ignored, since the URL starts with http://")
	if !secure || r.Linting {
		return nil
	}
	return loadTLS(r)
}
