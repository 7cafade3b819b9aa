package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// road is one way to reach a broker: over a protocol, or through a vendor's client.
type road struct {
	kind     harness.Kind
	protocol harness.Protocol
	vendor   harness.ProviderName
}

func (r road) String() string {
	if r.vendor != "" {
		return "java/" + string(r.vendor)
	}
	return fmt.Sprintf("%s/%s", r.kind, r.protocol)
}

func (r road) fields(t *testing.T) string {
	if r.vendor != "" {
		return "redelivery: { block: true }, java: " + harness.SharedProvider(t, r.vendor).YAML(t)
	}
	return fmt.Sprintf("urls: [ %q ]", harness.Shared(t, r.kind).Over(r.protocol).URL())
}

// subscriber is the config of an input with a durable subscription.
type subscriber struct {
	road
	topic, name, clientID, selector string
	shared, noLocal                 bool
}

func newSubscriber(t *testing.T, r road, identified, shared bool) subscriber {
	s := subscriber{road: r, topic: harness.Name(t), name: harness.Name(t), selector: "keep = 'yes'", shared: shared}
	if identified {
		s.clientID = harness.Name(t)
	}
	return s
}

func (s subscriber) config(t *testing.T, mode string) string {
	return fmt.Sprintf(`
input:
  jms_input: { %s, mode: %s, destination: "topic://%s", selector: %q, client_id: %q,
    subscription: { name: %s, shared: %t, no_local: %t, instance: one } }
output: { stdout: {} }
`, s.fields(t), mode, s.topic, s.selector, s.clientID, s.name, s.shared, s.noLocal)
}

func (s subscriber) drain(t *testing.T) []int {
	t.Helper()
	p := harness.Run(t, s.config(t, "drain"))
	requireDrained(t, p)
	return printedNumbers(p)
}

// subscribe makes the subscription, which a drain would not.
func (s subscriber) subscribe(t *testing.T) {
	t.Helper()
	p := harness.Run(t, s.config(t, "stream"))
	p.WaitLog(logSubscribed)
	require.Zero(t, p.Stop())
}

// requireDrained leaves it to other tests whether the broker can confirm the end.
func requireDrained(t *testing.T, p *harness.Process) {
	t.Helper()
	require.Contains(t, []int{0, exitUnconfirmed}, p.Wait())
}

func (s subscriber) publish(t *testing.T, messages ...harness.Message) {
	harness.Shared(t, s.kind).Java(t).Send("topic://"+s.topic, messages...)
}

func (s subscriber) backlogs(t *testing.T) (depths []int) {
	for _, stats := range harness.Shared(t, s.kind).Subscriptions(t, s.topic) {
		depths = append(depths, stats.Depth)
	}
	return depths
}

var (
	artemisAMQP  = road{kind: harness.Artemis, protocol: harness.AMQP}
	artemisSTOMP = road{kind: harness.Artemis, protocol: harness.STOMP}
	artemisCore  = road{kind: harness.Artemis, vendor: harness.ArtemisCore}
	artemisQpid  = road{kind: harness.Artemis, vendor: harness.ArtemisQpid}
	classicAMQP  = road{kind: harness.Classic, protocol: harness.AMQP}
	classicSTOMP = road{kind: harness.Classic, protocol: harness.STOMP}
	// These two are spoken by the code under test itself.
	artemisOwn  = road{kind: harness.Artemis, protocol: harness.OwnCore}
	classicOwn  = road{kind: harness.Classic, protocol: harness.OwnOpenWire}
	rabbitSTOMP = road{kind: harness.RabbitMQ, protocol: harness.STOMP}
)

// eachSubscriber runs a test on each road, with and without a client id, shared and not. A light run takes only the
// cells that are named.
func eachSubscriber(t *testing.T, roads []road, light []string, test func(*testing.T, subscriber)) {
	t.Parallel()
	for _, r := range roads {
		for _, style := range []string{"shared", "unshared", "client_id,shared", "client_id,unshared"} {
			if name := r.String() + "/" + style; harness.Heavy || slices.Contains(light, name) {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, newSubscriber(t, r, strings.HasPrefix(style, "client_id"), !strings.HasSuffix(style, "unshared")))
				})
			}
		}
	}
}

func TestChangedSubscriptionIsRefusedUntilTheOldOneIsDrainedAndDeleted(t *testing.T) {
	roads := []road{
		artemisAMQP, artemisSTOMP, artemisOwn, classicAMQP, classicSTOMP, classicOwn, rabbitSTOMP, {kind: harness.Qpid, protocol: harness.AMQP},
		artemisCore, artemisQpid, {kind: harness.Classic5, vendor: harness.Classic5Provider}, {kind: harness.OpenMQ, vendor: harness.OpenMQProvider},
	}
	light := []string{
		"classic/amqp/client_id,unshared", "classic/openwire/shared", "artemis/stomp/client_id,shared", "artemis/core/client_id,unshared",
		"rabbitmq/stomp/shared", "qpid/amqp/shared",
	}
	eachSubscriber(t, roads, light, func(t *testing.T, old subscriber) {
		old.subscribe(t)
		old.publish(t, keepMarked(0, "yes"), keepMarked(-1, "no"), keepMarked(1, "yes"))

		widened, moved, local := old, old, old
		widened.selector, moved.topic, local.noLocal = "keep IN ('yes', 'no')", harness.Name(t), true
		changes := map[string]subscriber{"selector": widened, "topic": moved}
		// The flag means nothing on a connection that no output can join.
		if old.clientID != "" && !old.shared && old.road != artemisSTOMP && old.road != rabbitSTOMP {
			changes["no_local"] = local
		}
		// They start together, as the replicas of a deployment would, so that one may be looking while another is.
		started := map[string]*harness.Process{}
		for what, changed := range changes {
			started[what] = harness.Run(t, changed.config(t, "stream"))
		}
		for what, p := range started {
			p.WaitLog("run the old config with mode: drain")
			require.Regexp(t, "exists with another (topic or )?"+what, p.Logs())
			p.Stop()
			require.NotContains(t, p.Logs(), logSubscribed)
		}
		code, logs := unsubscribe(t, widened.config(t, "stream"))
		require.Equal(t, 1, code, logs)
		require.Empty(t, moved.backlogs(t))

		require.Equal(t, []int{0, 1}, old.drain(t))
		code, logs = unsubscribe(t, old.config(t, "stream"))
		require.Zero(t, code, logs)
		code, logs = unsubscribe(t, old.config(t, "stream"))
		require.Equal(t, 1, code, logs)
		require.Contains(t, logs, "no such subscription")
		require.Empty(t, old.backlogs(t))

		widened.subscribe(t)
		old.publish(t, keepMarked(2, "no"), keepMarked(-1, "neither"))
		assert.Equal(t, []int{2}, widened.drain(t))
		assert.Len(t, old.backlogs(t), 1)
	})
}

