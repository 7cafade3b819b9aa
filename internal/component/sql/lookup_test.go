package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

// lookUp gives a message, which has the metadata n, after a look-up with some fields.
func lookUp(t *testing.T, file, fields, payload string) *service.Message {
	conf, err := lookupSpec().ParseYAML(fmt.Sprintf("{ driver: sqlite, dsn: %q, %s }", file, fields), nil)
	require.NoError(t, err)
	processor, err := newLookup(conf, service.MockResources())
	require.NoError(t, err)
	message := service.NewMessage([]byte(payload))
	message.MetaSetMut("n", int64(7))
	batches, err := processor.ProcessBatch(t.Context(), service.MessageBatch{message})
	require.NoError(t, err)
	require.NoError(t, processor.Close(t.Context()))
	return batches[0][0]
}

func emptyDatabase(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "test.db")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	return file
}

func TestALookupPutsItsRowsWhereTheResultMapSays(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	file := emptyDatabase(t)
	const order, xml = `{"id":"canary"}`, "<id>canary</id>"
	for _, c := range []struct{ resultMap, payload, want, failure string }{
		{"", order, `[{"n":7}]`, ""},
		{"root.rows = this", order, `{"id":"canary","rows":[{"n":7}]}`, ""},
		{"root.twice = this.0.n + @n", "", `{"twice":14}`, ""},
		{"meta found = this.0.n", xml, xml, ""},
		{"meta found = this.0.n", `"text"`, `"text"`, ""},
		{"meta found = this.0.n", `{"b": 1, "a": 2}`, `{"b": 1, "a": 2}`, ""},
		{"root = this.0", xml, `{"n":7}`, ""},
		{"root.rows = this", xml, xml, "not JSON, which would be lost"},
		{"root = deleted()", order, order, "cannot delete"},
		{"root.half = true\nroot.row = this.1.or(throw(\"no second row\"))", order, order, "result_map failed: no second row"},
		{"root.row = throw(root.id)", order, order, "result_map failed: there may be no row"},
	} {
		fields := "query: 'SELECT ? AS n', args_mapping: 'root = [ @n ]'"
		if c.resultMap != "" {
			fields += fmt.Sprintf(", result_map: %q", c.resultMap)
		}
		message := lookUp(t, file, fields, c.payload)
		payload, _ := message.AsBytes()
		n, _ := message.MetaGet("n")
		assert.Equal(t, [2]string{c.want, "7"}, [2]string{string(payload), n}, c.resultMap)
		if err := message.GetError(); c.failure == "" {
			assert.NoError(t, err, c.resultMap)
		} else if assert.ErrorContains(t, err, c.failure, c.resultMap) {
			assert.NotContains(t, err.Error(), "canary")
		}
	}
}

func TestALookupTellsAnOutageFromABadMessage(t *testing.T) {
	file, absent := emptyDatabase(t), filepath.Join(t.TempDir(), "absent.db")
	for _, c := range []struct {
		file, fields string
		want         failure.Kind
	}{
		{absent, "query: SELECT 1", failure.Unreached},
		{file, "query: SELECT n FROM absent", failure.Unreached},
		{file, "query: 'SELECT json(?)', args_mapping: 'root = [ content().string() ]'", failure.Ordinary},
		{file, "query: 'SELECT ?', args_mapping: 'root = [ this.id ]'", failure.Ordinary},
		{file, "query: 'VALUES (1), (2)', max_rows: 1", failure.Ordinary},
	} {
		var got failure.Error
		require.ErrorAs(t, lookUp(t, c.file, c.fields, "canary").GetError(), &got, c.fields)
		assert.Equal(t, c.want, got.Kind, c.fields)
		assert.NotContains(t, got.Error(), "canary")
	}
	assert.NoFileExists(t, absent)
}
