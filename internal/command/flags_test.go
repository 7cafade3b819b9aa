package command

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

// closedAddress is one at which nothing listens any more.
func closedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func TestAFlagThatIsGivenTwiceIsRefused(t *testing.T) {
	url := " --url amqp://" + closedAddress(t) + " "
	for line, says := range map[string]string{
		"purge" + url + "--queue a --queue b --yes":                        "--queue is given more than once, and jms purge takes only one",
		"move" + url + "--queue a --to b --to c":                           "--to is given more than once",
		"peek" + url + "-q a -n 1 -n 2":                                    "--limit is given more than once",
		"depth" + url + "--url amqp://u:secret@" + closedAddress(t) + " a": "--url is given more than once",
		"depth" + url + "--selector a=1 a --selector a=2":                  "--selector is given more than once",
		"backup" + url + "--queue a file --queue b":                        "--queue is given more than once",
		"backup" + url + "-q a --drain=false file --drain":                 "--drain is given more than once",
		"restore" + url + "file -q a --destination b":                      "--queue is given more than once",
		"send" + url + "-q a --property n=1 --property n=2 x":              "n is given more than once",
	} {
		app := cli.App{Commands: []*cli.Command{New()}, Writer: new(strings.Builder)}
		err := app.Run(append([]string{"benthos-jms", "jms"}, strings.Fields(line)...))
		require.ErrorContains(t, err, says, line)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestAnInputThatIsDownFailsOneCheck(t *testing.T) {
	file := t.TempDir() + "/config.yaml"
	require.NoError(t, os.WriteFile(file, []byte(`
input: { jms_input: { urls: [ "amqp://`+closedAddress(t)+`" ], destination: a } }
output: { jms_output: { destination: b, transactions: join } }`), 0o600))
	var printed strings.Builder
	app := cli.App{Commands: []*cli.Command{New()}, Writer: &printed}
	require.EqualError(t, app.Run([]string{"benthos-jms", "jms", "check", file}), "1 of 2 checks failed")
	assert.Contains(t, printed.String(), "unknown until input passes")
	assert.NotContains(t, printed.String(), "set transactions to auto")
}