func TestChangedProtocolResumesTheSubscriptionOrIsRefused(t *testing.T) {
	others := map[road][]road{
		artemisAMQP: {artemisSTOMP, artemisCore, artemisQpid, artemisOwn}, artemisSTOMP: {artemisAMQP}, artemisCore: {artemisAMQP}, artemisQpid: {artemisAMQP},
		artemisOwn: {artemisAMQP}, classicAMQP: {classicSTOMP, classicOwn}, classicSTOMP: {classicAMQP, classicOwn}, classicOwn: {classicAMQP},
	}
	roads := []road{artemisAMQP, artemisSTOMP, artemisCore, artemisQpid, artemisOwn, classicAMQP, classicSTOMP, classicOwn}
	eachSubscriber(t, roads, []string{"artemis/stomp/shared", "artemis/core/shared", "classic/amqp/shared"}, func(t *testing.T, old subscriber) {
		old.subscribe(t)
		last := old
		for n, other := range others[old.road] {
			old.publish(t, keepMarked(n, "yes"))
			changed := old
			changed.road = other
			p := harness.Run(t, changed.config(t, "drain"))
			either := []road{old.road, other}
			if slices.Contains(either, artemisCore) || slices.Contains(either, artemisOwn) || slices.Contains(either, artemisSTOMP) && old.clientID == "" {
				require.Equal(t, 1, p.Wait())
				require.Contains(t, p.Logs(), "exists with another protocol")
				require.Equal(t, []int{n}, old.drain(t))
			} else {
				requireDrained(t, p)
				require.Equal(t, []int{n}, printedNumbers(p))
				last = changed
			}
			require.Len(t, old.backlogs(t), 1)
		}
		code, logs := unsubscribe(t, last.config(t, "stream"))
		require.Zero(t, code, logs)
		old.selector = ""
		old.subscribe(t)
	})
}

// A subscription that Java has made has no record, so only the broker can say what it was made with.
func TestTakeoverWithOtherTermsIsRefusedWhereTheBrokerShowsThem(t *testing.T) {
	roads := []road{artemisSTOMP, artemisOwn}
	if harness.Heavy {
		roads = append(roads, artemisAMQP, artemisCore, road{kind: harness.Qpid, protocol: harness.AMQP})
	}
	t.Parallel()
	for _, r := range roads {
		t.Run(r.String(), func(t *testing.T) {
			t.Parallel()
			same := newSubscriber(t, r, true, false)
			if r.kind == harness.Artemis { // Its own client rewrites the selector for both of these.
				same.selector, same.noLocal = same.selector+" AND JMSPriority = 4", true
			}
			harness.Shared(t, r.kind).Java(t).Subscribe("topic://"+same.topic,
				harness.Subscription{Name: same.name, ClientID: same.clientID, Durable: true, Selector: same.selector, NoLocal: same.noLocal}).Close()
			same.publish(t, keepMarked(0, "yes"))

			unselective, moved, local := same, same, same
			unselective.selector, moved.topic, local.noLocal = "", harness.Name(t), !same.noLocal
			changes := map[string]subscriber{"selector": unselective, "topic": moved}
			if r != artemisSTOMP {
				changes["no_local"] = local
			}
			for what, changed := range changes {
				p := harness.Run(t, changed.config(t, "stream"))
				p.WaitLog("exists with another " + what)
				p.Stop()
			}
			assert.Equal(t, []int{0}, same.drain(t))
		})
	}
}

func TestUnsubscribeClaimsNoSuccessThatItCannotSee(t *testing.T) {
	t.Parallel()
	b := harness.Secured(t, harness.Artemis) // Its user may not ask the management.
	config := fmt.Sprintf("input: { jms_input: { %s, username: %q, password_file: %q, subscription: { name: %s } } }",
		at(b.Over(harness.STOMP).URL(), "topic://"+harness.Name(t)), b.User, harness.WriteFile(t, "password", b.Password), harness.Name(t))
	code, logs := unsubscribe(t, config)
	assert.Equal(t, 3, code, logs)

	p := harness.Run(t, config)
	p.WaitLog(logSubscribed)
	require.Zero(t, p.Stop())
	code, logs = unsubscribe(t, config)
	assert.Zero(t, code, logs)
}
