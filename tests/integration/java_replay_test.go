package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Artemis shows its Core client an AMQP sender's content type and encoding as its own JMS_ properties, just as IBM's
// client shows a format and a character set.
func TestADeadLetterAndItsReplayGiveTheFirstMessageAgain(t *testing.T) {
	t.Parallel()
	tg := artemisOverAMQP(t)
	sample, err := os.ReadFile(filepath.Join(harness.Root(), "config", "replay_dead_letters.yaml"))
	require.NoError(t, err)
	for name, connection := range map[string]string{
		"amqp": fmt.Sprintf("urls: [ %q ]", tg.URL()), "core": "java: " + harness.SharedProvider(t, harness.ArtemisCore).YAML(t),
	} {
		for _, replay := range []string{"sample", "move", "move aside, then sample"} {
			if replay != "sample" && !harness.Heavy {
				continue
			}
			t.Run(name+"/"+replay, func(t *testing.T) {
				t.Parallel()
				queue, dead := tg.NewQueue(t), tg.NewQueue(t)
				first := &amqp.Message{
					Header: &amqp.MessageHeader{Durable: true, Priority: 7},
					Properties: &amqp.MessageProperties{
						MessageID: "ID:1", CorrelationID: "c", Subject: new("order"), GroupID: new("g"), GroupSequence: new(uint32(2)),
						ContentType: new("text/csv; charset=IBM037"), ContentEncoding: new("gzip"), ReplyToGroupID: new("back"), CreationTime: new(time.Now()),
					},
					ApplicationProperties: map[string]any{"shard": int16(3)}, Data: [][]byte{{0xC1, 0xFF}},
				}
				if name == "amqp" { // The Core client can set no property whose name has a hyphen.
					first.Annotations, first.Footer = amqp.Annotations{"x-step": "a"}, amqp.Annotations{"x-sum": "b"}
				}
				sendBare(t, tg, queue, first)
				failing := javaJob{from: connection + ", destination: " + queue, dead: dead, output: "reject: no"}
				failing.run(t)

				move := func(to ...string) {
					config := harness.WriteFile(t, "config.yaml", failing.String())
					requireExit(t, jmsCommand(t, append([]string{"move", "--config", config, "--queue", dead}, to...)...), 0)
				}
				switch aside := harness.Name(t); replay {
				case "move":
					move("--to-origin")
				case "move aside, then sample":
					move("--to", aside)
					dead = aside
					fallthrough
				default:
					config := strings.Replace(string(sample), `urls: [ "${JMS_URL:amqp://localhost:5672}" ]`, connection+"\n    redelivery: { block: true }", 1)
					require.NotContains(t, config, "JMS_URL")
					require.Zero(t, harness.Run(t, config, "DEAD_ORDERS="+dead).Wait())
				}

				session, hangUp := anonymousSession(t, tg)
				defer hangUp()
				receiver, err := session.NewReceiver(patient(t), queue, nil)
				require.NoError(t, err)
				got, err := receiver.Receive(patient(t), nil)
				require.NoError(t, err)
				want, have := *first.Properties, got.Properties
				want.MessageID, want.CreationTime, want.To = have.MessageID, have.CreationTime, have.To
				assert.Equal(t, &want, have)
				assert.Equal(t, []any{first.Data, first.Footer, true, uint8(7)}, []any{got.Data, got.Footer, got.Header.Durable, got.Header.Priority})
				assert.Subset(t, got.Annotations, first.Annotations)
				assert.Subset(t, got.ApplicationProperties, first.ApplicationProperties)
				assert.Contains(t, got.ApplicationProperties, "replayed_message_id")
			})
		}
	}
}
