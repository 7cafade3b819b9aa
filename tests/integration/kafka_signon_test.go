package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// signOn has the tests that share one node and its issuers.
type signOn struct {
	harness.SignOn
	tg      harness.Target
	timeout time.Duration
}

func TestKafkaSignOn(t *testing.T) {
	t.Parallel()
	s := signOn{harness.SignOnKafka(t), harness.Shared(t, harness.Artemis).Over(harness.AMQP), time.Minute}
	t.Run("check", s.testCheck)
	t.Run("samples", s.testSamples)
	t.Run("policy", s.testPolicy)
	// These two take an issuer down, so they run after the rest.
	t.Run("oauth", func(t *testing.T) {
		t.Parallel()
		f := s.startFlow(t, s.oauth(harness.SignOnSecret, "lkc-1"))
		f.outlastExpiry(func() int { return int(s.Issuer.Issued.Load()) })
		s.Issuer.Down.Store(true)
		f.awaitOutage("is unavailable (HTTP 503)")
		s.Issuer.Down.Store(false)
		f.awaitRecovery()
		s.Issuer.Astray.Store(true)
		f.awaitOutage("refuses the login by OAUTHBEARER")
		s.Issuer.Astray.Store(false)
		f.audit()
	})
	t.Run("kerberos", func(t *testing.T) {
		t.Parallel()
		f := s.startFlow(t, s.kerberos("tester@USERS.TEST", harness.SignOnSecret, ""))
		f.outlastExpiry(func() int { return strings.Count(s.KDC.Logs(), "tester@USERS.TEST for kafka/") })
		s.KDC.Kill(t)
		f.awaitOutage("no KDC of the realm")
		s.KDC.Restart(t)
		f.audit()
	})
}

func (s signOn) oauth(secret, cluster string) string {
	return fmt.Sprintf("mechanism: OAUTHBEARER, extensions: { logicalCluster: %s, pin: %s }, oauth2: { enabled: true, token_url: %q, "+
		"client_key: tester, client_secret: %s, endpoint_params: { assertion: [ %s ] } }", cluster, secretMarker, s.Issuer.URL, secret, secretMarker)
}

// kerberos logs in by keytab if there is no password.
func (s signOn) kerberos(user, password, more string) string {
	if password == "" {
		more += ", keytab_file: " + s.KDCFile("tester.keytab")
	}
	return fmt.Sprintf("mechanism: GSSAPI, username: %q, password: %q, kerberos: { config_file: %q %s }", user, password, s.KDCFile("krb5.conf"), more)
}

func (s signOn) cluster(login string) string {
	return fmt.Sprintf("seed_brokers: [ %q ], timeout: %v, sasl: [ { %s } ]", s.LoginAddr(), s.timeout, login)
}

func assertNoLogin(t *testing.T, text string) {
	t.Helper()
	assertNoSecret(t, text, harness.SignOnSecret, harness.TokenStart)
}

func (s signOn) testCheck(t *testing.T) {
	topic := harness.Name(t)
	createTopic(t, s.Kafka, topic, 1)
	token := func(life time.Duration) string {
		return "mechanism: OAUTHBEARER, extensions: { logicalCluster: lkc-1 }, token: " + s.Issuer.Token(t, "kafka", life)
	}
	drain := func(login string) string {
		return "input: { kafka_input: { topics: [ " + topic + " ], consumer_group: g, mode: drain, " + s.cluster(login) + " } }\n"
	}
	// One process checks all the logins that should pass, and each of the others needs its own.
	var good []string
	for _, login := range []string{
		token(time.Hour), s.oauth(harness.SignOnSecret, "lkc-1"),
		s.kerberos("tester", "", ""), s.kerberos("tester", harness.SignOnSecret, ""), s.kerberos("tester@USERS.TEST", "", ""),
		s.kerberos("modern", "", ""), s.kerberos("modern", harness.SignOnSecret, ""),
		"mechanism: PLAIN, username: u, password: p }, { " + token(time.Hour),
	} {
		good = append(good, fmt.Sprintf("{ kafka_output: { topic: %s, %s } }", topic, s.cluster(login)))
	}
	config := drain(s.kerberos("tester", "", "")) + "output: { broker: { outputs: [ " + strings.Join(good, ", ") + " ] } }"
	exitCode, report := runCheck(t, config)
	assert.Zero(t, exitCode, report)
	assert.Equal(t, len(good)+1, strings.Count(report, "Kafka v"), report)
	echo := harness.Start(t, []string{"echo", harness.WriteFile(t, "config.yaml", config)})
	require.Zero(t, echo.Wait())
	assert.Contains(t, echo.Logs(), "client_secret")
	assertNoLogin(t, echo.Logs())

	for login, want := range map[string]string{
		token(-time.Minute):                                "the token may have expired",
		s.oauth(numberMarker, "lkc-1"):                     "refuses the client: check client_key, client_secret",
		s.oauth(harness.SignOnSecret, "lkc-2"):             "and check extensions",
		s.kerberos("tester", secretMarker, ""):             "the password or the keytab is wrong",
		s.kerberos("tester@USERS.TEST", secretMarker, ""):  "the password or the keytab is wrong",
		s.kerberos("nobody", secretMarker, ""):             "does not know the user nobody@BROKERS.TEST",
		s.kerberos("tester", "", ", service_name: stream"): "does not know the service stream/127.0.0.1@BROKERS.TEST",
		"mechanism: PLAIN, username: u, password: p":       "that this port offers it",
	} {
		exitCode, report := runCheck(t, drain(login))
		assert.NotZero(t, exitCode)
		assert.Contains(t, report, want)
		assertNoLogin(t, report)
	}
	assert.Equal(t, 1, harness.Run(t, drain(s.oauth(numberMarker, "lkc-1"))).Wait(), "a drain gives up on an issuer's refusal")
}

