package harness

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

// KafkaCluster starts nodes of one release for this test alone. Their numbers count from 1. The first few
// are also the controllers, and those each hold a copy of the internal topics. Every node has a [Kafka.SecuredAddr].
func KafkaCluster(t testing.TB, release string, nodes, controllers int) []Kafka {
	t.Helper()
	needJava(t)
	cluster, ports := make([]Kafka, nodes), make([]string, nodes)
	for i := range cluster {
		cluster[i] = Kafka{newPrivateServer(t, release)}
		ports[i] = strconv.Itoa(cluster[i].port)
	}
	// They start together, since none is ready until the controllers have elected a leader.
	var starting errgroup.Group
	for i, node := range cluster {
		node.flags = append(kafkaSecurity(t), "--node", fmt.Sprint(i+1), "--controllers", strings.Join(ports[:controllers], ","))
		starting.Go(node.start)
	}
	require.NoError(t, starting.Wait())
	return cluster
}

// Stop shuts a private node down cleanly. By the time it returns, the cluster knows that the node has gone.
func (k Kafka) Stop(t testing.TB) {
	t.Helper()
	require.NoError(t, k.process.cmd.Process.Signal(syscall.SIGTERM))
	Eventually(t, "the node to stop", func() bool { return !k.process.running() })
}
