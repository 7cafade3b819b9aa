package message

import (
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

func TestStringSectionIsAlwaysUTF8(t *testing.T) {
	m := Message{ContentType: "text/plain; charset=IBM500", Body: Text([]byte("é"))}
	text, err := m.Text()
	require.NoError(t, err)
	assert.Equal(t, "é", string(text))
}