func (s signOn) testSamples(t *testing.T) {
	name := s.tg.NewQueue(t)
	s.tg.Java(t).Using(harness.QpidJMS).Send(name, harness.Text("first"))
	env := []string{
		"KAFKA_BROKERS=" + s.LoginAddr(), "ORDERS=" + name, "DEAD_ORDERS=" + s.tg.NewQueue(t), "TOPIC=" + name, "MODE=drain",
		"KAFKA_TLS=false", "TOKEN_URL=" + s.Issuer.URL, "CLIENT_ID=tester", "CLIENT_SECRET=" + harness.SignOnSecret,
		"PRINCIPAL=tester", "KEYTAB=" + s.KDCFile("tester.keytab"), "KRB5_CONFIG=" + s.KDCFile("krb5.conf"),
	}
	require.Zero(t, startConfig(t, "kafka_oauth", s.tg, env...).Wait())
	printer := startConfig(t, "kafka_kerberos", s.tg, env...)
	require.Zero(t, printer.Wait())
	assert.JSONEq(t, `{"partition": 0, "offset": 0, "value": "first"}`, printer.Printed())
}

func (s signOn) testPolicy(t *testing.T) {
	config := toKafka{url: s.tg.URL(), seed: s.Addr(), name: s.tg.NewQueue(t), output: kafkaJoin}
	harness.Run(t, config.String()).WaitLog("keeps its own unclean.leader.election.enable, min.cleanable.dirty.ratio for the topic")
	admin, made := kadm.NewClient(kafkaClient(t, s.Kafka)), map[string]string{}
	harness.Eventually(t, "the topic's settings", func() bool {
		described, _ := admin.DescribeTopicConfigs(patient(t), "jms-claims-"+config.name)
		for _, topic := range described {
			for _, setting := range topic.Configs {
				made[setting.Key] = setting.MaybeValue()
			}
		}
		return len(made) > 0
	})
	assert.Subset(t, made, map[string]string{
		"cleanup.policy": "compact", "min.compaction.lag.ms": "600000", "message.timestamp.type": "LogAppendTime",
		"max.message.bytes": "8388608", "segment.ms": "14400000", "delete.retention.ms": "600000",
	})

	config.output += ", claims: { topic: serverless }"
	harness.Run(t, config.String()).WaitLog("POLICY_VIOLATION: min.compaction.lag.ms may not be 600000")
	topics, err := admin.ListTopics(patient(t))
	require.NoError(t, err)
	assert.False(t, topics.Has("serverless"), "no topic is made that could lose a claim")
}

// flow takes numbers from a queue to a topic, and from there to a joined and a plain copy. Any one failure that is put
// down to a message would move it. The number 3 is the only one that deserves that.
type flow struct {
	signOn
	t                    *testing.T
	name, dead           string
	writer, copier, auto served
	sent                 int
	lastSent             time.Time
}

