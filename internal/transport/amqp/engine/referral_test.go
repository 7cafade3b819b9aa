package engine

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// compound encodes a list (0xd0) or a map (0xd1).
func compound(code byte, items ...amqpcodec.Field) amqpcodec.Field {
	content := slices.Concat(items...)
	size := len(content) + 4
	return append(amqpcodec.Field{code, 0, 0, byte(size >> 8), byte(size), 0, 0, 0, byte(len(items))}, content...)
}

func TestBackupsAreReadAndBounded(t *testing.T) {
	backup := compound(0xd1,
		symbol("network-host"), symbol("b"), symbol("port"), uintField(5672), symbol("scheme"), symbol("amqp"), symbol("hostname"), symbol("v"))
	announcing := func(list amqpcodec.Field) amqpcodec.Field {
		return compound(0xd1, symbol("failover-server-list"), list)
	}

	want := []transport.Referral{{Host: "b", Port: 5672, Scheme: "amqp", VirtualHost: "v"}}
	assert.Equal(t, slices.Repeat(want, maxBackups), readBackups(announcing(compound(0xd0, slices.Repeat([]amqpcodec.Field{backup}, 50)...))))
	assert.Empty(t, readBackups(announcing(symbol("nonsense"))))
	assert.Empty(t, readBackups(nil))
}
