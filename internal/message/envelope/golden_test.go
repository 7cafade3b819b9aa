package envelope

import (
	"bytes"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/benthos-jms/benthos-jms/internal/message" //nolint:revive // the table is all literals of this package
	"github.com/benthos-jms/benthos-jms/internal/message/messagetest"
)

func plain(b Body) *Message { return &Message{Persistent: true, Priority: DefaultPriority, Body: b} }

func pair(key, value Value) Entry { return Entry{Key: key, Value: value} }

// version1 is what the lines of testdata/version1.jsonl mean. Users have such lines stored:
// add to both, and never change either.
var version1 = []*Message{
	{
		ID: ID{Value: "ID:a:1"}, CorrelationID: ID{Value: UUID{0: 0xAB, 15: 0xCD}}, UserID: []byte("ann"),
		To: Destination{Name: "orders"}, ReplyTo: Destination{Kind: TempTopic, Name: "r"}, Type: "created",
		ContentType: "text/plain", ContentEncoding: "identity", Timestamp: 1000, DeliveryTime: 2000, Expiration: 3000,
		GroupID: "g", HasGroupSeq: true, ReplyToGroup: "rg", Persistent: true, Priority: 7, FirstAcquirer: true, Redeliveries: 2,
		Annotations: Map{pair(Symbol("x-a"), "b"), pair(uint64(9), true)},
		Properties:  Map{pair("n", int32(5)), pair("l", int64(6)), pair("none", nil)},
		Footers:     Map{pair(Symbol("x-sum"), []byte{1})},
		Body:        Text([]byte("é\n\"")),
	},
	{Body: Body{Type: StreamBody, Section: SequenceSection, Value: List{
		int8(-1), int16(2), int32(3), int64(4), uint8(5), uint16(6), uint32(7), uint64(math.MaxUint64),
		float32(0.1), math.Copysign(0, -1), math.Float32frombits(0x7fc00000), math.Float64frombits(0x7ff8000000000001), math.Inf(-1),
		Char('c'), Char(0xD800), Symbol("s"), Timestamp(8), Opaque{0x40}, "\xff", Symbol("\xff"), "plain",
	}}},
	{
		ID: ID{Value: uint64(7)}, CorrelationID: ID{Value: []byte{1}}, To: Destination{Name: "a://b"}, Persistent: true, Priority: 4,
		Body: Body{Type: MapBody, Section: ValueSection, Value: Map{pair("z", int64(1)), pair("z", List{int16(2)}), pair(List{}, Map{})}},
	},
	plain(Body{}),
	plain(Body{Type: TextBody, Section: ValueSection}),
	plain(Body{Type: TextBody, Section: DataSection, Data: []byte{0xC8, 0x89}}),
	plain(Body{Type: BytesBody, Section: DataSection, Data: []byte{1, 2, 3}, Splits: []int{1, 0, 2}}),
	plain(Body{Type: BytesBody, Section: ValueSection, Value: []byte{1}}),
	plain(Body{Type: ObjectBody, Section: DataSection, Data: []byte{0xAC, 0xED}}),
	plain(Body{Type: ObjectBody, Section: SequenceSection, Value: List{"a", int32(1)}, Splits: []int{1, 1}}),
}

func goldenLines(t testing.TB) [][]byte {
	file, err := os.ReadFile("testdata/version1.jsonl")
	require.NoError(t, err)
	return bytes.Fields(file)
}

func TestVersion1IsPinned(t *testing.T) {
	lines := goldenLines(t)
	require.Len(t, lines, len(version1))
	for i, want := range version1 {
		got, err := Unmarshal(lines[i])
		require.NoError(t, err, "line %d", i+1)
		assert.Equal(t, messagetest.Dump(want), messagetest.Dump(got), "line %d", i+1)

		written, err := Marshal(want)
		require.NoError(t, err)
		assert.Equal(t, string(lines[i]), string(written))
	}
}
