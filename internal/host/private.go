package host

import (
	"context"
	"io"
	"reflect"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// Private keeps secrets and the values of messages out of what Benthos's command line prints and serves.
type Private struct {
	// Address gives the default of http.address.
	Address func() string
	// Guard is called for each service's HTTP server, which does not listen until it has returned without an error.
	Guard func(*service.Resources) error
}

// Option keeps the hooks and the schema that earlier options have set.
func (p Private) Option() service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		options := cliOptions(builder)
		defaultAddress(options, p.Address)
		maskLookups(options)

		// Benthos starts its server before it calls any hook. But the server logs before it listens, and can be held there.
		guarded := make(chan struct{})
		release := sync.OnceFunc(func() { close(guarded) })
		Hooks{
			FlagsParsed: func(command *cli.Context) error {
				mask.Environment() // The files of --env-file have been read by now.
				maskLogs(options, func() { <-guarded })
				maskPrinting(options, command.Command.Name)
				return nil
			},
			ConfigParsed: func(conf *service.ParsedConfig) error {
				err := p.Guard(conf.Resources())
				if err == nil {
					release()
				}
				return err
			},
		}.Option()(builder)
	}
}

// maskLookups has the secrets masked among the variables that a program looks up in a store of its own.
func maskLookups(options reflect.Value) {
	hook := options.FieldByName("SecretAccessFn").Addr().Interface().(*func(context.Context, string) (string, bool))
	if lookUp := *hook; lookUp != nil {
		*hook = func(ctx context.Context, name string) (string, bool) {
			value, found := lookUp(ctx, name)
			mask.Variable(name, value)
			return value, found
		}
	}
}

// maskPrinting filters the output of the commands that print a config, or parts of one.
func maskPrinting(options reflect.Value, command string) {
	filter := func(name string, edit func([]byte) ([]byte, error)) {
		out := options.FieldByName(name).Addr().Interface().(*io.Writer)
		*out = editedWriter{*out, edit}
	}
	switch command {
	case "echo": // It prints the whole config in one write.
		filter("Stdout", func(config []byte) ([]byte, error) {
			return secretFields(options.FieldByName("Environment")).YAML(config)
		})
	case "lint":
		filter("Stderr", func(lint []byte) ([]byte, error) { return []byte(mask.Secrets(string(lint))), nil })
	}
}

type editedWriter struct {
	out  io.Writer
	edit func([]byte) ([]byte, error)
}

func (w editedWriter) Write(text []byte) (int, error) {
	edited, err := w.edit(text)
	if err == nil {
		_, err = w.out.Write(edited)
	}
	return len(text), err
}
