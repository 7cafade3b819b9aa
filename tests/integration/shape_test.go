package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const (
	noHTTP      = "http: { enabled: false }\n"
	debugLog    = "logger: { level: debug }\n"
	seenCache   = "cache_resources: [ { label: seen, memory: {} } ]\n"
	dedupeStep  = "dedupe: { cache: seen, key: '${! content() }' }"
	dedupeLoses = "would lose messages on their way to jms_output"
)

// finish runs a command to its end.
func finish(t *testing.T, args ...string) (exitCode int, output string) {
	p := harness.Start(t, args)
	return p.Wait(), p.Logs()
}

// serveStreams starts streams mode, and returns a function that posts a config to a path of its API.
func serveStreams(t *testing.T, resources string) (p *harness.Process, post func(path, config string) (int, string)) {
	addr := harness.FreeAddr(t)
	service := harness.WriteFile(t, "service.yaml", debugLog+"http: { address: "+addr+" }")
	p = harness.Start(t, []string{"streams", "-o", service, "-r", harness.WriteFile(t, "resources.yaml", resources)})
	harness.Eventually(t, "the API", func() bool {
		status, _ := tryHTTP(t, http.MethodGet, "http://"+addr+"/streams", "", nil)
		return status == http.StatusOK
	})
	return p, func(path, config string) (int, string) {
		return tryHTTP(t, http.MethodPost, "http://"+addr+path, config, nil)
	}
}

func TestWhatUndoesAJoinIsRefusedByEveryCommand(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, everyCommandRefusesWhatUndoesAJoin)
}

func everyCommandRefusesWhatUndoesAJoin(t *testing.T, tg harness.Target) {
	const resources = seenCache + "processor_resources: [ { label: once, " + dedupeStep + " } ]\n"
	for name, c := range map[string]struct{ section, want string }{
		"dedupe":               {"pipeline: { processors: [ { " + dedupeStep + " } ] }", dedupeLoses},
		"dedupe in a resource": {"pipeline: { processors: [ { resource: once } ] }", dedupeLoses},
		"a buffer":             {"buffer: { memory: {} }", "Remove the buffer"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in, proxy := backlog(t, tg, 3), tg.Proxy(t)
			stream := fmt.Sprintf("input: { jms_input: { %s } }\n%s\noutput: { reject_errored: %s }\n",
				at(proxy.URL(), in), c.section, joinedTo(harness.Name(t)))
			whole := harness.WriteFile(t, "whole.yaml", stream+resources+noHTTP)
			part, shared := harness.WriteFile(t, "part.yaml", stream), harness.WriteFile(t, "resources.yaml", resources)
			refused := func(args ...string) string {
				code, output := finish(t, args...)
				assert.Equal(t, 1, code, args)
				assert.Contains(t, output, c.want, args)
				return output
			}
			refused("run", whole)
			refused("run", "-r", shared, "-s", "http.enabled=false", part)
			refused("streams", "-o", harness.WriteFile(t, "service.yaml", noHTTP), "-r", shared, part)
			refused("lint", whole)
			refused("lint", "-r", shared, part)

			_, post := serveStreams(t, resources)
			status, answer := post("/streams/relay", stream)
			assert.NotEqual(t, http.StatusOK, status)
			assert.Contains(t, answer, c.want)
			assert.Zero(t, proxy.Connections(), "a refused stream takes no message")

			assert.NotContains(t, refused("jms", "check", whole), "exactly once")
			assert.NotContains(t, refused("jms", "check", "-r", shared, part), "exactly once")
			assert.Equal(t, harness.Numbers(3), sortedAudit(t, tg, in))
		})
	}
}

