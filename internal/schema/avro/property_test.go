package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
)

// sample is a random schema, with a writer of payloads that shares no code with the codec.
type sample struct {
	schema string
	// slot is what a union may have only one of. All numbers share one, since a number may move to another branch.
	slot  string
	write func([]byte) []byte
}

type sampler struct {
	*rand.Rand
	names int
}

func (s *sampler) long(limit int64) func([]byte) []byte {
	return func(b []byte) []byte { return binary.AppendVarint(b, (s.Int64N(limit)-s.Int64N(limit))>>s.IntN(63)) }
}

func (s *sampler) text(b []byte) []byte {
	words := []string{"", "a", "A", "5", "NaN", "true", "YQ==", "1970-01-02", "map", "string", "null", "é"}
	word := words[s.IntN(len(words))]
	return append(binary.AppendVarint(b, int64(len(word))), word...)
}

func (s *sampler) sample(depth int) sample {
	s.names++
	name := fmt.Sprint("N", s.names)
	kinds := 16
	if depth == 0 {
		kinds = 12
	}
	switch s.IntN(kinds) {
	case 0:
		return sample{`"null"`, "null", func(b []byte) []byte { return b }}
	case 1:
		return sample{`"boolean"`, "boolean", func(b []byte) []byte { return append(b, byte(s.IntN(2))) }}
	case 2:
		return sample{`"long"`, "number", s.long(math.MaxInt64)}
	case 3:
		return sample{`"double"`, "number", func(b []byte) []byte {
			f := math.Float64frombits(s.Uint64())
			if math.IsNaN(f) || s.IntN(4) == 0 {
				f = math.Inf(1)
			}
			return binary.LittleEndian.AppendUint64(b, math.Float64bits(f))
		}}
	case 4:
		return sample{`"float"`, "number", func(b []byte) []byte { return binary.LittleEndian.AppendUint32(b, s.Uint32()&^(1<<(23+s.IntN(8)))) }}
	case 5:
		return sample{`"string"`, "string", s.text}
	case 6:
		return sample{`"bytes"`, "bytes", s.text}
	case 7:
		return sample{`{"type":"enum","name":"` + name + `","symbols":["A","` + name + `"]}`, name, func(b []byte) []byte { return append(b, byte(2*s.IntN(2))) }}
	case 8:
		return sample{strings.Replace(fixedWide, "Wide", name, 1), "number", func(b []byte) []byte {
			n := s.Int64() - s.Int64()
			return binary.BigEndian.AppendUint64(append(b, byte(n>>63), byte(n>>63)), uint64(n))
		}}
	case 9:
		unit := []string{"timestamp-millis", "timestamp-micros", "timestamp-nanos", "local-timestamp-millis"}[s.IntN(4)]
		return sample{logical("long", unit), "number", s.long(math.MaxInt64)}
	case 10:
		return sample{day, "int", s.long(1e7)}
	case 11:
		return sample{strings.Replace(pair, "Pair", name, 1), name, func(b []byte) []byte { return append(b, 'a', byte(s.Int())) }}
	case 12:
		item := s.sample(depth - 1)
		return sample{arrayOf(item.schema), "array", func(b []byte) []byte { return append(item.write(item.write(append(b, 4))), 0) }}
	case 13:
		value := s.sample(depth - 1)
		return sample{mapOf(value.schema), "map", func(b []byte) []byte { return append(value.write(s.text(append(b, 2))), 0) }}
	case 14:
		only := s.sample(depth - 1)
		return sample{recordOf(name, []string{"a", "string", name}[s.IntN(3)], only.schema), name, only.write}
	}
	return s.union(depth)
}

func (s *sampler) union(depth int) sample {
	var branches []sample
	var schemas []string
	for taken := map[string]bool{"union": true}; len(branches) < 2 || len(branches) < 5 && s.IntN(3) > 0; {
		if b := s.sample(depth - 1); !taken[b.slot] {
			taken[b.slot], branches, schemas = true, append(branches, b), append(schemas, b.schema)
		}
	}
	return sample{unionOf(schemas...), "union", func(b []byte) []byte {
		i := s.IntN(len(branches))
		return branches[i].write(append(b, byte(2*i)))
	}}
}

func TestDecodingAndEncodingGivesTheSameBytes(t *testing.T) {
	s := sampler{Rand: rand.New(rand.NewPCG(1, 2))}
	for range 1000 {
		sample := s.union(3)
		codec, oracle := compile(t, sample.schema), avro.MustParse(sample.schema)
		for range 10 {
			payload := sample.write(nil)
			_, err := oracle.Decode(payload, new(any))
			require.NoError(t, err, sample.schema)
			value, err := codec.Decode(payload)
			require.NoError(t, err, sample.schema)
			written := decodeToJSON(t, codec, payload)
			for _, given := range []any{value, valueOf(t, written)} {
				again, err := codec.Encode(nil, given)
				require.NoError(t, err, "%s of %s", sample.schema, written)
				require.Equal(t, payload, again, "%s of %s", sample.schema, written)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	codec := compile(f, arrayOf(unionOf(`"null"`, `"string"`, `"float"`, logical("bytes", "big-decimal"), millis, day, colour, fixedID, span,
		fixedCoin, created, deleted, list, mapOf(`["null","double","string"]`), arrayOf(`"null"`))))
	f.Add([]byte{4, 2, 2, 'a', 20, 2, 0})
	f.Add([]byte{2, 6, 8, 4, 0, 0x96, 4, 0})
	f.Fuzz(func(t *testing.T, payload []byte) {
		if _, err := codec.Decode(payload); err == nil {
			_, _ = codec.Encode(nil, valueOf(t, decodeToJSON(t, codec, payload))) // A decimal may exceed its precision.
		}
	})
}

func BenchmarkOrder(b *testing.B) {
	codec := compile(b, recordOf("Order", "id", `"string"`, "customer", `["null","string"]`, "placed", millis,
		"items", arrayOf(recordOf("Item", "sku", `"string"`, "quantity", `"int"`, "price", money))))
	for _, items := range []int{2, 1000} {
		lines := strings.Repeat(`,{"sku":"pen-0042","quantity":"12","price":"19.90"}`, items)[1:]
		order := valueOf(b, doc(`{"id":"0000007","customer":"Roe","placed":"2026-03-05T10:00:00Z","items":[`+lines+`]}`))
		payload, err := codec.Encode(nil, order)
		require.NoError(b, err)
		b.Run(fmt.Sprint("encode/", items), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = codec.Encode(payload[:0], order)
			}
		})
		b.Run(fmt.Sprint("decode/", items), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = codec.Decode(payload)
			}
		})
	}
}
