package harness

import (
	"net/http"
	"testing"
)

// NewReader adds a user to RabbitMQ who may only read. The name is also the password.
func (b *Broker) NewReader(t testing.TB) (user string) {
	t.Helper()
	user = Name(t)
	b.admin(t, http.MethodPost, "add-reader", user, nil)
	return user
}
