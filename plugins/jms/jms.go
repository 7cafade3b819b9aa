package jms

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/command"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/outcome"

	// Each of these registers its plugin with Benthos.
	_ "github.com/benthos-jms/benthos-jms/internal/component/input"
	_ "github.com/benthos-jms/benthos-jms/internal/component/output"
	_ "github.com/benthos-jms/benthos-jms/internal/component/request"
	_ "github.com/benthos-jms/benthos-jms/internal/component/restore"
	_ "github.com/benthos-jms/benthos-jms/internal/component/selectorfn"
)

// Command returns the `jms` command and its subcommands, for [service.CLIOptAddCommand].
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
