package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// sendTo writes one message through an output whose destination is interpolated.
func sendTo(t *testing.T, tg harness.Target) func(name string) error {
	out := newWriter(t, at(tg.URL(), "${! @to }"))
	return func(name string) error {
		msg := service.NewMessage([]byte("7"))
		msg.MetaSetMut("to", name)
		return out.Write(msg)
	}
}

func TestASendToOneQueueOfAnAddressArrives(t *testing.T) {
	t.Parallel()
	tg := harness.Shared(t, harness.Artemis).Over(harness.AMQP)
	tp, queue, java, send := newTopic(t, tg), tg.NewQueue(t), tg.Java(t), sendTo(t, tg)
	subscription := harness.Subscription{Name: tp.sub, Durable: true, Shared: true}
	java.Subscribe(tp.destination(), subscription).Close()
	java.Subscribe(tp.destination(), harness.Subscription{Name: harness.Name(t), Durable: true, Shared: true}).Close()

	for _, prefix := range []string{"", "topic://"} {
		require.NoError(t, send(prefix+tp.name+"::"+tp.sub))
		require.NoError(t, send(prefix+queue+"::"+queue))
	}
	tp.waitBacklogs(0, 2)
	tg.WaitDepth(t, queue, 2)
	subscriber := java.Subscribe(tp.destination(), subscription)
	assert.Equal(t, []string{"7", "7"}, harness.Texts(subscriber.Receive(2)))
	assert.Equal(t, []string{"7", "7"}, harness.Texts(java.Using(harness.QpidJMS).Receive(queue, 2)))

	fresh := harness.Name(t)
	require.NoError(t, send(fresh+"::"+fresh+"_q"))
	tg.WaitDepth(t, fresh+"_q", 1)
	assert.Equal(t, "ANYCAST", tg.Queue(t, fresh+"_q").Routing)
	assert.Equal(t, []int{7}, numbersOf(t, newReader(t, at(tg.URL(), fresh+"::"+fresh+"_q")).Take(1)))

	assert.ErrorContains(t, send(fresh+"::"+queue), "the address has no such queue")
	assert.ErrorContains(t, sendTo(t, tg.Over(harness.STOMP))(tp.name+"::"+tp.sub), "may confirm and drop")
}

func TestOptionsInANameAreRefused(t *testing.T) {
	onEveryTarget(t, func(t *testing.T, tg harness.Target) {
		const complaint = "the options after ? work only in the broker's own Java client"
		queue := harness.Name(t)
		assert.ErrorContains(t, sendTo(t, tg)(queue+"?exclusive=true"), complaint)
		newReader(t, at(tg.URL(), queue+"?exclusive=true")).WaitLog(t, complaint)
		assert.False(t, tg.Queue(t, queue).Exists)

		if tg.Is(harness.Artemis, harness.AMQP) {
			tg.Java(t).SendNumbered(queue, 1)
			assert.Equal(t, []int{0}, numbersOf(t, newReader(t, at(tg.URL(), queue+"?consumer-priority=5")).Take(1)))
		}
	})
}

func TestAWildcardTopicIsReadAndNeverSentTo(t *testing.T) {
	subscribable(t, func(t *testing.T, tg harness.Target) {
		for _, wildcard := range []string{"*", map[bool]string{true: ">", false: "#"}[tg.Kind == harness.Classic]} {
			root, send := "topic://"+harness.Name(t), sendTo(t, tg.Sending())
			in := newReader(t, at(tg.URL(), root+"."+wildcard)+", subscription: { durable: false, shared: false }")
			in.WaitLog(t, logSubscribed)
			assert.ErrorContains(t, send(root+"."+wildcard), "is a wildcard, which only an input can use")
			require.NoError(t, send(root+".eu"))
			to, _ := in.Take(1)[0].MetaGet("jms_destination")
			assert.Equal(t, root+".eu", to)
		}
	})
}

func TestAWildcardQueueOfArtemisGetsCopies(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		root, send := harness.Name(t), sendTo(t, tg)
		in := newReader(t, at(tg.URL(), root+".#"))
		in.WaitLog(t, "Receiving from")
		assert.ErrorContains(t, send(root+".#"), "is a wildcard")
		require.NoError(t, send(root+".a"))
		assert.Equal(t, []int{7}, numbersOf(t, in.Take(1)))
		tg.WaitDepth(t, root+".#", 0)
		tg.WaitDepth(t, root+".a", 1)
	}, harness.Artemis)
}

func TestADeadLetterNamesItsOwnQueue(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		forms := []string{"W.>", "W.*"}
		if tg.Protocol == harness.AMQP {
			forms = append(forms, "W.a,W.b")
		}
		for _, form := range forms {
			root, dead := harness.Name(t), harness.Name(t)
			tg.CreateQueue(t, root+".a")
			tg.Java(t).SendNumbered(root+".b", 1)
			in := newReader(t, at(tg.URL(), strings.ReplaceAll(form, "W", root))+
				", redelivery: { permanent_errors: [ poison ], dead_letter: "+dead+" }")
			in.Next().Nack(errors.New("poison"))
			assert.Equal(t, "queue://"+root+".b", tg.Java(t).ReceiveOne(dead).Properties["dead_letter_origin"].Text, form)
		}

		root := harness.Name(t)
		assert.ErrorContains(t, sendTo(t, tg)(root+".>"), "is a wildcard")
		newReader(t, at(tg.URL(), root+".>")+", redelivery: { dead_letter: "+root+".dead }").WaitLog(t, "would read its own dead letters")
	}, harness.Classic)
}

func TestCamelsSpellingFailsItsMessageUnlessMarkedAsAQueue(t *testing.T) {
	t.Parallel()
	tg, name := harness.Shared(t, harness.Artemis).Over(harness.AMQP), "jms:topic:"+harness.Name(t)
	require.ErrorContains(t, newWriter(t, at(tg.URL(), fmt.Sprintf("${! %q.trim() }", name))).Write(numbered(1)...), "write topic://NAME")
	require.NoError(t, newWriter(t, at(tg.URL(), "queue://"+name)).Write(numbered(2)...))
	tg.WaitDepth(t, name, 2)
}
