package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/queuestats"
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

func TestShortfallCountsOnlyWhatWasToBeTaken(t *testing.T) {
	for _, c := range []struct{ counted, bound, taken, want int64 }{
		{counted: 100, taken: 0, want: 100},
		{counted: 100, taken: 120, want: 0},
		{counted: 100, bound: 10, taken: 10, want: 0},
		{counted: 100, bound: 10, taken: 4, want: 6},
		{counted: 5, bound: 10, taken: 5, want: 0},
		{counted: 0, bound: 10, taken: 3, want: 0}, // The queue could not be counted.
	} {
		job := &taking{depth: queuestats.Depth{Messages: c.counted}, bound: c.bound}
		assert.Equal(t, c.want, job.shortfall(c.taken), "%+v", c)
	}
}

func TestAMoveToATopicNeedsAYes(t *testing.T) {
	app := cli.App{Commands: []*cli.Command{moveCommand()}}
	err := app.Run([]string{"jms", "move", "--url", "amqp://127.0.0.1:1", "--queue", "orders", "--to", "topic://prices"})
	assert.ErrorContains(t, err, "give --yes")
}
