package input

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestTheWindowOfAConnection(t *testing.T) {
	classic := transport.Broker{Capabilities: provider.Named("classic").Capabilities[provider.STOMP]}
	for config, want := range map[string][2]int64{
		"":                             {2000, 2000},
		"connections: 4":               {2000, 2000},
		"batching: { count: 100 }":     {400, 400},
		"batching: { count: 1000 }":    {4000, 2000},
		"batching: { count: 2000 }":    {8000, 4000},
		"batching: { period: 1s }":     {2000, 2000},
		"max_in_flight_messages: 8000": {8000, 8000},
		"max_in_flight_messages: 8000, connections: 4": {2000, 2000},
	} {
		conf, err := Spec().ParseYAML(`{ urls: [ "stomp://localhost" ], destination: q, `+config+" }", nil)
		require.NoError(t, err)
		b := readSettings(&fields.Reader{Conf: conf}, "").batching
		assert.Equal(t, want, [2]int64{b.windowOn(transport.Broker{}).Messages, b.windowOn(classic).Messages}, config)
	}
}
