// Package command is the `jms` command and its subcommands.
package command

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// New returns the `jms` command and its subcommands.
func New() *cli.Command {
	subcommands := []*cli.Command{
		depthCommand(), peekCommand(), sendCommand(), moveCommand(), purgeCommand(),
		backupCommand(), restoreCommand(), checkCommand(), initCommand(), unsubscribeCommand(),
	}
	for _, subcommand := range subcommands {
		subcommand.Before = func(c *cli.Context) error {
			mask.Environment()
			return refuseRepeats(c)
		}
	}
	return &cli.Command{Name: "jms", Usage: "Work with brokers and their queues", Subcommands: subcommands}
}

// component is one of our plugins, as a config file sets it up.
type component struct {
	name   string
	label  string
	path   string
	config yaml.Node
}

func (c component) String() string {
	if c.label != "" {
		return c.label
	}
	return c.path
}

// reader parses the component's fields, without starting it.
func (c component) reader(spec *service.ConfigSpec) (*fields.Reader, error) {
	text, err := yaml.Marshal(&c.config)
	if err != nil {
		return nil, err
	}
	conf, err := spec.ParseYAML(string(text), nil)
	return &fields.Reader{Conf: conf}, err
}

// readComponents finds the plugins of those names in a config file, at any depth.
func readComponents(file string, names ...string) ([]component, error) {
	resolved, err := readConfig(file)
	if err != nil {
		return nil, err
	}
	return componentsIn(resolved, names...)
}

// readConfig returns the text of a config file, with its environment variables filled in.
func readConfig(file string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	resolved, err := resolveConfig(string(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return resolved, nil
}

func componentsIn(resolved string, names ...string) (found []component, err error) {
	walker := service.GlobalEnvironment().FullConfigSchema("", "").NewStreamConfigWalker()
	err = walker.WalkComponentsYAML([]byte(resolved), func(w *service.WalkedComponent) error {
		if !slices.Contains(names, w.Name) {
			return nil
		}
		var fields map[string]yaml.Node
		err := yaml.Unmarshal([]byte(w.ConfigYAML()), &fields)
		found = append(found, component{name: w.Name, label: w.Label, path: w.Path, config: fields[w.Name]})
		return err
	})
	return found, err
}

// resolveConfig lints a config and has Benthos fill in its environment variables, exactly as for a
// run. Benthos would blank the fields that it knows to be secret, so it is not told what ours are.
func resolveConfig(text string) (string, error) {
	if err := builderIn(service.GlobalEnvironment()).SetYAML(text); err != nil {
		return "", err
	}
	env, opaque := service.NewEnvironment(), service.NewConfigSpec().Field(service.NewAnyField(""))
	err := errors.Join(
		env.RegisterBatchInput("jms_input", opaque, nil),
		env.RegisterBatchOutput("jms_output", opaque, nil),
		env.RegisterBatchProcessor("jms_request", opaque, nil))
	for name := range inspect.Stores {
		if _, isInput := env.GetInputConfig(name); isInput {
			err = errors.Join(err, env.RegisterBatchInput(name, opaque, nil))
		} else if _, isProcessor := env.GetProcessorConfig(name); isProcessor {
			err = errors.Join(err, env.RegisterBatchProcessor(name, opaque, nil))
		} else {
			err = errors.Join(err, env.RegisterBatchOutput(name, opaque, nil))
		}
	}
	if err != nil {
		return "", err
	}
	builder := builderIn(env)
	if err := builder.SetYAML(text); err != nil {
		return "", err
	}
	resolved, err := builder.AsYAML()
	return resolved + errorHandlingOf(text), err
}
