package connection

import (
	"fmt"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
)

var credentialSources sync.Map // by name

// RegisterCredentialSource makes a source of logins known to the components built after it.
func RegisterCredentialSource(name string, source dial.Credentials) error {
	if _, taken := credentialSources.LoadOrStore(name, source); taken {
		return fmt.Errorf("a credential source named %q is already registered", name)
	}
	return nil
}

// credentialSourceNamed returns nil if there is none.
func credentialSourceNamed(name string) dial.Credentials {
	registered, _ := credentialSources.Load(name)
	source, _ := registered.(dial.Credentials)
	return source
}
