package stomp

import (
	"fmt"
	"testing"

	"github.com/go-stomp/stomp/v3/frame"
	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/message"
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

func TestRabbitMQsLimitOnHeadersAppliesFromTheVersionThatHasIt(t *testing.T) {
	m := texts("hello")[0]
	for i := range 101 {
		m.Properties = append(m.Properties, message.Entry{Key: fmt.Sprint("p", i), Value: "v"})
	}
	for version, refused := range map[string]bool{"4.2.5": false, "3.13.7": false, "4.2.6": true, "4.3.0": true, "4.10.1": true} {
		c, _ := connect(t, "version:1.2\nheart-beat:1,0\nserver:RabbitMQ/"+version, transport.Options{})
		_, err := c.(*conn).codec.encode(m, "")
		if assert.Equal(t, refused, err != nil, version) && refused {
			assert.ErrorContains(t, err, "at most 100 headers")
		}
	}
}
