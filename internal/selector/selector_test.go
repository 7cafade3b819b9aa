package selector

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func mustParse(t *testing.T, text string) *Selector {
	t.Helper()
	s, err := Parse(text)
	require.NoError(t, err, text)
	return s
}

var sample = message{
	"JMSType": "car", "color": "blue", "weight": int32(3000), "age": int8(17), "Country": "UK", "phone": "12993",
	"word": "lose", "underscored": "_foo", "NumberOfOrders": "2", "yes": true, "f": float32(0.1), "lines": "a\nb",
	"größe": "é😀", "big": uint64(math.MaxUint64), "n": json.Number("7"), "x": json.Number("7.5"), "raw": []byte("a"),
	"nan": math.NaN(), "quoted": "it's",
}

// The cases follow Jakarta Messaging 3.1: 3.8.1.1 (syntax) and 3.8.1.2 (null values).
var truthTable = map[string][]string{
	"true": {
		"JMSType = 'car' AND color = 'blue' AND weight > 2500", "age BETWEEN 15 AND 19", "age between 17 and 17",
		"Country IN ('UK', 'US', 'France')", "phone LIKE '12%3'", "word LIKE 'l_se'", `underscored LIKE '\_%' ESCAPE '\'`,
		"missing IS NULL", "country IS NULL", "raw IS NOT NULL", "quoted = 'it''s'", "yes", "yes = (1 < 2)",
		"missing = 1 OR TRUE", "TRUE OR FALSE AND FALSE", "NOT age = 1", "1 + 2 * 3 = 7", "8 - 2 - 1 = 5", "age--1 = 18",
		"1 = 1.0", "7 / 2 = 3", "-7 / 2 = -3", "n / 2 = 3", "x * 2 = 15", "7. / 2 = 3.5", "7E3 = 7000", "+62 = 62",
		"0x1F = 31", "017 = 15", "0b11 = 3", "1_000L = 1000", "f = 0.1f", "-9223372036854775808 < 0", "big > 1",
		"2147483647 + 1 < 0", "2147483647 + 1L > 0", "1.0 / 0 > 1E308", "nan <> nan",
		"lines LIKE 'a_b'", "größe LIKE '__'", "word LIKE '%%'", "age NOT IN ('17')", "age NOT LIKE '1%'",
	},
	"false": {
		"NumberOfOrders > 1", "NumberOfOrders = 2", "NumberOfOrders <> 2", "color < word", "raw = raw", "color + 1 > 0",
		"age NOT BETWEEN 15 AND 19", "color BETWEEN 1 AND 2", "color NOT BETWEEN 1 AND 2", "Country NOT IN ('UK')",
		"phone LIKE '12%4'", "word LIKE 'l.se'", "word LIKE 'los'", "word LIKE '!%' ESCAPE '!'", "word LIKE 'lose!' ESCAPE '!'",
		"missing = 1 AND FALSE", "color", "f = 0.1", "nan > 1", "color = 'BLUE'",
	},
	"unknown": {
		"missing", "missing = 1", "missing <> 1", "1 = missing", "missing = missing", "missing + 1 > 0", "-missing < 0",
		"missing IN ('a')", "missing NOT IN ('a')", "missing LIKE '%'", "missing NOT LIKE 'a'", "missing BETWEEN 1 AND 2",
		"missing AND TRUE", "missing OR FALSE", "NOT missing", "age / 0 = 1",
	},
}

func TestTruthValues(t *testing.T) {
	for want, texts := range truthTable {
		for _, text := range texts {
			assert.Equal(t, want == "true", mustParse(t, text).Matches(sample.lookup), text)
			assert.Equal(t, want == "false", mustParse(t, "NOT ("+text+")").Matches(sample.lookup), "NOT (%s)", text)
		}
	}
	assert.True(t, mustParse(t, " \n").Matches(nil), "a blank selector is no selector")
}

