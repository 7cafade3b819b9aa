package s3

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
)

const nested = `format: parquet, id_column: id, schema: [
  { name: lines, type: LIST, element: { type: STRUCT, fields: [
    { name: sku, type: UTF8 },
    { name: sizes, type: LIST, element: { type: LIST, element: { type: INT32 } } },
    { name: gift, type: STRUCT, optional: true, fields: [ { name: to, type: UTF8, optional: true }, { name: by, type: UTF8 } ] } ] } },
  { name: number, type: INT64 } ]`

// order has the shape of that schema, so that parquet-go's own reader can fill it.
type order struct {
	Lines  []line `parquet:"lines,list" json:"lines"`
	Number int64  `parquet:"number" json:"number"`
}

type line struct {
	SKU   string    `parquet:"sku" json:"sku"`
	Sizes [][]int32 `parquet:"sizes,list" parquet-element:",list" json:"sizes"`
	Gift  *gift     `parquet:"gift" json:"gift"`
}

type gift struct {
	To *string `parquet:"to" json:"to,omitempty"`
	By string  `parquet:"by" json:"by"`
}

func some[T any](random *rand.Rand, one func() T) []T {
	list := make([]T, random.IntN(4))
	for i := range list {
		list[i] = one()
	}
	return list
}

func TestNestedValuesReadBackAsTheyWere(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprint(random.Int()) }
	randomLine := func() line {
		return line{
			SKU:   word(),
			Sizes: some(random, func() []int32 { return some(random, random.Int32) }),
			Gift:  []*gift{nil, {By: word()}, {By: word(), To: new(word())}}[random.IntN(3)],
		}
	}
	payloads := make([]any, 3*rowsPerWrite)
	for i := range payloads {
		payload, err := json.Marshal(order{Lines: some(random, randomLine), Number: int64(i)})
		require.NoError(t, err)
		payloads[i] = string(payload)
	}
	file, err := encode(t, nested, payloads...)
	require.NoError(t, err)
	requireOldEncodings(t, file)

	orders, err := parquet.Read[order](bytes.NewReader(file), int64(len(file)))
	require.NoError(t, err)
	require.Len(t, orders, len(payloads))
	for i, read := range orders {
		payload, err := json.Marshal(read)
		require.NoError(t, err)
		require.Equal(t, payloads[i], string(payload))
	}
}

func TestANullListAnEmptyOneAndANullElementDiffer(t *testing.T) {
	file, err := encode(t, "format: parquet, schema: [ { name: v, type: LIST, optional: true, element: { type: INT32, optional: true } } ]",
		`{}`, `{"v":[]}`, `{"v":[null,7]}`)
	require.NoError(t, err)
	schema, rows := rowsOf(t, file)
	assert.Equal(t, [][]string{{"v", "list", "element"}}, schema.Columns())
	var got []string
	for _, row := range rows {
		for _, cell := range row {
			got = append(got, fmt.Sprintf("%v r%d d%d", cell, cell.RepetitionLevel(), cell.DefinitionLevel()))
		}
	}
	assert.Equal(t, []string{"<null> r0 d0", "<null> r0 d1", "<null> r0 d2", "7 r1 d3"}, got)
}

func TestANestedValueThatDoesNotFitIsNamedByItsPath(t *testing.T) {
	const good = `{"sku":"a","sizes":[]}`
	for lines, want := range map[string]string{
		`null`:                                   `"lines" is null or missing`,
		good:                                     `"lines" is not an array`,
		`["private"]`:                            `"lines.0" is not an object`,
		`[` + good + `,null]`:                    `"lines.1" is null or missing`,
		`[{"sku":"a","sizes":[[],["private"]]}]`: `"lines.0.sizes.1.0" is not a number`,
		`[{"sku":"a","sizes":[],"gift":{}}]`:     `"lines.0.gift.by" is null or missing`,
		`[{"sku":"a","sizes":[],"x":"private"}]`: `"lines.0.x" is not in the schema`,
		`[{"sku":"a","sizes":[],"` + strings.Repeat("x", 64) + `private":1}]`: `x" is not in the schema`,
	} {
		_, err := encode(t, nested, `{"number":1,"lines":`+lines+`}`)
		require.ErrorContains(t, err, want)
		requireKind(t, failure.Invalid, err)
		assert.NotContains(t, err.Error(), "private")
	}
}
