package kafka

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// The test only looks at each client, whose dialer connects to nothing.
func TestAClientKeepsWithinTheLimitsOfEventHubs(t *testing.T) {
	nowhere := kgo.Dialer(func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported })
	const hubs = "shop.servicebus.windows.net:9093"
	for _, c := range []struct {
		seed         string
		wanted, used kgo.CompressionCodec
		bytes        int32
	}{
		{hubs, kgo.SnappyCompression(), kgo.NoCompression(), eventHubsRequestBytes},
		{hubs, kgo.GzipCompression(), kgo.GzipCompression(), eventHubsRequestBytes},
		{"localhost:1", kgo.ZstdCompression(), kgo.ZstdCompression(), maxRequestBytes},
	} {
		p := Producing{Cluster: Cluster{Seeds: []string{c.seed}}, Compression: c.wanted, MaxMessageBytes: MaxMessageBytes}
		cl, err := p.newClient(p.options(nowhere)...)
		require.NoError(t, err)
		assert.Equal(t, c.bytes, cl.OptValue(kgo.BrokerMaxWriteBytes))
		assert.Equal(t, []kgo.CompressionCodec{c.used}, cl.OptValue(kgo.ProducerBatchCompression))
		cl.close()
	}
}
