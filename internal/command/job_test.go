package command

import (
	"context"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

func TestTheLogOfASubcommandIsMasked(t *testing.T) {
	t.Setenv("JMS_PASSWORD", "sesame-1234")
	var logged strings.Builder
	jms := New()
	jms.Subcommands[0].Action = func(c *cli.Context) error {
		return runJob(c, func(_ context.Context, res *service.Resources) error {
			res.Logger().Error(`Refused amqp://app:hunter2@broker, sesame-1234 and strconv.ParseInt: parsing "4929017x": invalid syntax`)
			return nil
		})
	}
	app := cli.App{Commands: []*cli.Command{jms}, ErrWriter: &logged}
	require.NoError(t, app.Run([]string{"benthos-jms", "jms", jms.Subcommands[0].Name}))
	assert.Equal(t, `Error: Refused amqp://***@broker, *** and strconv.ParseInt: parsing "***": invalid syntax`+"\n", logged.String())
}
