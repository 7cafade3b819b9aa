package output

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// recorder is a sender that keeps the last batch, and answers with err.
type recorder struct {
	sender
	last []*message.Message
	err  error
}

func (r *recorder) send(_ context.Context, _ service.MessageBatch, messages []*message.Message) error {
	r.last = messages
	return r.err
}

// identifiedBy returns the write function of an output with that duplicate_id, and what is beneath it.
func identifiedBy(t *testing.T, id string) (func(...*service.Message) error, *recorder, *identified) {
	conf, err := Spec().ParseYAML("{ urls: [ amqp://localhost ], destination: '${! @to | \"a\" }', duplicate_id: '"+id+"' }", nil)
	require.NoError(t, err)
	out, _, _, err := New(conf, service.MockResources())
	require.NoError(t, err)
	s := out.(*output).sender.(*identified)
	broker := &recorder{sender: s.sender}
	s.sender = broker
	t.Cleanup(func() { assert.NoError(t, out.Close(context.Background())) })
	return func(batch ...*service.Message) error { return out.WriteBatch(t.Context(), batch) }, broker, s
}

func payload(text string) *service.Message { return service.NewMessage([]byte(text)) }

func partOf(whole *service.Message, text string) *service.Message {
	part := whole.Copy()
	part.SetBytes([]byte(text))
	return part
}

func TestADuplicateIDThatCannotWorkIsRefused(t *testing.T) {
	for config, want := range map[string]string{
		`urls: [ amqp://a ], duplicate_id: order`:                               "is the same for every message",
		`urls: [ amqp://a ], duplicate_id: "${! @id }", transactions: required`: "set transactions to auto",
		`duplicate_id: "${! @id }", transactions: join`:                         "a joined send happens once",
	} {
		conf, err := Spec().ParseYAML("{ destination: a, "+config+" }", nil)
		require.NoError(t, err)
		for _, linting := range []bool{false, true} {
			r := &fields.Reader{Conf: conf, Linting: linting}
			readSettings(r)
			assert.ErrorContains(t, r.Err, want)
		}
	}
}

func TestADuplicateIDMustComeFromItsMessage(t *testing.T) {
	for id, refused := range map[string]bool{
		`${!counter()}`: true, `${! @id }/${! batch_index() }`: true, `${! @id | now() }`: true, `${! uuid_v4() }`: true,
		`${! @id | uuid_v4() }`: false, `${! @id.or(ksuid()) }`: false, `${! this.counter }/${! this.now }`: false,
	} {
		conf, err := Spec().ParseYAML("{ urls: [ amqp://a ], destination: a, duplicate_id: '"+id+"' }", nil)
		require.NoError(t, err)
		r := &fields.Reader{Conf: conf}
		readSettings(r)
		assert.Equal(t, refused, r.Err != nil, id)
	}
}

func TestAMessageWithNoUsableDuplicateIDFails(t *testing.T) {
	for id, text := range map[string]string{
		`${! this.id }`:                             `{"secret":1}`,
		`${! this.id }/${! this.n }`:                `{"secret":1,"n":2}`,
		`order_${! this.id }`:                       `{"secret":1}`,
		`${! "ff".decode("hex") }${! this.secret }`: `{"secret":1}`,
		`${! this.empty }`:                          `{"secret":1,"empty":""}`,
		`${! this.text.number() + 1 }`:              `{"text":"secret"}`,
	} {
		write, broker, _ := identifiedBy(t, id)
		err := write(payload(text))
		assert.Regexp(t, "^cannot send message 1 of 1: .*duplicate_id", err, id)
		assert.NotContains(t, err.Error(), "secret")
		assert.Empty(t, broker.last)
	}
}

func TestTheDuplicateIDReplacesOneInTheMetadata(t *testing.T) {
	write, broker, _ := identifiedBy(t, "${! content() }")
	msg := payload("annulled")
	msg.MetaSet(convert.DuplicateIDProperty, "old")
	require.NoError(t, write(msg))
	assert.Equal(t, message.Map{{Key: convert.DuplicateIDProperty, Value: "annulled"}}, broker.last[0].Properties)
}

func TestPartsAreToldFromRepeats(t *testing.T) {
	write, broker, _ := identifiedBy(t, "${! @id }")
	read := func(id string) *service.Message {
		msg := reading.Mark(payload("whole"))
		msg.MetaSet("id", id)
		return msg
	}
	whole := read("1")
	require.ErrorIs(t, write(partOf(whole, "a"), partOf(whole, "a")), errSharedID, "equal parts in one batch")
	require.NoError(t, write(partOf(whole, "a")))
	require.NoError(t, write(partOf(whole, "a")), "a retry")
	for range 2 {
		require.ErrorIs(t, write(partOf(whole, "b")), errSharedID, "a part in a later batch")
	}
	elsewhere := partOf(whole, "b")
	elsewhere.MetaSet("to", "b")
	require.NoError(t, write(elsewhere), "a part for another address")
	require.NoError(t, write(partOf(read("1"), "mapped anew")), "a second reading")
	require.NoError(t, write(read("2"), read("2")), "two messages that the id calls the same")

	whole, broker.err = read("3"), errors.New("refused")
	require.ErrorIs(t, write(partOf(whole, "first try")), broker.err)
	broker.err = nil
	require.NoError(t, write(partOf(whole, "second try")))
}

func TestPartsFromAnotherInputFailInOneBatch(t *testing.T) {
	write, _, _ := identifiedBy(t, "${! this.id }")
	require.ErrorIs(t, write(payload(`{"id":1,"n":1}`), payload(`{"id":1,"n":2}`)), errSharedID)
}

func TestTheRememberedIDsAreBounded(t *testing.T) {
	write, _, s := identifiedBy(t, "${! content() }")
	batch := make(service.MessageBatch, 1000)
	for n := 0; n < 3*rememberedIDs; n += len(batch) {
		for i := range batch {
			batch[i] = payload(strconv.Itoa(n + i))
		}
		require.NoError(t, write(batch...))
	}
	assert.Equal(t, 2*rememberedIDs, len(s.recent)+len(s.older))
}
