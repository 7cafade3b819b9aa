package harness

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// ArtemisCluster is [ArtemisPair] with a cluster connection, by which the primary comes to announce its backup.
func ArtemisCluster(t testing.TB) (primary, backup *Broker) {
	t.Helper()
	primary, backup = newPrivate(t, Artemis), newPrivate(t, Artemis)
	primary.flags = []string{"--ha", "primary", "--peer", strconv.Itoa(backup.port)}
	backup.flags, backup.data = []string{"--ha", "backup", "--peer", strconv.Itoa(primary.port)}, primary.data
	require.NoError(t, primary.start())
	primary.WaitActive(t)
	require.NoError(t, backup.start())
	return primary, backup
}

// RouterAddr is where a broker of [ArtemisCluster] redirects every AMQP connection to its NativeAddr.
func (b *Broker) RouterAddr() string { return address(b.port + tlsOffset) }