func TestEveryNumericWidth(t *testing.T) {
	s := mustParse(t, "v = 7 AND v + 0.5 = 7.5")
	for _, v := range []any{7, int8(7), int16(7), int32(7), int64(7), uint(7), uint8(7), uint16(7), uint32(7), uint64(7), float32(7), 7.0} {
		assert.True(t, s.Matches(message{"v": v}.lookup), "%T", v)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a = 'secret":                     "column 5: this string has no closing quote",
		"é = 'secret' 'secret'":           "column 14: expected an operator",
		`a = "secret"`:                    "column 5: strings take single quotes",
		"a != 1":                          "column 3: write <>",
		"a = NULL":                        "column 5: write IS NULL",
		"a > 'secret'":                    "column 5: expected a number",
		"a AND 'secret'":                  "column 7: expected a condition",
		"a + 1":                           "column 3: expected a condition",
		"a IN (1)":                        "column 7: expected a string",
		"a IN ()":                         "column 7: expected a string",
		"'secret' LIKE 'a'":               "column 10: IN, LIKE and IS NULL need an identifier",
		"a LIKE 'a' ESCAPE 'secret'":      "column 19: ESCAPE takes exactly one",
		"a NOT = 1":                       "column 7: expected BETWEEN, IN or LIKE",
		"(a = 1":                          "column 7: expected )",
		"like = 1":                        "column 1: expected an identifier",
		"a = 9223372036854775808":         "column 5: this number is malformed or out of range",
		"a = 09":                          "column 5: this number",
		"a = 1e999":                       "column 5: this number",
		strings.Repeat("(", 5000):         "column 101: a selector may nest at most 100 deep",
		strings.Repeat("NOT ", 101) + "a": "column 401: a selector may nest",
		strings.Repeat("a+", 101) + "a=1": "column 202: a selector may nest",
		strings.Repeat(" ", MaxLength+1):  "at most 32768 bytes",
	} {
		_, err := Parse(text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
	mustParse(t, strings.Repeat("(", MaxDepth)+"a"+strings.Repeat(")", MaxDepth))
	mustParse(t, strings.Repeat("a = 1 OR ", 3000)+"b")
}

// A matcher that backtracks into every % would not finish.
func TestLikeIsNotExponential(t *testing.T) {
	s := mustParse(t, "v LIKE '"+strings.Repeat("%a", 200)+"b'")
	assert.False(t, s.Matches(message{"v": strings.Repeat("a", 20000)}.lookup))
}

func TestIdentifiers(t *testing.T) {
	assert.Equal(t, []string{"JMSType", "a", "b"}, mustParse(t, "b = 'c' or a in ('d') and JMSType = b").Identifiers())
}

// These texts are pinned: a changed selector can empty a durable subscription.
func TestRenderIsStable(t *testing.T) {
	renamed := Dialect{Identifiers: artemisNames}
	repaired := Dialect{Identifiers: artemisNames, RepairActiveMQ: true}
	for _, c := range []struct {
		dialect    Dialect
		text, want string
	}{
		{Dialect{}, " not a<>0x1L ", " not a<>0x1L "},
		{renamed, "JMSPriority>4 and a='JMSPriority'", "AMQPriority>4 and a='JMSPriority'"},
		{renamed, "'PERSISTENT'=JMSDeliveryMode or a='PERSISTENT'", "'DURABLE'=AMQDurable or a='PERSISTENT'"},
		{renamed, "JMSDeliveryMode in ('NON_PERSISTENT','DURABLE')", "AMQDurable in ('NON_DURABLE','DURABLE?')"},
		{renamed, "JMSDeliveryMode not like 'NON!_%' escape '!' or a", "AMQDurable not IN ('NON_DURABLE') or a"},
		{repaired, "a='x' and (b between 1 and 2.5 or c like 'y%')", "a='x' and (b between 1 and 2.5 or c like 'y%')"},
		{repaired, "NOT a = 1", "NOT (a = 1)"},
		{repaired, "NOT (a) = 1", "NOT (a = 1)"},
		{repaired, "a = 01777777777777777777771", "a = -7"},
		{repaired, "a <> 1", "(a < 1 OR a > 1)"},
		{repaired, "a <> 'x'", "(a <> 'x' AND a LIKE '%')"},
		{repaired, "a NOT IN ('x')", "(NOT (a IN ('x')) OR a NOT LIKE '%')"},
		{repaired, "1_000 < a", "a > 1000"},
		{repaired, "a = 7 / 2", "a = 3"},
		{repaired, "a LIKE '€€%' ESCAPE '€'", "a LIKE '€%' ESCAPE '!'"},
		{repaired, "NOT (-a > 1)", "(a IS NOT NULL AND TRUE AND NOT (((a < 0 OR a >= 0) AND (-1 * a) > 1)))"},
		{repaired, "a = b", "(((a < 0 OR a >= 0) AND (b < 0 OR b >= 0) AND 1 * a = 1 * b) OR (NOT (a < 0 OR a >= 0) AND a = b))"},
	} {
		got, err := mustParse(t, c.text).Render(c.dialect)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestRenderRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"JMSDeliveryMode = a": "column 19: this broker can compare JMSDeliveryMode only with string literals",
		"a = 'PERSISTENT'":    "column 5: this broker replaces the literal 'PERSISTENT'",
		"JMSXGroupID = 'g'":   "column 1: this broker's selectors cannot see JMSXGroupID",
		"größe = 1":           "column 1: this broker reads only ASCII identifiers",
		strings.Repeat("(", 60) + "a" + strings.Repeat(" = b)", 60): "too complex",
	} {
		_, err := mustParse(t, text).Render(Dialect{Identifiers: artemisNames, RepairActiveMQ: true, ReplacesValues: true, Unseen: []string{"JMSXGroupID"}})
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range truthTable {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			require.LessOrEqual(t, fault.Column, utf8.RuneCountInString(text)+1)
			return
		}
		same, err := s.Render(Dialect{})
		require.NoError(t, err)
		require.Equal(t, s.Matches(sample.lookup), mustParse(t, same).Matches(sample.lookup))

		// A repaired selector is still in the language, limits aside.
		if repaired, err := s.Render(Dialect{Identifiers: artemisNames, RepairActiveMQ: true}); err == nil {
			if _, err := Parse(repaired); err != nil {
				require.ErrorContains(t, err, "a selector may")
			}
		}
	})
}