func TestAChangeThatUndoesAJoinIsRefusedWhileRunning(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	relay := func(in, out, processor string) string {
		return fmt.Sprintf("input: { jms_input: { %s } }\npipeline: { processors: [ { %s } ] }\noutput: { reject_errored: %s }\n",
			at(tg.URL(), in), processor, joinedTo(out))
	}
	// The same text twice shows that no dedupe is at work.
	relays := func(t *testing.T, in, out string) {
		tg.Java(t).Send(in, harness.Text("same"), harness.Text("same"))
		assert.Len(t, tg.Java(t).Receive(out, 2), 2)
	}

	for _, changed := range []string{"stream", "resource"} {
		t.Run(changed, func(t *testing.T) {
			t.Parallel()
			in, out := tidyQueue(t, tg.Broker), harness.Name(t)
			texts := func(processor string) map[string]string {
				return map[string]string{
					"stream":   noHTTP + seenCache + relay(in, out, "resource: step }, { "+processor),
					"resource": "processor_resources: [ { label: step, " + processor + " } ]",
				}
			}
			files := map[string]string{}
			for name, text := range texts("noop: {}") {
				files[name] = harness.WriteFile(t, name+".yaml", text)
			}
			change := func(processor string) {
				require.NoError(t, os.WriteFile(files[changed], []byte(texts(processor)[changed]), 0o600))
			}
			p := harness.Start(t, []string{"run", "-w", "-r", files["resource"], files["stream"]})
			relays(t, in, out)
			change(dedupeStep)
			p.WaitLog(dedupeLoses)
			change("noop: {}")
			relays(t, in, out)
			assert.Zero(t, p.Stop())
		})
	}
	t.Run("a resource that is posted to the API", func(t *testing.T) {
		t.Parallel()
		_, post := serveStreams(t, seenCache+"processor_resources: [ { label: step, noop: {} } ]\n")
		status, answer := post("/streams/relay", relay(tidyQueue(t, tg.Broker), harness.Name(t), "resource: step"))
		require.Equal(t, http.StatusOK, status, answer)
		status, answer = post("/resources/processor/step", dedupeStep)
		assert.NotEqual(t, http.StatusOK, status)
		assert.Contains(t, answer, dedupeLoses)

		status, answer = post("/resources/processor/once", dedupeStep)
		require.Equal(t, http.StatusOK, status, answer)
		status, answer = post("/streams/later", relay(tidyQueue(t, tg.Broker), harness.Name(t), "resource: once"))
		assert.NotEqual(t, http.StatusOK, status)
		assert.Contains(t, answer, dedupeLoses)
	})
}

func TestARetryAboveAJoinSendsOnceOrIsRefused(t *testing.T) {
	onOneTarget(t, onEveryFullTarget, func(t *testing.T, tg harness.Target) {
		const n = 100
		// One message fails three times on its way to the second queue.
		config := func(output string) (file, plain, flaky string) {
			plain, flaky = harness.Name(t), harness.Name(t)
			failing := `{ processors: [ { mapping: 'root = if this == 7 && count("tries") <= 3 { throw("not yet") }' } ], reject_errored: ` + joinedTo(flaky) + " }"
			return harness.WriteFile(t, "config.yaml", noHTTP+fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: "+output,
				at(tg.URL(), backlog(t, tg, n)), joinedTo(plain), failing)), plain, flaky
		}

		file, plain, _ := config("{ retry: { output: { switch: { cases: [ { output: %s, continue: true }, { output: %s } ] } } } }")
		for _, command := range [][]string{{"lint"}, {"jms", "check"}, {"run"}} {
			code, output := finish(t, append(command, file)...)
			assert.Equal(t, 1, code, command)
			assert.Contains(t, output, "Leave retries to the input", command)
		}
		assert.Zero(t, tg.Queue(t, plain).Depth)

		for _, output := range []string{
			"{ broker: { pattern: fan_out, outputs: [ %s, %s ] } }",
			"{ broker: { pattern: fan_out_fail_fast, outputs: [ %s, %s ] } }",
			"{ switch: { retry_until_success: true, cases: [ { output: %s, continue: true }, { output: %s } ] } }",
		} {
			file, plain, flaky := config(output)
			code, logs := finish(t, "run", file)
			require.Zero(t, code, logs)
			assert.NotContains(t, logs, "Check the config")
			assert.Contains(t, logs, "not yet")
			assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, plain), output)
			assert.Equal(t, harness.Numbers(n), sortedAudit(t, tg, flaky), output)
		}
	})
}

