package integration

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// selectorSamples are numbered from 0. The last meets every selector under test.
func selectorSamples() []harness.Message {
	samples := []harness.Message{
		{Priority: new(7), Type: "invoice"},
		{NonPersistent: true, CorrelationID: "order:1", GroupID: "g"},
		{Properties: map[string]harness.Value{"v": harness.Int(7)}},
		{Properties: map[string]harness.Value{"v": harness.String("7")}},
		{Properties: map[string]harness.Value{"v": harness.Double(7.5)}},
		{Properties: map[string]harness.Value{"v": harness.Bool(true)}},
		{Properties: map[string]harness.Value{"v": harness.Byte(2)}},
		{Properties: map[string]harness.Value{"v": harness.String(`é:\'s`)}},
		{Properties: map[string]harness.Value{"last": harness.Bool(true)}},
	}
	for i := range samples {
		samples[i].Text = strconv.Itoa(i)
	}
	return samples
}

var selectorAnswers = map[string][]int{
	"JMSPriority > 4":                    {0},
	"JMSType = 'invoice'":                {0},
	"JMSDeliveryMode = 'NON_PERSISTENT'": {1},
	"JMSCorrelationID = 'order:1'":       {1},
	"JMSXGroupID = 'g'":                  {1},
	"JMSTimestamp > 1700000000000 AND JMSMessageID LIKE 'ID:%' AND v IS NULL": {0, 1},
	"JMSExpiration > 0":          {},
	"v = 7":                      {2},
	"v = '7'":                    {3},
	"v BETWEEN 3 AND 8":          {2, 4},
	"NOT (v = 7)":                {3, 4, 5, 6, 7},
	"NOT (v = '7' OR v <> TRUE)": {2, 4, 5, 6, 7},
	"v <> '7'":                   {7},
	"v NOT IN ('7')":             {2, 4, 5, 6, 7},
	"v NOT BETWEEN 3 AND 7":      {4, 6},
	"v + 1 > 7":                  {2, 4},
	"v = w":                      {},
	"v = v":                      {2, 3, 4, 5, 6, 7},
	"v NOT LIKE '7'":             {2, 4, 5, 6, 7},
	"-v < -2":                    {2, 4},
	"v = TRUE":                   {5},
	"1 < v":                      {2, 4, 6},
	"v <> 7":                     {4, 6},
	`v LIKE 'é:\''_'`:            {7},
	"v IN ('7',\n'none')":        {3},
}

func TestSelectorsMeanTheSameEverywhere(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		tg.EachClient(t, func(t *testing.T, java harness.Java) {
			if tg.Is(harness.Classic, harness.STOMP) && java.Client == harness.QpidJMS {
				java = tg.Java(t) // Classic cannot take a STOMP ack of an AMQP sender's message
			}
			last := len(selectorSamples()) - 1
			for _, prefix := range []string{"queue://", "topic://"} {
				for selector, want := range selectorAnswers {
					destination := prefix + harness.Name(t)
					if tg.Kind == harness.Qpid && prefix == "queue://" {
						destination = tg.NewQueue(t)
					}
					r := newReader(t, at(tg.URL(), destination)+
						fmt.Sprintf(", selector: %q, subscription: { durable: false, shared: false }", selector+" OR last"))
					if tg.Kind == harness.Qpid && strings.Contains(selector, "JMSXGroupID") {
						r.WaitLog(t, "cannot see JMSXGroupID")
						r.Close()
						continue
					}
					r.WaitLog(t, "Receiving from")
					java.Send(destination, selectorSamples()...)
					var got []int
					for len(got) == 0 || got[len(got)-1] != last {
						got = append(got, numbersOf(t, r.Take(1))...)
					}
					assert.ElementsMatch(t, want, got[:len(got)-1], "%s on %s", selector, prefix)
					r.Close()
				}
			}
		})
	}, harness.Artemis, harness.Classic, harness.Qpid)
}

func TestSelectorLeavesOtherMessagesOnTheQueue(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		t.Parallel()
		queue := tg.NewQueue(t)
		tg.Java(t).SendNumbered(queue, 10)
		fields := at(tg.URL(), queue) + `, selector: "n >= 4", mode: drain`
		if tg.Kind == harness.RabbitMQ {
			newReader(t, fields).WaitLog(t, "is not known to honour a selector")
			assert.Equal(t, harness.Numbers(10), tg.Java(t).Audit(queue))
			return
		}
		p := harness.Run(t, "input: { jms_input: { "+fields+" } }")
		require.Zero(t, p.Wait())
		assert.Equal(t, harness.Numbers(10)[4:], printedNumbers(p))
		assert.Equal(t, harness.Numbers(4), tg.Java(t).Audit(queue))
	}, harness.AllKinds()...)
}

func TestWrongProviderCannotMakeRabbitMQIgnoreASelectorOrConsumeABrowse(t *testing.T) {
	t.Parallel()
	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
		queue := tg.NewQueue(t)
		tg.Java(t).SendNumbered(queue, 3)
		fields := at(tg.URL(), queue) + ", provider: classic"
		if tg.Protocol == harness.AMQP {
			fields = at(tg.URL(), "queue:///queues/"+queue) + ", provider: artemis"
		}
		newReader(t, fields+`, selector: "n = 1"`).WaitLog(t, "not what provider says")
		newReader(t, fields+", mode: browse").WaitLog(t, "not what provider says")
		assert.Equal(t, harness.Numbers(3), tg.Java(t).Audit(queue))
	}, harness.RabbitMQ)
}
