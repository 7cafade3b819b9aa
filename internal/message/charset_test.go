package message

import (
	"hash/crc32"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextHonoursItsCharset(t *testing.T) {
	for _, c := range []struct{ contentType, data, want string }{
		{"", "é\uFFFD", "é\uFFFD"},
		{"text/plain; charset=ISO-8859-1", "\xe9\x80", "é\u0080"},
		{`text/plain;;CHARSET="Cp1252"`, "\x80", "€"},
		{"text/plain; charset=IBM500", "\xc8\x89\x4a\x4f\x5a\x5f\xb0\xba\xbb", "Hi[!]^¢¬|"},
		{"text/plain; charset=IBM037", "\xc8\x89\x4a\x4f\x5a\x5f\xb0\xba\xbb", "Hi¢|!¬^[]"},
		{"text/plain; charset=IBM01148", "\x9f\x4a", "€["},
		{"text/plain; charset=UTF-16", "\x00A\xd8\x3d\xde\x00", "A😀"},
		{"text/plain; charset=UTF-16", "\xff\xfeA\x00\xfd\xff", "A\uFFFD"},
		{"text/plain; charset=UTF-16LE", "A\x00", "A"},
		{"text/plain; charset=UTF-32", "\x00\x00\x00A", "A"},
		{"text/plain; charset=Shift_JIS", "\x93\xfa", "日"},
	} {
		m := Message{ContentType: c.contentType, Body: Body{Type: TextBody, Section: DataSection, Data: []byte(c.data)}}
		text, err := m.Text()
		require.NoError(t, err, c.contentType)
		assert.Equal(t, c.want, string(text), c.contentType)
	}
}

func TestTextIsNeverGuessed(t *testing.T) {
	for _, c := range []struct{ charset, data string }{
		{"utf-8", "\xe9"}, {"us-ascii", "\xe9"}, {"ascii", "\xe9"}, {"windows-1252", "\x81"}, {"Shift_JIS", "\x93"},
		{"utf-16", "\x00A\x00"}, {"utf-16be", "\xd8\x3d\x00A"}, {"klingon", "a"}, {"IBM930", "a"}, {"1208", "\xe9"},
	} {
		_, err := DecodeText([]byte(c.data), "text/plain; charset="+c.charset)
		assert.Error(t, err, c.charset)
	}
}

func TestACharsetGoesByItsCCSIDAndItsNames(t *testing.T) {
	for _, c := range []struct{ names, data, want string }{
		{"37 037 IBM037 IBM-037 Cp037 ccsid37", "\xc1\xba\x9f", "A[¤"},
		{"1140 IBM01140 CCSID01140 Cp1140", "\xc1\xba\x9f", "A[€"},
		{"1047 IBM1047 IBM-1047", "\xc1\xad\xbd", "A[]"},
		{"273 IBM273", "\x4a\xa1\x9f", "Äß¤"},
		{"1142 IBM01142", "\x5a\x7c", "€Ø"},
		{"819 IBM819 latin1", "\xe9\x80", "é\u0080"},
		{"1208 UTF-8 utf8", "é\uFFFD", "é\uFFFD"},
		{"1200 13488 17584", "\x00A", "A"},
		{"1202", "A\x00", "A"},
		{"1252 5348 Cp1252", "\x80", "€"},
		{"850 IBM850", "\x82", "é"},
		{"923", "\xa4", "€"},
		{"943", "\x93\xfa", "日"},
	} {
		for name := range strings.FieldsSeq(c.names) {
			text, ok := DecodeCharset([]byte(c.data), name)
			assert.True(t, ok, name)
			assert.Equal(t, c.want, string(text), name)
		}
	}
	for id := range ccsidNames {
		assert.True(t, KnownCharset(strconv.Itoa(id)), id)
	}
}

// Each figure is the CRC-32 of what Java 17 makes of the bytes from 0x40 up, in UTF-8. Those below are controls.
func TestEBCDICReadsAsInJava(t *testing.T) {
	var printable []byte
	for b := 0x40; b <= 0xFF; b++ {
		printable = append(printable, byte(b))
	}
	for id, want := range map[int]uint32{
		37: 0x72a9a553, 273: 0x9523fe15, 277: 0xa09032ac, 278: 0x52300b81, 280: 0xa5c59c52, 284: 0x7d3a44c9,
		285: 0xad97311b, 297: 0xb43f5311, 500: 0xae95e06f, 871: 0x1c339260, 1047: 0xbdc21c54, 1140: 0xb4c2af07,
		1141: 0x5a4798d7, 1142: 0xaa24b460, 1143: 0xc5d78f42, 1144: 0x36a08884, 1145: 0x5a6b53c9, 1146: 0x3de1b388,
		1147: 0x39edd117, 1148: 0x4e83bc03, 1149: 0x9d35ceb4,
	} {
		text, _ := DecodeCharset(printable, strconv.Itoa(id))
		assert.Equal(t, want, crc32.ChecksumIEEE(text), "CCSID %d gave %s", id, text)
	}
}

func TestStringSectionIsAlwaysUTF8(t *testing.T) {
	m := Message{ContentType: "text/plain; charset=IBM500", Body: Text([]byte("é"))}
	text, err := m.Text()
	require.NoError(t, err)
	assert.Equal(t, "é", string(text))
}
