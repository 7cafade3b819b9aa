package integration

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/plugins/jms"
	_ "github.com/benthos-jms/benthos-jms/plugins/kafka"
	_ "github.com/benthos-jms/benthos-jms/plugins/sql"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// silent is an input that sends nothing, so that no write can show an output the state of its connection.
type silent struct{}

func (silent) Connect(context.Context) error { return nil }
func (silent) Close(context.Context) error   { return nil }
func (silent) Read(ctx context.Context) (*service.Message, service.AckFunc, error) {
	<-ctx.Done()
	return nil, nil, ctx.Err()
}

// behindSilence runs an output, labelled out, and returns what its input is told about it.
func behindSilence(t *testing.T, output string) (connected func() error, logs *logBuffer) {
	env, told := service.NewEnvironment(), make(chan shape.Downstream, 1)
	require.NoError(t, env.RegisterInput("silent", service.NewConfigSpec(), func(_ *service.ParsedConfig, res *service.Resources) (service.Input, error) {
		told <- shape.DownstreamOf(res)
		return silent{}, nil
	}))
	builder, logs := env.NewStreamBuilder(), &logBuffer{}
	builder.SetLogger(slog.New(slog.NewTextHandler(logs, nil)))
	require.NoError(t, builder.SetYAML("input: { silent: {} }\noutput: { label: out, "+output+" }"))
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- jms.Run(t.Context(), stream) }()
	select {
	case downstream := <-told:
		t.Cleanup(func() { assert.NoError(t, stream.StopWithin(time.Minute)) })
		return downstream.Connected, logs
	case err := <-ended:
		require.FailNow(t, "the stream did not start", "%v", err)
		return nil, nil
	}
}

const outIsNotConnected = "the output out is not connected"

func TestAnOutputIsNotConnectedWhileItsFarEndIsDown(t *testing.T) {
	t.Parallel()
	toTable := func(transactions string) func(*testing.T) (*harness.Proxy, string) {
		return func(t *testing.T) (*harness.Proxy, string) {
			db := harness.NewDatabase(t, harness.Postgres)
			db.Query(numberTable)
			proxy := db.Server.Proxy(t)
			return proxy, intoSQL{db: db, dsn: db.DSNVia(proxy.Addr()), output: transactions}.component()
		}
	}
	toTopic := func(transactions string) func(*testing.T) (*harness.Proxy, string) {
		return func(t *testing.T) (*harness.Proxy, string) {
			k, topic := harness.SharedKafka(t), harness.Name(t)
			createTopic(t, k, topic, 1)
			proxy := k.Server.Proxy(t) // It is only the seed.
			return proxy, fmt.Sprintf("kafka_output: { seed_brokers: [ %q ], topic: %s, %s }", proxy.Addr(), topic, transactions)
		}
	}
	for name, setUp := range map[string]func(*testing.T) (*harness.Proxy, string){
		"sql": toTable(""), "joined sql": toTable(joinedSQL), "kafka": toTopic(""), "joined kafka": toTopic(joinedSQL),
		"s3": func(t *testing.T) (*harness.Proxy, string) {
			proxy := harness.SharedS3(t).Proxy(t)
			return proxy, "s3_output: { path: unused/, " + s3At(proxy.Addr(), "writer") + " }"
		},
		"jms": func(t *testing.T) (*harness.Proxy, string) {
			proxy := artemisOverAMQP(t).Proxy(t)
			return proxy, "jms_output: { " + at(proxy.URL(), "unused") + " }"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, output := setUp(t)
			proxy.Refuse()
			connected, logs := behindSilence(t, output)
			logs.WaitLog(t, "level=ERROR")
			require.EqualError(t, connected(), outIsNotConnected)
			proxy.Accept()
			harness.Eventually(t, "the output to connect", func() bool { return connected() == nil })
		})
	}
}

func TestAnIdleJMSOutputIsNotConnectedOnceItHasLostItsBroker(t *testing.T) {
	t.Parallel()
	proxy := artemisOverAMQP(t).Proxy(t)
	connected, _ := behindSilence(t, "jms_output: { "+at(proxy.URL(), "unused")+" }")
	harness.Eventually(t, "the output to connect", func() bool { return connected() == nil })
	proxy.Refuse()
	proxy.Cut()
	harness.Eventually(t, "the loss to show", func() bool { return connected() != nil })
	assert.EqualError(t, connected(), outIsNotConnected)
	proxy.Accept()
	harness.Eventually(t, "the output to connect again", func() bool { return connected() == nil })
}
