package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// captures gives what the first group of a pattern matches, each time that it does.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// promQLSyntax matches all of a query but its selectors: groupings, ranges, functions, operators and numbers.
var promQLSyntax = regexp.MustCompile(`(\w+ )?by \(.*?\)|\[.*?\]|\w+\(|\b(and|or)\b| [\d.e]+\b`)

// unknownIn lists the metrics, labels and values that a query and its caption name, and a page of metrics lacks.
func unknownIn(page, query, caption string) (unknown []string) {
	shown := captures(`\{\{ ?(?:\$labels\.)?(\w+)`, caption)
	for _, grouping := range captures(`by \((.*?)\)`, query) {
		shown = append(shown, strings.Split(grouping, ", ")...)
	}
	selectors := regexp.MustCompile(`(\w+)(\{.*?\})?`).FindAllStringSubmatch(promQLSyntax.ReplaceAllString(query, " "), -1)
	if selectors == nil {
		return []string{"any metric"}
	}
	for _, selector := range selectors {
		series := strings.Join(captures(`(?m)^(`+selector[1]+`[{ ].*)`, page), "\n")
		if series == "" {
			unknown = append(unknown, selector[1])
			continue
		}
		for _, label := range slices.Concat(shown, captures(`(\w+)[=!]`, selector[2])) {
			// Prometheus adds job and instance, and streams mode adds stream.
			if label != "job" && label != "instance" && label != "stream" && !regexp.MustCompile(`[{,]`+label+`=`).MatchString(series) {
				unknown = append(unknown, label)
			}
		}
		for _, matcher := range captures(`(\w+=".*?")`, selector[2]) {
			if !strings.Contains(series, matcher) {
				unknown = append(unknown, matcher)
			}
		}
	}
	return unknown
}

func TestTheCheckOfQueriesKnowsGoodFromBad(t *testing.T) {
	const page = "# TYPE sent counter\nsent{outcome=\"ok\",path=\"a\"} 1\n"
	assert.Empty(t, unknownIn(page, `sum by (path) (rate(sent{job=~"$job", outcome="ok"}[5m])) > 2e9`, "{{path}}"))
	assert.Equal(t, []string{"sen"}, unknownIn(page, `sent or sen`, ""))
	assert.Equal(t, []string{"a", "b", "c", `outcome="no"`}, unknownIn(page, `sum by (b) (sent{c=~"x", outcome="no"})`, "{{ $labels.a }}"))
}

func TestTheDashboardAndTheAlertsNameOnlyRealMetrics(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	in, calls := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	tg.Java(t).Respond(calls, harness.ByCorrelationID)
	// Gauges and timers appear with their first value, so one message passes through every component.
	tg.Java(t).Send(in, harness.Text("{}"))
	s := runScraped(t, fmt.Sprintf(`
input: { jms_input: { %s, backlog_interval: 1h } }
pipeline: { processors: [ { jms_request: { %s, timeout: 1h } }, { mapping: "root = {}" } ] }
output:
  reject_errored:
    broker:
      outputs:
        - jms_output: { %s }
        - sql_output: { driver: sqlite, dsn: %q, init_statement: CREATE TABLE IF NOT EXISTS t (a), table: t, columns: [ a ], args_mapping: "root = [ 1 ]" }
        - kafka_output: { seed_brokers: [ %q ], topic: dashboard, transactions: join }
        - s3_output: { %s, path: dashboard/ }`,
		at(tg.URL(), in), at(tg.URL(), calls), at(tg.URL(), tidyQueue(t, tg.Broker)),
		harness.NewDatabase(t, harness.SQLite).DSN(), harness.SharedKafka(t).Addr(), s3At(harness.SharedS3(t).Addr(), "admin")))
	s.waitMetric("jms_committed_messages", "", 1)
	s.waitMetric("jms_commit_latency_ns_count", "root.input", 1)
	page := s.metricsPage()

	var alerts struct {
		Groups []struct {
			Rules []struct {
				Expr        string
				Annotations struct{ Summary string }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(readText(t, harness.Root(), "resources/alerts.yaml")), &alerts))
	require.NotEmpty(t, alerts.Groups[0].Rules)
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			assert.Empty(t, unknownIn(page, rule.Expr, rule.Annotations.Summary), rule.Expr)
		}
	}

	var dashboard struct {
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	text := readText(t, harness.Root(), "resources/dashboard.json")
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			assert.Empty(t, unknownIn(page, target.Expr, target.LegendFormat), target.Expr)
		}
	}
	for _, variable := range captures(`label_values\((\w+)`, text) {
		assert.Empty(t, unknownIn(page, variable, ""))
	}
}

func TestThePodsConfigAnswersItsProbesAndItsAutoscaler(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	orders, proxy, db := tidyQueue(t, tg.Broker), tg.Proxy(t), harness.NewDatabase(t, harness.SQLite)
	deployment := readText(t, harness.Root(), "resources/kubernetes/deployment.yaml")
	probe := func(kind string) string { return captures(kind+`Probe:\s+httpGet: \{ path: (\S+),`, deployment)[0] }
	query := captures(`(?m)^ +query: (.*)`, readText(t, harness.Root(), "resources/kubernetes/autoscaler.yaml"))[0]

	tg.Java(t).Send(orders, harness.Text(`{"id":7,"quantity":1,"price":2}`))
	s := served{t: t, address: harness.FreeAddr(t)}
	s.Process = harness.Start(t, []string{"run", "resources/kubernetes/config.yaml"},
		"HTTP_ADDRESS="+s.address, "ORDERS="+orders, "SQL_DRIVER=sqlite", "SQL_DSN="+db.DSN(),
		"JMS_URL="+proxy.URL(), "JMS_USER=app", "JMS_PASSWORD_FILE="+harness.WriteFile(t, "password", "secret"))
	await := func(kind string, want int) {
		harness.Eventually(t, fmt.Sprint("the ", kind, " probe to get ", want), func() bool {
			status, _ := s.get(probe(kind))
			return status == want
		})
	}
	await("readiness", http.StatusOK)
	tg.WaitDepth(t, orders, 0)
	assert.Equal(t, []int{7}, db.Numbers("SELECT id FROM orders"))
	harness.Eventually(t, "a backlog", func() bool { return s.metric("jms_queue_depth", "") >= 0 })
	assert.Empty(t, unknownIn(s.metricsPage(), query, ""))

	proxy.Refuse()
	proxy.Cut()
	await("readiness", http.StatusServiceUnavailable)
	await("liveness", http.StatusOK)
	assert.Zero(t, s.Stop())
}
