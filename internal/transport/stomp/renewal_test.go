package stomp

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Each boolean takes one byte in the frame, and 32 once it is decoded.
func TestAWornMessageGrowsPastTheLimitOnlyIfItCanBeSentBack(t *testing.T) {
	for items, copiable := range map[int]bool{500: true, 2000: false} {
		c, p := connect(t, "version:1.2\nheart-beat:1,0\nserver:RabbitMQ/4.2.0", transport.Options{})
		c.(*conn).codec.MaxFrameBytes = 1000
		src := window(10)
		src.RenewsFrom, src.MaxMessageBytes = 10, 5000
		_, deliveries := p.subscribe(c, src)

		var w amqpcodec.Writer
		require.NoError(t, w.Body(&message.Body{Type: message.StreamBody, Section: message.SequenceSection, Value: slices.Repeat(message.List{true}, items)}))
		p.say(fmt.Sprintf("MESSAGE\nsubscription:0\nmessage-id:1\nack:1\nx-delivery-count:10\ntype:amqp-1.0\ncontent-length:%d\n\n%s\x00\n", len(w.Buf), w.Buf))
		d := next(t, deliveries)
		assert.Equal(t, []bool{copiable, copiable, !copiable}, []bool{d.Message.Body.Value != nil, d.Packed != nil, d.Unreadable != nil}, items)
	}
}
