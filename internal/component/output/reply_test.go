package output

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestAReplyKeepsOrdinaryProperties(t *testing.T) {
	for _, name := range []string{
		"author", "token_count", "key", "slip", "passenger", "bypass", "routing_key", "correlationToken", "next_page_token", "Idempotency-Token",
	} {
		assert.False(t, new(replier).isPrivate(name), name)
	}
}

func TestReplyTurnsTheRequestAround(t *testing.T) {
	replies := message.Destination{Kind: message.TempQueue, Name: "r"}
	received := &message.Message{ID: message.ID{Value: uint64(7)}, ReplyTo: replies, ReplyToGroup: "back", GroupID: "forth", Expiration: 1}
	for _, name := range []string{"tenant", "Authorization", "access_token", "X_API_KEY", "_AMQ_LVQ_NAME", "_AMQ_OperationName"} {
		received.Properties = append(received.Properties, message.Entry{Key: name, Value: "asked"})
	}
	reply := func(yaml string, change func(*service.Message)) *message.Message {
		conf, err := Spec().ParseYAML(yaml, nil)
		require.NoError(t, err)
		r := &fields.Reader{Conf: conf}
		e := convert.ReadEncoder(r, message.ParseDestination)
		require.NoError(t, r.Err)
		e.Adjust = (&replier{resolve: message.ParseDestination}).turnAround
		msg := e.Format.Inbound(t.Context(), received, "", 0)
		change(msg)
		out, err := e.Encode(service.MessageBatch{msg})
		require.NoError(t, err)
		return out[0]
	}

	m := reply("metadata: { exclude_prefixes: [ jms_ ] }", func(*service.Message) {})
	assert.Equal(t, []any{replies, received.ID, "back"}, []any{m.To, m.CorrelationID, m.GroupID})

	m = reply("{}", func(*service.Message) {})
	assert.Equal(t, []any{message.Destination{}, "", int64(0)}, []any{m.ReplyTo, m.ReplyToGroup, m.Expiration})

	assert.Equal(t, received.Properties[:1], m.Properties)
	assert.Equal(t, received.Properties[:1], reply("format: envelope", func(*service.Message) {}).Properties)
	m = reply("{}", func(msg *service.Message) { msg.MetaSetMut("access_token", "renewed") })
	assert.Equal(t, message.Map{received.Properties[0], {Key: "access_token", Value: "renewed"}}, m.Properties)

	m = reply("{ reply_to: next, correlation_id: c }", func(*service.Message) {})
	assert.Equal(t, []any{replies, "next", "c"}, []any{m.To, m.ReplyTo.Name, m.CorrelationID.Value})

	assert.Zero(t, reply("{}", func(msg *service.Message) { msg.MetaSetMut(convert.MetaReplyTo, "") }).To)
}
