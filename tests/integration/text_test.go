package integration

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestAnOrderAsOtherProgramsWriteItGivesTheSameRowOrNamesTheCause(t *testing.T) {
	t.Parallel()
	tg, db := artemisOverAMQP(t), harness.NewDatabase(t, harness.SQLite)
	in, dead := tidyQueue(t, tg.Broker), tidyQueue(t, tg.Broker)
	db.Query("CREATE TABLE names (id integer, name text)")
	order := func(id int, name string) string { return fmt.Sprintf(`{"id":%d,"name":"%s"}`, id, name) }
	bytesOf := func(body string) harness.Message {
		return harness.Message{Body: harness.BytesBody, Bytes: []byte(body)}
	}
	causes := map[string]string{
		order(0, "M\xfcller"): "decode_charset", `[{"id":0}]`: "no object", `42`: "no object", `"{\"id\":0}"`: "no object",
	}
	var messages []harness.Message
	for body := range causes {
		messages = append(messages, bytesOf(body))
	}
	tg.Java(t).Send(in, append(messages,
		harness.Text(order(1, "Müller")), bytesOf("\ufeff"+order(2, "Müller")), harness.Text("\ufeff"+order(3, `M\u00fcller`)+"\r\n"))...)

	p := harness.Run(t, intoSQL{
		url: tg.URL(), queue: in, db: db, output: joinedSQL,
		input:  "mode: drain, redelivery: { max_attempts: 1, dead_letter: " + dead + " }",
		target: "table: names, columns: [ id, name ], args_mapping: 'root = [ this.id, this.name ]'",
	}.String())
	require.Zero(t, p.Wait())
	assert.Equal(t, 3, db.Count("names"))
	assert.Equal(t, []int{1, 2, 3}, db.Numbers("SELECT id FROM names WHERE name = 'Müller' ORDER BY id"))
	for range causes {
		letter := tg.Java(t).ReceiveOne(dead)
		require.Contains(t, causes, string(letter.Bytes))
		assert.Contains(t, fmt.Sprint(letter.Properties["dead_letter_reason"]), causes[string(letter.Bytes)])
	}
}

func TestAFileAsPeopleSaveItIsReadWholeOrTheRunFails(t *testing.T) {
	t.Parallel()
	const (
		rows   = "\ufeff\"id\",name\r\n7,Müller\r\n"
		latin1 = "id,name\n7,M\xfcller\n"
		row    = `{"id":"7","name":"Müller"}`
		orders = "\ufeff[ {\"id\": 9007199254740993},\r\n {\"id\": 2.50} ]\r\n"
	)
	scanned := func(scanner string) string { return "file: { paths: [ %q ], scanner: { " + scanner + ": {} } }" }
	for name, c := range map[string]struct{ input, content, printed, cause string }{
		"Excel's CSV":                   {input: "csv: { paths: [ %q ] }", content: rows, printed: row},
		"the same in a scanner":         {input: scanned("csv"), content: rows, printed: row},
		"the same, scanned by name":     {input: "file: { paths: [ %q ], scanner: { switch: [ { scanner: { csv: {} } } ] } }", content: rows, printed: row},
		"CSV in Latin-1":                {input: "csv: { paths: [ %q ] }", content: latin1, cause: "decode_charset"},
		"the same, converted":           {input: scanned("csv") + `, processors: [ mutation: 'root.name = this.name.decode_charset("ISO-8859-1")' ]`, content: latin1, printed: row},
		"an old Mac's CSV":              {input: "csv: { paths: [ %q ] }", content: "id\r7\r", cause: "carriage return"},
		"an old Mac's, in a scanner":    {input: scanned("csv"), content: "id\r7\r", cause: "carriage return"},
		"a stray quote":                 {input: "csv: { paths: [ %q ] }", content: rows + "8,5\" disk\r\n", printed: row, cause: "line 3"},
		"a stray quote that is allowed": {input: "csv: { paths: [ %q ], delimiter: ;, lazy_quotes: True }", content: "a;b\n\"1\";5\" disk\n\n2", printed: `{"a":"1","b":"5\" disk"}` + "\n" + `{"a":"2"}`},
		"another delimiter":             {input: "csv: { paths: [ %q ], delimiter: ; }", content: "a;b\n\"1\";\"" + strings.Repeat("x", 9000) + "\"", printed: `{"a":"1","b":"` + strings.Repeat("x", 9000) + `"}`},
		"a broken header":               {input: scanned("csv"), content: "i\"d\n7\n", cause: "bare"},
		"an empty CSV":                  {input: scanned("csv")},
		"an array":                      {input: scanned("json_array"), content: orders, printed: "{\"id\":9007199254740993}\n{\"id\":2.50}"},
		"an array that is cut":          {input: scanned("json_array"), content: "[ 1 ", printed: "1", cause: "unexpected EOF"},
		"documents":                     {input: scanned("json_documents"), content: orders + "1 oops 2", printed: `[{"id":9007199254740993},{"id":2.50}]` + "\n1", cause: "invalid character"},
		"a line that is too long":       {input: scanned("lines"), content: "1\n" + strings.Repeat("x", 1<<17), printed: "1", cause: "too long"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := harness.WriteFile(t, "file", c.content)
			p := harness.Run(t, fmt.Sprintf("input: { "+c.input+" }\noutput: { stdout: {} }", file))
			assert.Equal(t, c.cause != "", p.Wait() != 0)
			assert.Equal(t, c.printed, strings.TrimSpace(p.Stdout()))
			assert.Contains(t, p.Logs(), c.cause)
		})
	}
}

func TestBloblPrintsItsLastResultAndReportsAFailure(t *testing.T) {
	t.Parallel()
	// The result is larger than a pipe, so that printing it takes long enough to lose a race with the exit.
	blobl := exec.Command(harness.Binary(t), "blobl", `root = this.a.string().repeat(1000000)`)
	blobl.Stdin = strings.NewReader("no JSON\n{\"a\":1}\n")
	printed, err := blobl.Output()
	assert.Len(t, printed, 1000000+len("\n"))
	assert.EqualError(t, err, "exit status 1")
}
