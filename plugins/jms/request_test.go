package jms

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestRequestConfigFaultsFailLintAndConstructor(t *testing.T) {
	for fields, field := range map[string]string{
		`destination: ""`:                        "destination",
		`destination: q, reply_to: "topic://r"`:  "reply_to",
		`destination: q, reply_to: "${! @r }"`:   "reply_to",
		`destination: q, correlation_id: mine`:   "correlation_id",
		`destination: q, correlate: by_guessing`: "option",
		`destination: q, timeout: 0s`:            "timeout",
	} {
		yaml := `{ urls: [ "amqp://localhost" ], ` + fields + ` }`
		assert.ErrorContains(t, service.NewStreamBuilder().AddProcessorYAML("jms_request: "+yaml), field, fields)
		conf, err := requestSpec().ParseYAML(yaml, nil)
		require.NoError(t, err)
		_, err = newRequest(conf, service.MockResources())
		assert.Error(t, err, fields)
	}
}

func TestReplyTurnsTheRequestAround(t *testing.T) {
	replies := message.Destination{Kind: message.TempQueue, Name: "r"}
	received := &message.Message{ID: message.ID{Value: uint64(7)}, ReplyTo: replies, ReplyToGroup: "back", GroupID: "forth", Expiration: 1}
	reply := func(yaml string, change func(*service.Message)) *message.Message {
		e, err := parseEncoder(t, yaml)
		require.NoError(t, err)
		e.adjust = (&replier{resolve: message.ParseDestination}).turnAround
		msg := formatBody.inbound(t.Context(), received, "", 0)
		change(msg)
		out, err := e.encode(service.MessageBatch{msg})
		require.NoError(t, err)
		return out[0]
	}

	m := reply("metadata: { exclude_prefixes: [ jms_ ] }", func(*service.Message) {})
	assert.Equal(t, []any{replies, received.ID, "back"}, []any{m.To, m.CorrelationID, m.GroupID})

	m = reply("{}", func(*service.Message) {})
	assert.Equal(t, []any{message.Destination{}, "", int64(0)}, []any{m.ReplyTo, m.ReplyToGroup, m.Expiration})

	m = reply("{ reply_to: next, correlation_id: c }", func(*service.Message) {})
	assert.Equal(t, []any{replies, "next", "c"}, []any{m.To, m.ReplyTo.Name, m.CorrelationID.Value})

	assert.Zero(t, reply("{}", func(msg *service.Message) { msg.MetaSetMut(metaReplyTo, "") }).To)
}
