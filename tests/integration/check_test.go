package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func runCheck(t *testing.T, config string, env ...string) (exitCode int, output string) {
	p := harness.Start(t, []string{"jms", "check", harness.WriteFile(t, "config.yaml", config)}, env...)
	return p.Wait(), p.Logs()
}

// checkRow returns the cells of a component's first row, less its name.
func checkRow(t *testing.T, output, component string) []string {
	row := regexp.MustCompile(`(?m)^` + component + `  .*`).FindString(output)
	require.NotEmpty(t, row, output)
	return regexp.MustCompile(`  +`).Split(row, -1)[1:]
}

func TestCheckShowsTheGuaranteesAndTouchesNothing(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		in, topic, out, calls, replies := tidyQueue(t, tg.Broker), "VirtualTopic."+harness.Name(t), harness.Name(t), harness.Name(t), harness.Name(t)
		java := tg.Java(t)
		java.Send(in, harness.Text("waiting"))
		clientID := harness.Name(t)
		replica := newReader(t, at(tg.URL(), tidyQueue(t, tg.Broker))+", client_id: "+clientID)
		replica.WaitLog(t, "Receiving from")

		code, output := runCheck(t, fmt.Sprintf(`
input:
  broker:
    inputs:
      - { label: orders, jms_input: { %s, client_id: %s } }
      - { label: prices, jms_input: { %s, subscription: { shared: false, instance: one } } }
pipeline: { processors: [ { label: call, jms_request: { %s, reply_to: %s } } ] }
output: { reject_errored: { label: invoices, jms_output: { %s } } }
`, at(tg.URL(), in), clientID, at(tg.URL(), "topic://"+topic), at(tg.URL(), calls), replies, at("${URL}", out)), "URL="+tg.URL())
		require.Zero(t, code, output)

		row, guarantee := checkRow(t, output, "orders"), "at least once, a transaction per epoch"
		if tg.Is(harness.Artemis, harness.STOMP) {
			guarantee = "at least once, message by message"
		}
		assert.Equal(t, tg.URL(), row[0])
		version := ` \d+\.\d+`
		if tg.Protocol == harness.OwnCore { // It tells only the version of the protocol.
			version = "$"
		}
		assert.Regexp(t, `(?i)`+string(tg.Kind)+version, row[1])
		assert.Contains(t, strings.ToLower(row[2]), string(tg.Protocol))
		assert.Equal(t, []string{"off", "anonymous", "queue://" + in, guarantee}, row[3:])
		assert.Equal(t, []string{"queue://" + out, "at least once, a transaction per batch"}, checkRow(t, output, "invoices")[5:])
		assert.Contains(t, checkRow(t, output, "call")[6], replies)
		assert.Contains(t, output, "Note on prices: it would subscribe through")
		assert.Contains(t, output, "Not checked: that a destination exists")

		for _, name := range []string{out, calls, replies} {
			assert.False(t, tg.Queue(t, name).Exists, name)
		}
		assert.NotContains(t, replica.Logs(), "Lost the connection")
		assert.Empty(t, tg.Subscriptions(t, topic))
		assert.False(t, java.ReceiveOne(in).Redelivered)
	})
}

func TestCheckNamesTheFixOfEachFailure(t *testing.T) {
	t.Parallel()
	artemis, classic := harness.Shared(t, harness.Artemis), harness.Shared(t, harness.Classic)
	amqp, stomp, nobody := artemis.Over(harness.AMQP).URL(), artemis.Over(harness.STOMP).URL(), "amqp://"+harness.FreeAddr(t)
	input := func(url, more string) string { return "input: { jms_input: { " + at(url, "q") + more + " } }\n" }
	const join = "output: { jms_output: { destination: out, transactions: join } }"

	for name, c := range map[string]struct {
		config string
		code   int
		want   string
	}{
		"nothing listens": {input(nobody, ""), 1, "that the broker is running"},
		"OpenWire port":   {input("amqp://"+classic.NativeAddr(), ""), 1, "write tcp://"},
		"required":        {input(stomp, ", transactions: required"), 1, "set transactions to auto"},
		"join refused":    {input(stomp, "") + join, 1, "give the output its own urls"},
		"join":            {input(amqp, "") + join, 0, "exactly once"},
		"standby":         {fmt.Sprintf("input: { jms_input: { urls: [ %q, %q ], destination: q } }", nobody, amqp), 0, "a backup that stands by"},
		"no subscription": {"input: { jms_input: { " + at(amqp, "topic://t") + " } }", 1, "subscription.name"},
		"no JMS":          {"input: { stdin: {} }", 1, "has no jms_input"},
		"lint":            {input(amqp, ", queue: q"), 1, "field queue not recognised"},
		"replaced id": {
			"pipeline: { processors: [ { jms_request: { " + at(classic.Over(harness.STOMP).URL(), "q") + ", correlate: message_id } } ] }",
			1, "use AMQP, or correlate: correlation_id",
		},
	} {
		t.Run(name, func(t *testing.T) {
			code, output := runCheck(t, c.config)
			assert.Equal(t, c.code, code)
			assert.Contains(t, output, c.want)
		})
	}
}

func TestCheckShowsTLSAndLoginButNoPassword(t *testing.T) {
	t.Parallel()
	tg := harness.Secured(t, harness.Artemis).Over(harness.AMQP)
	const wrong = "not-the-password"
	login := func(password string) string {
		return fmt.Sprintf("%s, username: %q, password: %q", at(tg.TLSURL(), "q"), tg.User, password)
	}
	trust := fmt.Sprintf(", tls: { root_cas_file: %q }", harness.Certs(t).CA)
	code, output := runCheck(t, fmt.Sprintf(`
output:
  broker:
    outputs:
      - { label: good, jms_output: { %s } }
      - { label: refused, jms_output: { %s } }
      - { label: untrusted, jms_output: { %s } }
`, login(tg.Password)+trust, login(wrong)+trust, login(tg.Password)))

	assert.Equal(t, 1, code)
	assert.Equal(t, []string{"on", "plain as " + tg.User, "queue://q", "at least once, a transaction per batch"}, checkRow(t, output, "good")[3:])
	assert.Regexp(t, "FAILED refused: .*check username and password", output)
	assert.Regexp(t, "FAILED untrusted: .*tls.root_cas_file", output)
	assert.Contains(t, output, "2 of 3 checks failed")
	assert.NotContains(t, output, tg.Password)
	assert.NotContains(t, output, wrong)
}
