package dial

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// An OpenWire port greets a client and hangs up on it at the same moment, so either may be seen first.
func TestAnOpenWirePortDrawsAdviceWhetherItGreetsOrHangsUp(t *testing.T) {
	for _, endpoint := range []Endpoint{{Protocol: provider.AMQP}, {Protocol: provider.STOMP}, {Protocol: provider.Core}} {
		for _, cause := range []error{transport.ErrWrongProtocol, transport.ErrHungUp} {
			assert.ErrorContains(t, endpoint.advise(cause), "write tcp://", endpoint.Protocol)
		}
	}
	secure := Endpoint{Protocol: provider.AMQP, Secure: true}
	assert.ErrorContains(t, secure.advise(transport.ErrHungUp), "tls.client_certs")
}
