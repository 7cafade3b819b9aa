// Package compat proves that what was written against the first release, commit 8039fdd, still works.
//
// testdata holds that release's samples and envelopes, and lists of what its binary offered. Never edit
// them to make a test pass. The checks that need a broker are in tests/integration/compat_test.go.
//
// The exceptions are in testdata/refused: a file for each config that ran on a release and is now refused on purpose.
package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// attempt returns the output of a command. It runs in testdata, where the samples find their resources.
func attempt(t *testing.T, args ...string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, harness.Binary(t), args...)
	cmd.Dir = "testdata"
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// run returns the output of a command that must succeed.
func run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := attempt(t, args...)
	require.NoError(t, err, "%v wrote:\n%s", args, output)
	return output
}

func TestExportedNamesKeepTheirSignatures(t *testing.T) {
	assert.IsType(t, (func() *cli.Command)(nil), jms.Command)
	assert.IsType(t, (func(*service.Resources) error)(nil), jms.Ready)
	assert.IsType(t, (func(string, jms.CredentialSource) error)(nil), jms.RegisterCredentialSource)

	// Programs both implement and call this interface, so it can neither gain nor lose a method.
	type credentialSource interface {
		Credentials(ctx context.Context, url string) (username, password string, err error)
	}
	var _ jms.CredentialSource = credentialSource(nil)
	var _ credentialSource = jms.CredentialSource(nil)
}

// field is a config field, as the list command describes it.
type field struct {
	Name, Type, Kind string
	Default          json.RawMessage
	Optional         bool `json:"is_optional"`
	Secret           bool `json:"is_secret"`
	Interpolated     bool
	Options          []string
	AnnotatedOptions [][2]string `json:"annotated_options"`
	Children         []field
}

// facts gives one line for each thing that a config may rely on, in this field and those beneath it.
func (f field) facts(path string) []string {
	facts := []string{fmt.Sprintf("%s is %s %s", path, f.Kind, f.Type)}
	add := func(holds bool, fact string) {
		if holds {
			facts = append(facts, path+" "+fact)
		}
	}
	add(f.Default != nil, "defaults to "+string(f.Default))
	add(!f.required(), "may be left out")
	add(f.Secret, "is secret")
	add(f.Interpolated, "is interpolated")
	for _, option := range f.Options {
		add(true, "may be "+option)
	}
	for _, option := range f.AnnotatedOptions {
		add(true, "may be "+option[0])
	}
	var required []string
	for _, child := range f.Children {
		facts = append(facts, child.facts(path+"."+child.Name)...)
		if child.required() {
			required = append(required, child.Name)
		}
	}
	add(len(f.Children) > 0, fmt.Sprint("requires only ", required)) // A new required field would break every config.
	return facts
}

func (f field) required() bool {
	if f.Default != nil || f.Optional {
		return false
	}
	for _, child := range f.Children {
		if child.required() {
			return true
		}
	}
	return len(f.Children) == 0
}

func TestComponentsFieldsAndDefaultsRemain(t *testing.T) {
	t.Parallel()
	var listing map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(run(t, "list", "--format", "json-full")), &listing))
	var names, fields []string
	for _, kind := range []string{
		"inputs", "outputs", "processors", "buffers", "caches", "rate-limits", "metrics", "tracers", "scanners",
		"bloblang-functions", "bloblang-methods",
	} {
		var components []struct {
			Name   string
			Config field
		}
		require.NoError(t, json.Unmarshal(listing[kind], &components))
		for _, c := range components {
			names = append(names, kind+" "+c.Name)
			if c.Config.Type != "" && (strings.HasPrefix(c.Name, "jms_") || c.Name == "prometheus") { // The rest are Benthos's.
				fields = append(fields, c.Config.facts(c.Name)...)
			}
		}
	}
	harness.StillHas(t, "components.txt", names)
	harness.StillHas(t, "fields.txt", fields)
}

var (
	commandsSection = regexp.MustCompile(`(?s)\nCOMMANDS:\n(.*?)(\n\n|$)`)
	commandName     = regexp.MustCompile(`(?m)^   ([a-z][\w-]*)`)
	flagsColumn     = regexp.MustCompile(`(?m)^   (--\S+(?: \S+)*)`)
	flagName        = regexp.MustCompile(`(?:^| )(--?[\w.-]+(?: value)?)`)
)

// commandFacts reads the help of a command, and gives a line for it, each of its flags, and those of its subcommands.
func commandFacts(t *testing.T, command string) []string {
	help := run(t, append(strings.Fields(command)[1:], "--help")...)
	facts := []string{command}
	_, options, _ := strings.Cut(help, "OPTIONS:\n")
	for _, column := range flagsColumn.FindAllString(options, -1) {
		for _, flag := range flagName.FindAllStringSubmatch(column, -1) {
			facts = append(facts, command+" "+flag[1])
		}
	}
	for _, name := range commandName.FindAllStringSubmatch(commandsSection.FindString(help), -1) {
		if name[1] != "help" {
			facts = append(facts, commandFacts(t, command+" "+name[1])...)
		}
	}
	return facts
}

func TestCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	harness.StillHas(t, "commands.txt", commandFacts(t, "benthos-jms"))
}

func TestOldSamplesLintAndPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	run(t, "lint", "./config/...")
	assert.Equal(t, 24, strings.Count(run(t, "test", "./config/..."), "succeeded"))
}

func TestOldEnvelopesLoseNothing(t *testing.T) {
	file, err := os.ReadFile("testdata/envelopes.jsonl")
	require.NoError(t, err)
	require.NotEmpty(t, file)
	for line := range bytes.Lines(file) {
		m, err := envelope.Unmarshal(line)
		require.NoError(t, err, "%s", line)
		written, err := envelope.Marshal(m)
		require.NoError(t, err)
		assert.Equal(t, string(bytes.TrimSpace(line)), string(written))
	}
}
