package program

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// shapes has Benthos's commands `run`, `streams` and `lint` look at the shape of each config.
type shapes struct {
	command *cli.Context
}

// parsed is called once the flags of a command are known.
func (s *shapes) parsed(command *cli.Context) error {
	s.command = command
	return nil
}

// watch has parsed called for `jms check` too.
func (s *shapes) watch(jms *cli.Command) *cli.Command {
	jms.Command("check").Before = s.parsed
	return jms
}

// install is called when a service has read its main config, and has yet to build anything.
func (s *shapes) install(conf *service.ParsedConfig) error {
	if s.command == nil {
		return nil // `studio pull`, whose inputs get the cautious answer
	}
	options, err := shape.OptionsOf(s.command)
	if err != nil {
		return err
	}
	hasAPI := s.command.Command.Name == "streams" && !s.command.Bool("no-api")
	return watch(conf.Resources(), host.Options{Templates: options.Templates, ResourcesChange: s.watching() || hasAPI, Lenient: host.Lenient(conf)})
}

// watching reports whether the service reloads its config when a file changes.
func (s *shapes) watching() bool {
	return s.command != nil && slices.ContainsFunc(s.command.Lineage(), func(c *cli.Context) bool { return c.Bool("watcher") })
}

// lint follows Benthos's own lint, which has no place for a warning or for a rule about a whole config.
// It returns the exit code.
func (s *shapes) lint() (int, error) {
	if s.command == nil || s.command.Command.Name != "lint" {
		return 0, nil
	}
	options, err := shape.OptionsOf(s.command)
	if err != nil || !Lint(os.Stderr, append(s.command.Args().Slice(), s.command.String("config")), options) {
		return 1, err
	}
	return 0, nil
}

// explainNames follows a command that failed. Benthos only says of Redpanda Connect's components that it
// does not know them, and it stops before any plugin has a say.
func (s *shapes) explainNames(w io.Writer) {
	if s.command == nil {
		return
	}
	options, _ := shape.OptionsOf(s.command) // the command has reported the error
	targets := append(s.command.Args().Slice(), s.command.String("config"))
	for i, target := range targets {
		if info, err := os.Stat(target); err == nil && info.IsDir() && s.command.Command.Name == "streams" {
			targets[i] += "/..."
		}
	}
	for _, file := range lintTargets(append(targets, options.ResourceFiles...)) {
		for _, document := range documentsIn(file) {
			for _, name := range shape.ConnectNames(options.Config(document)) {
				fmt.Fprintf(w, "%s(%d,1) %s\n", file, name.Line, name.Advice)
			}
		}
	}
}
