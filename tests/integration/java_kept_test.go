package integration

import (
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestJavaObjectThatWouldBeLostIsDeadLettered(t *testing.T) {
	t.Parallel()
	harness.EachProvider(t, func(t *testing.T, p harness.Provider) {
		for name, job := range map[string]func(out string) javaJob{
			"another output": func(string) javaJob { return javaJob{output: toStdout} },
			"a changed payload": func(out string) javaJob {
				return javaJob{processors: `mapping: 'root = "seen"'`, output: joinedOutput(out)}
			},
		} {
			java, in, out, dead := p.Java(t), harness.Name(t), harness.Name(t), harness.Name(t)
			java.Send(in, harness.Text("seen"))
			id := sendValueAsObject(t, p.Over(harness.AMQP), in, "object")
			java.Send(in, harness.Text("seen"))
			j := job(out)
			j.from, j.dead = through(t, p, in), dead
			process := j.run(t)

			letter := java.ReceiveOne(dead)
			assert.Equal(t, "object", letter.Text, name)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, id, name)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "transactions: join", name)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "amqp:// URL", name)
			if j.processors == "" {
				assert.Equal(t, 2, strings.Count("\n"+process.Stdout(), "\nseen"))
				assert.NotContains(t, "\n"+process.Stdout(), "\n\n", "an empty payload was written for the object")
			} else {
				p.WaitDepth(t, out, 2)
			}
			p.WaitDepth(t, in, 0)
		}
	}, harness.ArtemisQpid)
}

// sendValueAsObject sends an ObjectMessage in AMQP's own encoding, so that Qpid JMS has no serialized bytes to give.
func sendValueAsObject(t *testing.T, tg harness.Target, queue, value string) (id string) {
	session, hangUp := anonymousSession(t, tg)
	defer hangUp()
	sender, err := session.NewSender(patient(t), queue, &amqp.SenderOptions{TargetCapabilities: []string{"queue"}})
	require.NoError(t, err)
	id = "ID:" + harness.Name(t)
	require.NoError(t, sender.Send(patient(t), &amqp.Message{
		Value: value, Properties: &amqp.MessageProperties{MessageID: id}, Annotations: amqp.Annotations{"x-opt-jms-msg-type": int8(1)},
	}, nil))
	return id
}
