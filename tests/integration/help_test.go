package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

var (
	helpExample = regexp.MustCompile(`(?m)^ +((?:.*\| )?benthos-jms .*)$`)
	// These are the name and the synopsis of a page.
	helpHeading  = regexp.MustCompile(`(?m)^(?:NAME|USAGE):\n.*\n`)
	helpCommands = regexp.MustCompile(`(?m)^COMMANDS:\n((?: +.*\n)+)`)
)

// examplesIn gives the examples on the help page of a command, and on those of its subcommands.
func examplesIn(t *testing.T, command ...string) (examples []string) {
	p := harness.Start(t, append(command[:len(command):len(command)], "--help"))
	require.Zero(t, p.Wait())
	for _, match := range helpExample.FindAllStringSubmatch(helpHeading.ReplaceAllString(p.Stdout(), ""), -1) {
		examples = append(examples, match[1])
	}
	if list := helpCommands.FindStringSubmatch(p.Stdout()); list != nil {
		for line := range strings.Lines(list[1]) {
			if name := strings.TrimSuffix(strings.Fields(line)[0], ","); name != "help" {
				examples = append(examples, examplesIn(t, append(command[:len(command):len(command)], name)...)...)
			}
		}
	}
	return examples
}

// helpShim stands in for the binary. It keeps a service from taking a fixed port, and stops streams mode,
// which has no end, once it is up.
const helpShim = `#!/bin/sh
case $1 in
  run) shift; exec "$BINARY" run --set http.enabled=false "$@" ;;
  streams)
    shift
    "$BINARY" streams --set http.address=127.0.0.1:0 "$@" >streams.log 2>&1 &
    until grep -q Launching streams.log; do
      kill -0 $! 2>/dev/null || { cat streams.log; exit 1; }
      sleep 0.1
    done
    kill -KILL $! ;;
  *) exec "$BINARY" "$@" ;;
esac
`

// helpFiles makes a directory with every file that an example names.
func helpFiles(t *testing.T, url, queue string) string {
	const stream = "input: { generate: { count: 1, interval: '', mapping: 'root = 1' } }\npipeline: { processors: [ { noop: {} } ] }\noutput: { drop: {} }\n"
	const tested = stream + "tests: [ { name: a, input_batch: [ { content: a } ], output_batches: [ [ { content_equals: a } ] ] } ]\n"
	const template = "name: a\ntype: processor\nmapping: 'root.noop = {}'\n"
	files := map[string]string{
		"bin/benthos-jms": helpShim, "bin/less": "#!/bin/sh\ncat\n",
		"config.yaml":       fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\n", at(url, queue)),
		"root_config.yaml":  "logger: { level: info }\n",
		"production/a.yaml": "cache_resources: [ { label: a, memory: {} } ]\n",
		"documents.jsonl":   `{"foo":{"bar":["a"]}}` + "\n",
		"mapping.blobl":     "root = this.foo\n",
		"orders.jsonl":      fmt.Sprintf("{\"to\":%q,\"body\":\"0\"}\n", queue),
		"templates/a.yaml":  template, "path/to/templates/a.yaml": template,
		"streams/a.yaml": stream, "path/to/stream/configs/a.yaml": stream, "and/some/more/b.yaml": stream,
	}
	for _, name := range []string{"foo", "bar", "configs/a", "foo_configs/a", "bar_configs/a", "path/to/configs/a"} {
		files[name+".yaml"] = tested
	}
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700))
	}
	return dir
}

func TestEveryExampleInTheHelpWorks(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	examples := examplesIn(t)
	require.Greater(t, len(examples), 25)
	for _, example := range examples {
		t.Run(example, func(t *testing.T) {
			queue := tidyQueue(t, tg.Broker)
			dir := helpFiles(t, tg.URL(), queue)
			switch {
			case strings.Contains(example, "template lint"):
				example = "cp templates/a.yaml foo.yaml; cp templates/a.yaml bar.yaml; " + example
			case strings.Contains(example, "orders.dead"):
				tg.CreateQueue(t, queue+".dead")
			case strings.Contains(example, "--to-url"):
				example = strings.Replace(example, "amqp://localhost:5690", harness.Shared(t, harness.Qpid).Over(harness.AMQP).URL(), 1)
			case strings.Contains(example, "jms backup"):
				require.NoError(t, os.Remove(filepath.Join(dir, "orders.jsonl")))
			}
			ours := strings.NewReplacer("amqp://localhost:5672", tg.URL(), "--queue orders", "--queue "+queue)
			shell := exec.CommandContext(patient(t), "bash", "-o", "pipefail", "-c", ours.Replace(example))
			shell.Dir = dir
			shell.Env = append(os.Environ(), "BINARY="+harness.Binary(t), "PATH="+filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
			output, err := shell.CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
	}
}
