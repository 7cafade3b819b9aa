package integration

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// startExchangeSample returns once the sample is ready.
func startExchangeSample(t *testing.T, b *harness.Broker, name string, env ...string) served {
	t.Helper()
	address := harness.FreeAddr(t)
	s := served{startConfig(t, name, b.Over(harness.AMQP), append(env, "HTTP_ADDRESS="+address)...), t, address}
	s.waitReady(http.StatusOK)
	return s
}

func TestExchangeSamplesPassTheirUnitTests(t *testing.T) {
	t.Parallel()
	args := []string{"test"}
	for _, name := range []string{"hello_service", "fire_and_forget", "sync_caller", "async_sender", "async_listener", "routing_slip"} {
		args = append(args, "config/"+name+".yaml")
	}
	run := harness.Start(t, args)
	require.Zero(t, run.Wait())
	assert.Equal(t, len(args)-1, strings.Count(run.Logs(), "succeeded"))
}

func TestExchangeSampleCallerAndService(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		queue := harness.Name(t)
		startExchangeSample(t, b, "hello_service", "REQUEST_QUEUE="+queue)
		_, replies := b.Java(t).Request(queue, harness.TempQueue, harness.Text("Java"))
		assert.Equal(t, "Hello, Java!", replies[0].Text)

		status, answer := startExchangeSample(t, b, "sync_caller", "REQUEST_QUEUE="+queue, "REQUEST_TIMEOUT=50s").post("/call", "Ada")
		assert.Equal(t, http.StatusOK, status)
		assert.Equal(t, "Hello, Ada!", answer)

		status, _ = startExchangeSample(t, b, "sync_caller", "REQUEST_QUEUE="+harness.Name(t), "REQUEST_TIMEOUT=100ms").post("/call", "Ada")
		assert.Equal(t, http.StatusGatewayTimeout, status)
	})
}

func TestExchangeSampleFireAndForget(t *testing.T) {
	t.Parallel()
	b, queue := harness.Shared(t, harness.Artemis), harness.Name(t)
	status, _ := startExchangeSample(t, b, "fire_and_forget", "REQUEST_QUEUE="+queue).post("/send", "Ada")
	assert.Equal(t, http.StatusOK, status)
	sent := b.Java(t).ReceiveOne(queue)
	assert.Equal(t, "Ada", sent.Text)
	assert.Empty(t, sent.Properties)
	assert.Empty(t, sent.ReplyTo)
}

func TestExchangeSampleSurvivesItsSender(t *testing.T) {
	t.Parallel()
	harness.EachTunedBroker(t, func(t *testing.T, b *harness.Broker) {
		t.Parallel()
		queue, replies, done := harness.Name(t), harness.Name(t), harness.Name(t)
		env := []string{"REQUEST_QUEUE=" + queue, "REPLY_QUEUE=" + replies, "DONE_QUEUE=" + done, "PENDING_DIR=" + t.TempDir()}
		sender, listener := startExchangeSample(t, b, "async_sender", env...), startExchangeSample(t, b, "async_listener", env...)
		for _, name := range []string{"Ada", "Grace"} {
			status, _ := sender.post("/submit", name)
			require.Equal(t, http.StatusOK, status)
		}
		sender.Kill()
		listener.Kill()

		b.Java(t).Respond(queue, harness.ByCorrelationID)
		startExchangeSample(t, b, "async_listener", env...)
		assert.ElementsMatch(t, []string{`{"reply":"re:Ada","request":"Ada"}`, `{"reply":"re:Grace","request":"Grace"}`},
			harness.Texts(b.Java(t).Receive(done, 2)))
		b.WaitDepth(t, replies, 0)
	})
}

func TestExchangeSampleRoutingSlip(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t, harness.Artemis)
	first, second, third, done := harness.Name(t), harness.Name(t), harness.Name(t), harness.Name(t)
	for _, step := range []string{first, second, third} {
		startExchangeSample(t, b, "routing_slip", "STEP_QUEUE="+step, "DONE_QUEUE="+done)
	}
	b.Java(t).Send(first, harness.Message{Text: "{}", Properties: map[string]harness.Value{"slip": harness.String(third + "," + second)}})
	arrived := b.Java(t).ReceiveOne(done)
	assert.JSONEq(t, `{"visited":["`+first+`","`+third+`","`+second+`"]}`, arrived.Text)
	assert.Empty(t, arrived.Properties)
}
