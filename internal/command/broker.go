package command

import (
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

// side is a set of flags that name one broker.
type side struct {
	// prefix starts the name of each flag.
	prefix           string
	passwordVariable string
	// prefers, if set, is the kind of component to take from a config that has several kinds.
	prefers string
}

// readBroker gives the fields that brokerFlags stand for, and the label of the component that they come from. From a
// config it takes the connection, the destination and the extra fields.
func readBroker(c *cli.Context, extra ...string) (s settings, label string, err error) {
	s, label, err = side{passwordVariable: passwordVariable}.read(c, extra)
	if err == nil && c.IsSet("destination") {
		s[fields.Destination] = c.String("destination")
	}
	return s, label, err
}

func (d side) read(c *cli.Context, extra []string) (s settings, label string, err error) {
	url, config, username, passwordFile := d.prefix+"url", d.prefix+"config", d.prefix+"username", d.prefix+"password-file"
	switch {
	case c.IsSet(url) == c.IsSet(config):
		return nil, "", fmt.Errorf("name the broker with either --%s or --%s", url, config)
	case c.IsSet(url):
		s = settings{"urls": []string{c.String(url)}, "username": c.String(username), "password_file": c.String(passwordFile)}
		if c.IsSet(username) && !c.IsSet(passwordFile) {
			s["password"] = os.Getenv(d.passwordVariable)
		}
		return s, "", nil
	case c.IsSet(username) || c.IsSet(passwordFile):
		return nil, "", fmt.Errorf("--%s brings its own login, so leave out --%s and --%s", config, username, passwordFile)
	}
	return d.configuredBroker(c.String(config), c.String(d.prefix+"label"), extra)
}

// configuredBroker reads the one component of a config that has a connection of its own. It never guesses between
// several, since they may be on different brokers.
func (d side) configuredBroker(file, label string, extra []string) (found settings, foundLabel string, err error) {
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
	preferred := false
	for _, c := range components {
		var nodes map[string]yaml.Node
		if err := c.config.Decode(&nodes); err != nil {
			return nil, "", fmt.Errorf("%s: %w", c, err)
		}
		// A joined output has a connection only together with a state queue. Its config is then about the input's queue.
		joins := nodes[fields.Transactions].Value == "join"
		asked := label != "" || c.name == d.prefers
		if label != "" && c.String() != label || joins && (!asked || nodes["state_queue"].Value == "") || preferred && c.name != d.prefers {
			continue
		}
		if c.name == d.prefers && !preferred {
			preferred, names = true, nil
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
		err = fmt.Errorf("%s has several JMS components: choose one of %s with --%slabel", file, strings.Join(names, ", "), d.prefix)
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
