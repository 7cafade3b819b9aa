package stomp

import (
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestAPasswordThatOccursInAnErrorDoesNotHideItsCause(t *testing.T) {
	errorFrame := func(text string) *inbound { return &inbound{headers: []header{{frame.Message, text}}} }

	err := connectError(errorFrame("wrong name or password"), transport.Options{Password: "password"})
	assert.ErrorIs(t, err, transport.ErrLoginRefused)
	assert.ErrorContains(t, err, "wrong name or ***")

	c := &conn{opts: transport.Options{Password: "339"}, codec: codec{STOMPQuirks: &provider.Named("artemis").STOMP}}
	refusal := c.brokerError(errorFrame("AMQ339001"))
	assert.True(t, refusal.cause.NotFound)
	assert.NotContains(t, refusal.Error(), "339")
}
