package amqpcodec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// opaque marks an encoding that is carried as it is.
type opaque struct{}

// encodings has every format code of part 1, section 1.6.
var encodings = map[string]message.Value{
	"\x40": nil, "\x41": true, "\x42": false, "\x56\x01": true, "\x56\x00": false,

	"\x50\xff": uint8(255), "\x60\x01\x02": uint16(258),
	"\x43": uint32(0), "\x52\xff": uint32(255), "\x70\xff\x00\x00\x00": uint32(0xff << 24),
	"\x44": uint64(0), "\x53\xff": uint64(255), "\x80\xff\x00\x00\x00\x00\x00\x00\x00": uint64(0xff << 56),
	"\x51\xff": int8(-1), "\x61\xff\xfe": int16(-2), "\x54\xfd": int32(-3), "\x71\xff\xff\xff\xfc": int32(-4),
	"\x55\xfb": int64(-5), "\x81\xff\xff\xff\xff\xff\xff\xff\xfa": int64(-6),
	"\x72\x3f\xc0\x00\x00": float32(1.5), "\x82\x3f\xf8\x00\x00\x00\x00\x00\x00": 1.5,

	"\x73\x00\x01\xf6\x00":                 message.Char('😀'),
	"\x83\xff\xff\xff\xff\xff\xff\xff\xff": message.Timestamp(-1),
	"\x98sixteen byte id.":                 message.UUID([]byte("sixteen byte id.")),

	"\xa0\x01x": []byte("x"), "\xb0\x00\x00\x00\x01x": []byte("x"),
	"\xa1\x01x": "x", "\xb1\x00\x00\x00\x01x": "x",
	"\xa3\x01x": message.Symbol("x"), "\xb3\x00\x00\x00\x01x": message.Symbol("x"),

	"\x45": message.List{}, "\xc0\x02\x01\x41": message.List{true},
	"\xd0\x00\x00\x00\x05\x00\x00\x00\x01\x41":     message.List{true},
	"\xc1\x03\x02\x41\x42":                         message.Map{{Key: true, Value: false}},
	"\xd1\x00\x00\x00\x06\x00\x00\x00\x02\x41\x42": message.Map{{Key: true, Value: false}},

	"\x74four": opaque{}, "\x84eight...": opaque{}, "\x94a decimal of 128": opaque{},
	"\xe0\x04\x02\x51\x01\x02": opaque{}, "\xf0\x00\x00\x00\x05\xff\xff\xff\xff\x40": opaque{},
	"\x00\xa3\x01d\x00\x53\x01\x41": opaque{},
}

func TestEveryEncoding(t *testing.T) {
	for encoding, want := range encodings {
		if _, ok := want.(opaque); ok {
			want = message.Opaque(encoding)
		}
		field, rest, err := Cut([]byte(encoding + "rest"))
		require.NoError(t, err, "%q", encoding)
		assert.Equal(t, "rest", string(rest))
		got, err := field.value(0)
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", encoding)

		var w Writer
		require.NoError(t, w.value(got))
		again, err := Field(w.Buf).value(0)
		require.NoError(t, err)
		assert.Equal(t, want, again, "%q", encoding)

		for end := range len(encoding) {
			_, _, err := Cut([]byte(encoding[:end]))
			require.ErrorIs(t, err, ErrMalformed, "%q", encoding[:end])
		}
	}
}

func TestEveryFormOfDescriptor(t *testing.T) {
	for _, descriptor := range []string{
		"\x53\x77", "\x80\x00\x00\x00\x00\x00\x00\x00\x77", "\xa3\x11amqp:amqp-value:*", "\xb3\x00\x00\x00\x11amqp:amqp-value:*",
	} {
		kind, value := Field("\x00" + descriptor + "\x41").Described()
		assert.Equal(t, AMQPValue, kind, "%q", descriptor)
		assert.True(t, value.Bool())
	}
}

func TestSymbols(t *testing.T) {
	assert.Equal(t, []string{"a", "bc"}, Encode(func(w *Writer) { w.Symbols("a", "bc") }).Symbols())
	assert.Equal(t, []string{"a"}, Field("\xe0\x07\x01\xb3\x00\x00\x00\x01a").Symbols())
	assert.Equal(t, []string{"a"}, Field("\xa3\x01a").Symbols())
	assert.Empty(t, Field("\x40").Symbols())
}

func TestJavaUTF8IsMendedAndOtherDamageKept(t *testing.T) {
	const high, low = "\xed\xa0\xbd", "\xed\xb8\x80"
	assert.Equal(t, "é😀\x00\ufffd", stringOf([]byte("é"+high+low+"\xc0\x80\ufffd")))
	for _, damaged := range []string{high, high + "abc", low + high, high + low + "\xff", "\xc0"} {
		assert.Equal(t, damaged, stringOf([]byte(damaged)))
	}
}
