package command

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// passwordVariable holds the password that goes with --username. There is no flag for it, since other users of
// a machine can read a command line.
const passwordVariable = "JMS_PASSWORD"

// brokerFlags are those with which a subcommand names a broker and a destination on it.
func brokerFlags(destinationUsage string) []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "url", Usage: "the broker's `URL`"},
		&cli.StringFlag{Name: "config", Aliases: []string{"c"}, Usage: "take the connection and the destination from a JMS component of this `CONFIG`"},
		&cli.StringFlag{Name: "label", Usage: "the `LABEL` of that component, where the config has several"},
		&cli.StringFlag{Name: "destination", Aliases: []string{"queue", "q"}, Usage: destinationUsage},
		&cli.StringFlag{Name: "username", Usage: "with --url, log in as this `USER`, with the password in $" + passwordVariable},
		&cli.StringFlag{Name: "password-file", Usage: "with --url, read the password from this `FILE` instead"},
	}
}

// settings are the fields of a component that a subcommand runs.
type settings map[string]any

// parse reads the fields as Benthos would, except that nothing in them is taken for an environment variable.
func (s settings) parse(spec *service.ConfigSpec) (*service.ParsedConfig, error) {
	text, err := yaml.Marshal(s)
	if err != nil {
		return nil, err
	}
	return spec.ParseYAML(string(text), nil)
}

// override sets the field of each flag that was given.
func (s settings) override(c *cli.Context, fieldOf map[string]string) {
	for flag, field := range fieldOf {
		if c.IsSet(flag) {
			s[field] = c.String(flag)
		}
	}
}

// readBroker gives the fields that brokerFlags stand for, and the label of the component that they come from. From a
// config it takes the connection, the destination and the extra fields.
func readBroker(c *cli.Context, extra ...string) (s settings, label string, err error) {
	switch {
	case c.IsSet("url") == c.IsSet("config"):
		return nil, "", errors.New("name the broker with either --url or --config")
	case c.IsSet("url"):
		s = settings{"urls": []string{c.String("url")}, "username": c.String("username"), "password_file": c.String("password-file")}
		if c.IsSet("username") && !c.IsSet("password-file") {
			s["password"] = os.Getenv(passwordVariable)
		}
	case c.IsSet("username") || c.IsSet("password-file"):
		return nil, "", errors.New("--config brings its own login, so leave out --username and --password-file")
	default:
		if s, label, err = configuredBroker(c.String("config"), c.String("label"), extra); err != nil {
			return nil, "", err
		}
	}
	if c.IsSet("destination") {
		s[fields.Destination] = c.String("destination")
	}
	return s, label, nil
}

// configuredBroker reads the one component of a config that has a connection of its own. It never guesses between
// several, since they may be on different brokers.
func configuredBroker(file, label string, extra []string) (found settings, foundLabel string, err error) {
	components, err := readComponents(file, "jms_input", "jms_output", "jms_request")
	if err != nil {
		return nil, "", err
	}
	wanted, err := connectionFields()
	if err != nil {
		return nil, "", err
	}
	wanted = slices.Concat(wanted, extra, []string{fields.Destination})
	var names []string
	for _, c := range components {
		var nodes map[string]yaml.Node
		if err := c.config.Decode(&nodes); err != nil {
			return nil, "", fmt.Errorf("%s: %w", c, err)
		}
		if label != "" && c.String() != label || nodes[fields.Transactions].Value == "join" {
			continue
		}
		maps.DeleteFunc(nodes, func(name string, _ yaml.Node) bool { return !slices.Contains(wanted, name) })
		found, foundLabel, names = settings{}, "", append(names, c.String())
		if c.name == "jms_input" { // Only an input's label names a subscription.
			foundLabel = c.label
		}
		for name, node := range nodes {
			found[name] = &node
		}
	}
	switch {
	case len(names) > 1:
		err = fmt.Errorf("%s has several JMS components: choose one of %s with --label", file, strings.Join(names, ", "))
	case len(names) == 0 && label != "":
		err = fmt.Errorf("%s has no JMS component labelled %s with a connection of its own", file, label)
	case len(names) == 0:
		err = fmt.Errorf("%s has no JMS component with a connection of its own", file)
	}
	return found, foundLabel, err
}

// connectionFields names the fields by which every component reaches its broker.
func connectionFields() (names []string, err error) {
	env := service.NewEmptyEnvironment()
	if err := env.RegisterInput("connection", service.NewConfigSpec().Fields(connection.Fields()...), nil); err != nil {
		return nil, err
	}
	env.WalkInputs(func(_ string, view *service.ConfigView) {
		var plugin service.TemplateDataPlugin
		plugin, err = view.TemplateData()
		for _, field := range plugin.Fields {
			names = append(names, field.FullName)
		}
	})
	return names, err
}
