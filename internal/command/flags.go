package command

import (
	"flag"
	"fmt"
	"io"
	"slices"

	"github.com/urfave/cli/v2"
)

// scan reads a subcommand's command line, in which flags may follow arguments. It gives each flag to set, under its
// first name, and returns the arguments.
func scan(c *cli.Context, line []string, set func(name, value string) error) (args []string, err error) {
	flags := flag.NewFlagSet(c.Command.Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range c.Command.Flags {
		define := flags.Func
		if _, isSwitch := f.(*cli.BoolFlag); isSwitch {
			define = flags.BoolFunc
		}
		for _, name := range f.Names() {
			define(name, "", func(value string) error { return set(f.Names()[0], value) })
		}
	}
	for err = flags.Parse(line); err == nil && flags.NArg() > 0; err = flags.Parse(flags.Args()[1:]) {
		args = append(args, flags.Arg(0))
	}
	return args, err
}

// arguments gives a subcommand's arguments. It also reads the flags that follow the first, which the library would take
// for further arguments.
func arguments(c *cli.Context) ([]string, error) {
	if !c.Args().Present() {
		return nil, nil
	}
	rest, err := scan(c, c.Args().Tail(), c.Set)
	if err != nil || c.Bool("help") {
		return nil, fmt.Errorf("usage: jms %s [options] %s; see --help", c.Command.Name, c.Command.ArgsUsage)
	}
	return append([]string{c.Args().First()}, rest...), nil
}

// valuesOf gives the different values that the command line has for a flag, of which the library keeps only the last.
func valuesOf(c *cli.Context, flagName string) (values []string) {
	parent := c.Lineage()[1]
	_, _ = scan(c, parent.Args().Tail(), func(name, value string) error { // The subcommand reports a line that is malformed.
		if name == flagName && !slices.Contains(values, value) {
			values = append(values, value)
		}
		return nil
	})
	return values
}

// refuseRepeats fails for a flag that takes one value and was given several. The error shows none, since a URL may hold a login.
func refuseRepeats(c *cli.Context) error {
	for _, f := range c.Command.Flags {
		name := f.Names()[0]
		switch f.(type) {
		case *cli.StringSliceFlag, *cli.GenericFlag:
			continue
		}
		if len(valuesOf(c, name)) < 2 || name == "destination" && c.Command.Name == depthName {
			continue
		}
		if name == "destination" {
			name = "queue"
		}
		return fmt.Errorf("--%s is given more than once, and jms %s takes only one", name, c.Command.Name)
	}
	return nil
}
