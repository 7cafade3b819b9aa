package jms

import (
	"context"
	"errors"
	"os"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/command"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"
	"github.com/benthos-jms/benthos-jms/internal/program"

	// Each of these registers its plugin with Benthos.
	_ "github.com/benthos-jms/benthos-jms/internal/component/input"
	_ "github.com/benthos-jms/benthos-jms/internal/component/output"
	_ "github.com/benthos-jms/benthos-jms/internal/component/request"
	_ "github.com/benthos-jms/benthos-jms/internal/component/restore"
	_ "github.com/benthos-jms/benthos-jms/internal/component/selectorfn"
)

// Run is [service.Stream.Run] with all that the benthos-jms binary does for a stream. It refuses a config that would
// break a guarantee, logs what may weaken one, and tells the inputs what lies behind them. It also tunes the garbage
// collector of the whole process, where GOGC and GOMEMLIMIT leave that open. Its error includes that of [Unfinished].
func Run(ctx context.Context, stream *service.Stream) error { return program.RunStream(ctx, stream) }

// RunCLI is [service.RunCLI] with all that [Run] adds, and is the whole of the benthos-jms binary's main. It also adds
// the `jms` command, the same checks in `lint`, a /ready that asks each connection, and the exit code of an unfinished
// job. The hooks that the options set are kept.
func RunCLI(ctx context.Context, options ...service.CLIOptFunc) {
	if code := program.RunCLI(ctx, options...); code != 0 {
		os.Exit(code)
	}
}

// Command returns the `jms` command and its subcommands, for [service.CLIOptAddCommand]. [RunCLI] adds it by itself.
func Command() *cli.Command { return command.New() }

// Ready returns an error while any running jms_input or jms_output of a service has lost its
// connection. Benthos's own status learns of that only at the component's next read or write, which a
// back-pressured input or an idle output does not make.
func Ready(res *service.Resources) error { return connection.Ready(res) }

// Unfinished returns an error if a drain, a browse or a restore of a service has left work that it was asked to do,
// or has not come to its end. Benthos cannot report that, so call it once [service.Stream.Run] has returned, with the
// stream's Resources.
func Unfinished(res *service.Resources) error { return outcome.Unfinished(res) }

// CredentialSource supplies logins from somewhere of a program's own, such as a vault or a token
// service. A config chooses one by name in its credential_source field.
type CredentialSource interface {
	// Credentials is called before each attempt to connect, perhaps from several goroutines, and must
	// return when ctx ends. url is the broker's, such as amqps://host:5671. An empty username leaves
	// that of the config in force. With XOAUTH2 the password is the token. The error is logged.
	Credentials(ctx context.Context, url string) (username, password string, err error)
}

// RegisterCredentialSource makes a source known to the components built after it. A name can be used once.
func RegisterCredentialSource(name string, source CredentialSource) error {
	if name == "" || source == nil {
		return errors.New("a credential source needs a name and an implementation")
	}
	return connection.RegisterCredentialSource(name, source.Credentials)
}
