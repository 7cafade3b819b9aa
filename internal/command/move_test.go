package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestAnOriginInJNDIIsNeverTakenForAQueuesName(t *testing.T) {
	origin := message.Destination{Lookup: true, Name: "cn=orders"}
	letter := &message.Message{Properties: message.Map{{Key: "dead_letter_origin", Value: origin.String()}}}
	m := &mover{from: message.Destination{Name: "dead"}, toOrigin: true}

	_, err := m.moved(letter, 0)
	require.ErrorContains(t, err, `"jndi:cn=orders", is a name in JNDI; give --to`)

	m.to = message.Destination{Name: "rest"}
	moved, err := m.moved(letter, 0)
	require.NoError(t, err)
	assert.Equal(t, m.to, moved.To)
	assert.Equal(t, letter.Properties, moved.Properties)

	m.to = origin
	moved, err = m.moved(letter, 0)
	require.NoError(t, err)
	assert.Equal(t, origin, moved.To)
	assert.Empty(t, moved.Properties)
}

func TestAMoveToATopicIsRefused(t *testing.T) {
	app := cli.App{Commands: New().Subcommands}
	err := app.Run([]string{"jms", "move", "--url", "amqp://" + closedAddress(t), "--queue", "orders", "--to", "topic://prices"})
	assert.ErrorContains(t, err, "is no lasting queue")
}

func TestAMoveToAnotherBrokerRefusesItsFlagsBeforeItConnects(t *testing.T) {
	url := "amqp://" + closedAddress(t)
	for want, flags := range map[string][]string{
		"only within one broker":          {"--to-url", url, "--to-origin"},
		"name the queue on the other":     {"--to-url", url},
		"is for a move to another broker": {"--to", "b", "--state-queue", "s"},
		"either --to-url or --to-config":  {"--to-url", url, "--to-config", "c.yaml", "--to", "b"},
		"must not be the queue of --to":   {"--to-url", url, "--to", "b", "--state-queue", "queue://b"},
		"is not a plain name":             {"--to-url", url, "--to", "a::b"},
		"is no lasting queue":             {"--to-url", url, "--to", "topic://b"},
	} {
		app := cli.App{Commands: New().Subcommands}
		assert.ErrorContains(t, app.Run(append([]string{"jms", "move", "--url", url, "--queue", "a"}, flags...)), want)
	}
}
