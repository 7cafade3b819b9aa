package token

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Users' brokers hold such markers, so this must open in every later version.
func TestAMarkerNeverChanges(t *testing.T) {
	const stored = `{"note":"benthos-jms keeps this queue so that it sends each message once. Leave its messages here.",` +
		`"version":1,"id":"ABC","destination":"queue://orders","label":"eu"}`
	queue, owner := message.Destination{Name: "orders.state"}, Owner{Destination: "queue://orders", Label: "eu"}
	assert.Equal(t, stored, string(newMarker("ABC", owner).message(queue, roleMarker).Body.Data))

	var found survey
	properties := message.Map{{Key: "benthos_jms_state", Value: "marker"}, {Key: "benthos_jms_name", Value: "XYZ"}}
	require.NoError(t, found.add(transport.Delivery{Message: &message.Message{Properties: properties, Body: message.Text([]byte(stored))}}, queue))
	assert.NoError(t, found.usableBy(owner, queue))
	assert.Equal(t, "ABC", found.id())
	assert.Equal(t, "benthos_jms_state = 'token'", source(queue, roleProperty, string(roleToken)).Selector)
}

func TestANameThatCouldChangeASelectorIsAStrangers(t *testing.T) {
	properties := message.Map{{Key: roleProperty, Value: "flag"}, {Key: nameProperty, Value: "A' OR 'A' = 'A"}}
	var found survey
	assert.ErrorContains(t, found.add(transport.Delivery{Message: &message.Message{Properties: properties}}, message.Destination{Name: "q"}), "did not put there")
}
