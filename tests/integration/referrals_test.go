package integration

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestRedirectsAndAnnouncedBackupsAreFollowed(t *testing.T) {
	t.Parallel()
	primary, backup := harness.ArtemisCluster(t)
	harness.Eventually(t, "the primary to announce its backup", func() bool {
		c := dialBare(t, primary.Over(harness.AMQP))
		defer c.Close(patient(t), nil)
		return len(c.Conn.(transport.Announcer).Backups()) > 0
	})
	queue, router := harness.Name(t), "amqp://"+primary.RouterAddr()

	// The router names 127.0.0.1, which is another host than localhost to a plain connection.
	byName := func(address string) string { return "amqp://localhost" + address[len("127.0.0.1"):] }
	out := newWriter(t, at(router, queue))
	require.NoError(t, out.Write(numbered(2)...))
	primary.WaitDepth(t, queue, 2)
	unlisted := newReader(t, at(byName(primary.RouterAddr()), queue))
	unlisted.WaitLog(t, "refused a redirect to amqp://"+primary.NativeAddr()+", a host that the config does not name")
	unlisted.Close()

	in := newReader(t, at("failover:("+byName(primary.RouterAddr())+")", queue))
	assert.Equal(t, []int{0, 1}, numbersOf(t, in.Take(2)))
	in.WaitLog(t, "at amqp://"+primary.NativeAddr())
	primary.WaitDepth(t, queue, 0)

	primary.Kill(t)
	backup.WaitActive(t)
	require.NoError(t, out.Write(numbered(3)[2]))
	assert.Equal(t, []int{2}, numbersOf(t, in.Take(1)))
	in.WaitLog(t, "at amqp://"+backup.NativeAddr())
	backup.WaitDepth(t, queue, 0)
}

func TestAJavaClientsURLLogsIn(t *testing.T) {
	eachSecured(t, func(t *testing.T, tg harness.Target) {
		_, address, _ := strings.Cut(tg.TLSURL(), "://")
		admitted(t, tg.Broker, urlField(fmt.Sprintf(
			"failover:(%[1]s://%s,%[1]s://%[3]s)?failover.nested.transport.trustStoreLocation=%s&jms.username=%s&jms.password=%s",
			tg.Protocol+"+ssl", harness.FreeAddr(t), address, harness.Certs(t).CA, tg.User, url.QueryEscape(tg.Password))))
	}, harness.Artemis, harness.Classic)
}

func TestTheVirtualHostMayBeThePath(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		admitted(t, tg.Broker, urlField(tg.URL()+"/%2F"))
		turnedAway(t, urlField(tg.URL()+"/absent"), "absent")
	}, harness.RabbitMQ)
}

func TestAClosedPortSaysHowClassicShips(t *testing.T) {
	t.Parallel()
	newReader(t, at("amqp://"+harness.FreeAddr(t), "q")).WaitLog(t, "ships with only OpenWire switched on")
}
