package integration

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Classic 5.15 runs as it ships, with OpenWire alone. Under JMS_TEST_JAVA_OPTS=-Dclassic.onlyOpenWire=true, so does the current one.
func TestAStockClassicWorksFromTheURLOfItsJavaClients(t *testing.T) {
	const n = 300
	for _, b := range []*harness.Broker{overOpenWire(t).Broker, harness.Shared(t, harness.Classic5)} {
		in, out := harness.Name(t), harness.Name(t)
		b.Java(t).SendNumbered(in, n)
		p := harness.Run(t, fmt.Sprintf("input: { jms_input: { %s, mode: drain } }\noutput: %s", at("tcp://"+b.Over(harness.OwnOpenWire).Addr(), in), joinedTo(out)))
		require.Zero(t, p.Wait())
		assert.Contains(t, p.Logs(), "over OpenWire")
		require.Equal(t, n, b.Queue(t, out).Depth)
		for i, text := range harness.Texts(b.Java(t).Using(harness.OpenWire).Receive(out, n)) {
			require.Equal(t, strconv.Itoa(i), strings.TrimSpace(text))
		}
		assert.Zero(t, b.Queue(t, in).Depth)
	}
}

func skipOnOldest(t *testing.T) {
	if harness.Oldest {
		t.Skip("the oldest Classic has only its stock connector")
	}
}

func TestAMessageHasOneIdentityOverOpenWireAndAMQP(t *testing.T) {
	stock := overOpenWire(t)
	skipOnOldest(t)
	for _, tg := range []harness.Target{stock, stock.Tuned()} {
		queue, count := tidyQueue(t, tg.Broker), 0
		for _, client := range tg.Kind.Clients() {
			messages := []harness.Message{fullMessage()}
			for _, name := range []string{"text", "bytes", "map", "stream", "object", "null text", "empty map", "no body"} {
				messages = append(messages, bodyCases()[name].java)
			}
			count += len(tg.Java(t).Using(client).Send(queue, messages...))
		}
		for _, id := range []message.Value{"ID:stable", "bare", "ID:host-1-2-3:1:1:1:7", "AMQP_UUID:x", uint64(7), message.UUID{1}, []byte{1}} {
			m := textTo(queue, fmt.Sprint(id))
			m.ID.Value, m.CorrelationID.Value = id, id
			dialBare(t, tg).mustCommit(transport.Work{Sends: []*message.Message{m}})
			count++
		}

		identities := map[harness.Protocol]map[string]sink.ID{}
		for _, protocol := range []harness.Protocol{harness.OwnOpenWire, harness.AMQP} {
			c, source := dialBare(t, tg.Over(protocol)), queueSource(queue)
			source.Browse, identities[protocol] = true, map[string]sink.ID{}
			c.subscribe(source, count)
			for _, d := range c.take(count) {
				require.NoError(t, d.Unreadable)
				identity, _ := sink.OfMessage(d.Message, sink.Route{})
				identities[protocol][d.Message.ID.MessageID()] = sink.NewNamespace(sink.Origin{}, sink.Scope{}).IDs(identity)[0]
			}
		}
		require.Len(t, identities[harness.AMQP], count)
		assert.Equal(t, identities[harness.AMQP], identities[harness.OwnOpenWire])
	}
}

// The broker finds the message of a STOMP ack by parsing its id, so that must have the form of Java's.
func TestAnOrdinaryMessageOfOursCanBeAckedOverSTOMP(t *testing.T) {
	tg := overOpenWire(t)
	skipOnOldest(t)
	queue := tg.NewQueue(t)
	require.NoError(t, newWriter(t, at(tg.URL(), queue)).Write(withMetadata("0", nil)))
	c := dialBare(t, tg.Over(harness.STOMP))
	c.subscribe(queueSource(queue), 1)
	d := c.take(1)[0]
	require.NoError(t, d.Unreadable)
	c.ack(d)
	assert.Empty(t, c.leftOn(tg, queue))
}

func TestOverOpenWireASendPastTheBrokersFrameIsRefusedAndTheConnectionLives(t *testing.T) {
	tg := overOpenWire(t)
	skipOnOldest(t)
	queue, c := tg.NewQueue(t), dialBare(t, tg)
	result := c.Commit(patient(t), transport.Work{Sends: []*message.Message{textTo(queue, strings.Repeat("x", 10<<20))}, Transacted: true})
	require.Equal(t, transport.Refused, result.Outcome)
	assert.ErrorContains(t, result.Err, "wireFormat.maxFrameSize")
	c.mustCommit(transport.Work{Sends: numbersTo(queue, 0), Transacted: true})
	assert.Equal(t, []int{0}, tg.Java(t).Audit(queue))
}

func TestOverOpenWireAConnectorCanAnnounceItsNetwork(t *testing.T) {
	tg := overOpenWire(t)
	skipOnOldest(t)
	assert.Empty(t, dialBare(t, tg).Conn.(transport.Announcer).Backups())

	host, text, _ := net.SplitHostPort(tg.Tuned().Addr())
	port, _ := strconv.Atoi(text)
	port++ // The connector with updateClusterClients is the next one.
	backups := dialBareAt(t, tg, net.JoinHostPort(host, strconv.Itoa(port))).Conn.(transport.Announcer).Backups()
	require.Len(t, backups, 1)
	assert.Equal(t, transport.Referral{Host: backups[0].Host, Port: port, Scheme: "openwire"}, backups[0])
}