func TestEachInputLearnsHowItsOwnStreamMixesEpochs(t *testing.T) {
	t.Parallel()
	const batched = "output: { jms_output: { destination: out, transactions: join, batching: { period: 1s, processors: [ %s ] } } }\n"
	fields := at("amqp://"+harness.FreeAddr(t), "in")
	input := "input: { jms_input: { " + fields + " } }\n"
	streams := map[string]string{
		"separate":  input + "output: " + joinedTo("out") + "\n",
		"may batch": input + fmt.Sprintf(batched, ""),
		"may merge": input + fmt.Sprintf(batched, "{ mutation: meta place = batch_index() }"),
	}
	p, post := serveStreams(t, seenCache)
	for mixing, stream := range streams {
		id := strings.ReplaceAll(mixing, " ", "_")
		status, answer := post("/streams/"+id, stream)
		require.Equal(t, http.StatusOK, status, answer)
		p.WaitLog("Epochs in this pipeline: " + mixing)
		assert.Regexp(t, "Epochs in this pipeline: "+mixing+".*stream="+id, p.Logs())

		asResource := strings.Replace(stream, input, "input: { resource: in }\ninput_resources: [ { label: in, jms_input: { "+fields+" } } ]\n", 1)
		for _, config := range []string{stream, asResource} {
			run := harness.Run(t, debugLog+config)
			run.WaitLog("Epochs in this pipeline: ")
			assert.Contains(t, run.Logs(), "Epochs in this pipeline: "+mixing, config)
			run.Kill()
		}
	}
}

func TestRedpandaConnectsNamesAreToldOurs(t *testing.T) {
	t.Parallel()
	file := harness.WriteFile(t, "config.yaml", "input: { kafka_franz: {} }\noutput: { reject_errored: { sql_insert: {} } }\n")
	for _, args := range [][]string{
		{"run", file}, {"-c", file}, {"streams", "--no-api", filepath.Dir(file)}, {"lint", file}, {"jms", "check", file},
	} {
		code, output := finish(t, args...)
		assert.Equal(t, 1, code, args)
		assert.Contains(t, output, file+"(1,1) the input kafka_franz belongs to Redpanda Connect, and is not in benthos-jms: use kafka_input", args)
		assert.Contains(t, output, "use sql_output", args)
	}
}

// Artemis has no transaction for acks over STOMP, which a joined database does not need.
func TestCheckShowsWhatIsLeftOfADatabasesGuarantee(t *testing.T) {
	t.Parallel()
	db := harness.NewDatabase(t, harness.SQLite)
	db.Query(numberTable)
	c := intoSQL{url: harness.Shared(t, harness.Artemis).Over(harness.STOMP).URL(), queue: "q", db: db, output: joinedSQL}
	code, output := runCheck(t, c.String())
	require.Zero(t, code, output)
	assert.Regexp(t, `(?m)^output.reject_errored .*SQLite.*numbers +exactly once`, output)

	c.processors = "{ mapping: root = this }"
	code, output = runCheck(t, "error_handling: { strict: false }\n"+
		strings.Replace(c.String(), "{ reject_errored: { "+c.component()+" } }", "{ "+c.component()+" }", 1))
	assert.Zero(t, code, output)
	assert.Regexp(t, `(?m)^output .*numbers +acknowledges messages whose processor failed`, output)

	c.processors = "{ " + dedupeStep + " }"
	code, output = runCheck(t, c.String()+seenCache)
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "use jms_input.identity")
	assert.NotContains(t, output, "exactly once")

	c.output, c.target = "", "table: absent, columns: [ n ], args_mapping: 'root = [ this ]'"
	code, output = runCheck(t, "output: { "+c.component()+" }")
	assert.Equal(t, 1, code)
	assert.Contains(t, output, "1 of 1 checks failed")
}