func (s signOn) startFlow(t *testing.T, login string) *flow {
	s.timeout = 4 * time.Second // An outage shows only once that has passed.
	f := &flow{signOn: s, t: t, name: s.tg.NewQueue(t), dead: s.tg.NewQueue(t)}
	for _, suffix := range []string{"", ".joined", ".auto", ".joined.dead", ".auto.dead"} {
		createTopic(t, s.Kafka, f.name+suffix, 2)
	}
	const logs, soon = "\nlogger: { level: TRACE }", "max_attempts: 1, backoff: { initial_interval: 100ms, max_interval: 500ms }"
	f.writer = serve(t, fmt.Sprintf(`
input: { jms_input: { urls: [ %q ], destination: %s, redelivery: { dead_letter: %s, %s } } }
output: { kafka_output: { topic: %[2]s, transactions: join, %[5]s } }`, s.tg.URL(), f.name, f.dead, soon, s.cluster(login))+logs)
	copyTo := func(topic, transactions string) served {
		return serve(t, fmt.Sprintf(`
input: { kafka_input: { topics: [ %s ], consumer_group: %s, commit_period: 500ms, redelivery: { dead_letter: %[2]s.dead, %s }, %s } }
pipeline: { processors: [ mapping: 'root = if content().string().split(" ").index(0) == "3" { throw("bad") }' ] }
output: { kafka_output: { topic: %[2]s, transactions: %[5]s, %[4]s } }`, f.name, topic, soon, s.cluster(login), transactions)+logs)
	}
	f.copier, f.auto = copyTo(f.name+".joined", "join"), copyTo(f.name+".auto", "auto")
	return f
}

// until keeps messages coming while it waits, so that a login can lapse at any step of a transaction.
func (f *flow) until(what string, condition func() bool) {
	f.t.Helper()
	harness.Eventually(f.t, what, func() bool {
		if time.Since(f.lastSent) < 300*time.Millisecond {
			return false
		}
		f.tg.Java(f.t).SendSeries(f.name, harness.Series{From: f.sent, Count: 2})
		f.sent, f.lastSent = f.sent+2, time.Now()
		return condition()
	})
}

func (f *flow) outlastExpiry(issued func() int) {
	f.awaitRecovery()
	const components = 5
	enough, repeated := issued()+2*components, f.RepeatedLogins()
	f.until("renewals", func() bool { return issued() >= enough && f.RepeatedLogins() > repeated })
	f.awaitRecovery()
}

func (f *flow) awaitOutage(cause string) {
	f.until("an outage that names its cause", func() bool {
		return f.writer.metric("jms_outage", "") == 1 && strings.Contains(f.copier.Logs(), cause) && strings.Contains(f.auto.Logs(), cause)
	})
}

func (f *flow) awaitRecovery() {
	sent := float64(f.sent + 4)
	f.until("every step to pass messages on", func() bool {
		return f.writer.metric("jms_outage", "") != 1 &&
			f.copier.metric("output_sent", "") >= sent && f.auto.metric("output_sent", "") >= sent
	})
}

func (f *flow) logs() string { return f.writer.Logs() + f.copier.Logs() + f.auto.Logs() }

func (f *flow) audit() {
	t := f.t
	f.tg.WaitDepth(t, f.name, 0)
	for _, group := range []string{".joined", ".auto"} {
		admin := kadm.NewClient(kafkaClient(t, f.Kafka))
		harness.Eventually(t, "the group "+group+" to finish", func() bool {
			lags, err := admin.Lag(patient(t), f.name+group)
			return err == nil && lags.Ok() && len(lags[f.name+group].Lag[f.name]) == 2 && lags[f.name+group].Lag.Total() == 0
		})
	}
	all := harness.Numbers(f.sent)
	assert.Equal(t, all, f.Audit(t, f.name))
	assert.Zero(t, f.tg.Queue(t, f.dead).Depth)
	good := slices.Delete(all, 3, 4)
	assert.Equal(t, good, f.Audit(t, f.name+".joined"))
	assert.Equal(t, good, distinctNumbers(f.Audit(t, f.name+".auto")))
	letters, err := kadm.NewClient(kafkaClient(t, f.Kafka)).ListEndOffsets(patient(t), f.name+".joined.dead", f.name+".auto.dead")
	require.NoError(t, err)
	for topic, ends := range letters {
		assert.EqualValues(t, 1, ends[0].Offset+ends[1].Offset, topic)
	}
	assert.Regexp(t, "cannot log in to Kafka", f.writer.Logs())

	for _, path := range []string{"/debug/config/json", "/debug/config/yaml", "/metrics"} {
		status, page := f.copier.get(path)
		assert.Equal(t, http.StatusOK, status)
		assertNoLogin(t, page)
	}
	for _, p := range []served{f.writer, f.copier, f.auto} {
		assert.Zero(t, p.Stop())
	}
	assertNoLogin(t, f.logs())
}
