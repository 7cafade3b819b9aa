package selector

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var artemisNames = map[string]Rename{
	"JMSPriority":     {Name: "AMQPriority"},
	"JMSTimestamp":    {Name: "AMQTimestamp"},
	"JMSDeliveryMode": {Name: "AMQDurable", Values: map[string]string{"PERSISTENT": "DURABLE", "NON_PERSISTENT": "NON_DURABLE"}},
}

// deviation is a set of the faults in the engines that no rewrite avoids.
type deviation uint8

const (
	realDivision deviation = 1 << iota // 7 / 2 is 3.5, and 7 / 0 is infinite
	wideFloats                         // a float that is computed or promoted is a double
	totalOrder                         // NaN is the largest number and equals itself; -0.0 < 0.0
)

var deviationNames = map[deviation]string{realDivision: "integer division", wideFloats: "float as double", totalOrder: "NaN and -0.0"}

// eval is the specified evaluation with exactly these faults added.
func (d deviation) eval(n *node, m message) value {
	if len(n.args) == 0 {
		return n.eval(m.lookup)
	}
	evaluated := *n
	evaluated.args = nil
	propertyWithLiteral := n.form == formCompare && len(n.args[0].args)+len(n.args[1].args) == 0 && n.args[0].form != n.args[1].form
	for _, arg := range n.args {
		v := d.eval(arg, m)
		keepsFloat := propertyWithLiteral && arg.form == formIdentifier
		if d&wideFloats != 0 && v.kind == kindFloat && !keepsFloat {
			v.kind = kindDouble
		}
		if d&realDivision != 0 && n.form == formArithmetic && n.token.text == "/" && v.isNumber() && v.kind < kindFloat {
			v = value{kind: kindDouble, f: float64(v.i)}
		}
		evaluated.args = append(evaluated.args, &node{value: v})
	}
	if d&totalOrder != 0 && n.form == formCompare {
		a, b := evaluated.args[0].value, evaluated.args[1].value
		if k := max(a.kind, b.kind); a.isNumber() && b.isNumber() && k >= kindFloat {
			return boolean(holds(n.token.text, javaDoubleCompare(a.floating(k), b.floating(k)), 0))
		}
	}
	return evaluated.eval(nil)
}

func javaDoubleCompare(a, b float64) int64 {
	if math.IsNaN(a) || math.IsNaN(b) {
		return int64(cmp.Compare(b, a)) // Go puts NaN first, Java last
	}
	return int64(cmp.Or(cmp.Compare(a, b), cmp.Compare(math.Copysign(1, a), math.Copysign(1, b))))
}

// explain names the fault behind a wrong answer. Together the faults must
// predict every answer, so a new kind of disagreement cannot hide among them.
func explain(s *Selector, m message, answer bool) string {
	for _, d := range []deviation{realDivision, wideFloats, totalOrder} {
		if d.eval(s.root, m).isTrue() == answer {
			return deviationNames[d]
		}
	}
	return "several of these"
}

func TestAgainstBrokerEngines(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 81))}
	messages := make([]message, 60)
	for i := range messages {
		messages[i] = g.message()
	}
	selectors := make([]*Selector, 4000)
	for i := range selectors {
		selectors[i] = mustParse(t, g.condition(3))
	}

	engines := []string{"artemis", "classic"}
	names := map[string]map[string]Rename{"artemis": artemisNames}
	var questions []question
	for _, engine := range engines {
		for _, s := range selectors {
			for _, repair := range []bool{true, false} {
				text, err := s.Render(Dialect{Identifiers: names[engine], RepairActiveMQ: repair})
				require.NoError(t, err, s)
				questions = append(questions, question{engine, text})
			}
		}
	}
	answers := askOracle(t, messages, questions)

	for e, engine := range engines {
		counts := map[string]int{}
		for i, s := range selectors {
			at := 2 * (e*len(selectors) + i)
			rendered, repaired, asWritten := questions[at].Selector, answers[at], answers[at+1]
			require.Len(t, repaired, len(messages), "%s refused %s\nrendered from %s", engine, rendered, s)
			if asWritten == "refused" {
				counts["as written: selectors refused"]++
			}
			for j, m := range messages {
				want, got := s.Matches(m.lookup), repaired[j] == '1'
				if predicted := (realDivision | wideFloats | totalOrder).eval(s.root, m).isTrue(); got != predicted {
					t.Fatalf("%s says %v, unexplained\nselector %s\nrendered %s\nmessage %v", engine, got, s, rendered, m.typed())
				}
				if got != want {
					counts[explain(s, m, got)]++
				}
				if want {
					counts["matches"]++
				}
				if asWritten != "refused" && (asWritten[j] == '1') != want {
					counts["as written: wrong answers"]++
				}
			}
		}
		t.Logf("%s, %d answers: %v", engine, len(selectors)*len(messages), counts)
		for _, name := range deviationNames {
			assert.Positive(t, counts[name], "%s no longer shows the documented deviation %q", engine, name)
		}
	}
}

func TestArtemisReadsQuotedIdentifiers(t *testing.T) {
	text, err := mustParse(t, "größe > 1 AND xpath").Render(Dialect{RepairActiveMQ: true, QuotedIdentifiers: true})
	require.NoError(t, err)
	messages := []message{{"größe": int32(2), "xpath": true}, {"größe": int32(1), "xpath": true}}
	assert.Equal(t, []string{"10", "refused"}, askOracle(t, messages, []question{{"artemis", text}, {"classic", "größe > 1"}}))
}

type question struct {
	Engine   string `json:"engine"`
	Selector string `json:"selector"`
}

func (m message) typed() map[string][2]string {
	fields := map[string][2]string{}
	for name, v := range m {
		fields[name] = [2]string{fmt.Sprintf("%T", v), fmt.Sprint(v)}
	}
	return fields
}

func askOracle(t *testing.T, messages []message, questions []question) []string {
	t.Helper()
	if _, err := exec.LookPath("java"); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs Java for the brokers' selector engines")
		t.Skip("SKIPPED: no java on PATH, so selectors were NOT checked against Artemis and Classic")
	}
	var in, stderr bytes.Buffer
	lines := json.NewEncoder(&in)
	for _, m := range messages {
		require.NoError(t, lines.Encode(map[string]any{"message": m.typed()}))
	}
	for _, q := range questions {
		require.NoError(t, lines.Encode(q))
	}
	oracle := exec.CommandContext(t.Context(), "../../tests/brokers/java", "brokers.SelectorOracle")
	oracle.Stdin, oracle.Stderr = &in, &stderr
	out, err := oracle.Output()
	require.NoError(t, err, stderr.String())
	answers := strings.Fields(string(out))
	require.Equal(t, len(questions), len(answers))
	return answers
}
