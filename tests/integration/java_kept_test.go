package integration

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestJavaObjectThatWouldBeLostIsDeadLettered(t *testing.T) {
	onProviders(t, func(t *testing.T, p harness.Provider) {
		for name, job := range map[string]func(out string) javaJob{
			"another output": func(string) javaJob { return javaJob{output: toStdout} },
			"a changed payload": func(out string) javaJob {
				return javaJob{processors: `mapping: 'root = "seen"'`, output: joinedOutput(out)}
			},
		} {
			java, in, out, dead := p.Java(t), harness.Name(t), harness.Name(t), harness.Name(t)
			ids := java.Send(in, harness.Text("seen"), harness.Message{Body: harness.ObjectBody, Text: "object"}, harness.Text("seen"))
			j := job(out)
			j.from, j.dead = through(t, p, in), dead
			process := j.run(t)

			letter := java.ReceiveOne(dead)
			assert.Equal(t, "object", letter.Text, name)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, ids[1], name)
			assert.Contains(t, letter.Properties["dead_letter_reason"].Text, "transactions: join", name)
			if j.processors == "" {
				assert.Equal(t, 2, strings.Count("\n"+process.Stdout(), "\nseen"))
				assert.NotContains(t, "\n"+process.Stdout(), "\n\n", "an empty payload was written for the object")
			} else {
				p.WaitDepth(t, out, 2)
			}
			p.WaitDepth(t, in, 0)
		}
	}, harness.Classic5Provider)
}
