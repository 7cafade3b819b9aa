package selector

import (
	"math"
	"math/rand/v2"
	"strings"
)

type message map[string]any

func (m message) lookup(name string) any { return m[name] }

// generator makes valid selectors and messages from few enough values that
// they often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) message() message {
	m := message{
		"JMSPriority":     int32(g.IntN(10)),
		"JMSTimestamp":    pick[int64](g, 7, 1700000000000),
		"JMSDeliveryMode": pick(g, "PERSISTENT", "NON_PERSISTENT"),
	}
	if g.IntN(2) == 0 {
		m["JMSType"] = g.text()
	}
	for _, name := range []string{"a", "b", "$c", "_d1"} {
		switch g.IntN(8) {
		case 0:
		case 1:
			m[name] = g.IntN(2) == 0
		case 2, 3:
			m[name] = g.text()
		case 4, 5:
			m[name] = pick[any](g, int8(2), int8(-7), int16(7), int16(1), int32(0), int32(2), int32(7),
				int32(math.MaxInt32), int32(16777217), int64(1), int64(7), int64(math.MinInt64), int64(1<<53+1))
		default:
			m[name] = pick[any](g, float32(0.1), float32(2), float32(3.5), float32(16777216),
				0.1, 0.0, 2.0, 3.5, -7.0, 7e3, math.Copysign(0, -1), math.NaN())
		}
	}
	return m
}

func (g generator) text() string {
	return pick(g, "", "a", "A", "ab", "a_b", "a%", "a.b", "a\nb", "it's", "2", "true", "é😀", `a\`, "a€", "a!",
		"PERSISTENT", "NON_PERSISTENT", "DURABLE", "JMSPriority")
}

func (g generator) property() string { return pick(g, "a", "a", "b", "b", "$c", "_d1", "A") }

func (g generator) stringName() string {
	return pick(g, g.property(), g.property(), g.property(), "JMSType", "JMSDeliveryMode")
}

func (g generator) number(depth int) string {
	switch choice := g.IntN(8); {
	case depth > 0 && choice < 2:
		return g.number(depth-1) + pick(g, " + ", " - ", "*", " / ", "-") + g.number(depth-1)
	case depth > 0 && choice == 2:
		return pick(g, "", "-", "+") + "(" + g.number(depth-1) + ")"
	case choice < 6:
		return pick(g, "", "", "", "", "", "-") + pick(g, g.property(), g.property(), g.property(), "JMSPriority", "JMSTimestamp")
	}
	return g.numberLiteral()
}

func (g generator) numberLiteral() string {
	if g.IntN(3) > 0 {
		return pick(g, "0", "1", "2", "3", "7", "-7", "+2", "0.1", "3.5", "2.0")
	}
	return pick(g, "7.", "7E3", ".1", "-57.9e2", "0x7", "0X7L", "07", "0L", "2L", "0b10", "7_000", "0.1f", "2D", "0x1p1",
		"16777217", "2147483647", "-2147483648", "2147483648L", "9007199254740993", "-9223372036854775808", "0xFFFFFFFFFFFFFFF9L")
}

func (g generator) keyword(word string) string {
	return pick(g, " ", " ", "\n", "\t ") + pick(g, word, word, strings.ToLower(word)) + " "
}

func (g generator) condition(depth int) string {
	if depth == 0 {
		return g.predicate()
	}
	switch g.IntN(12) {
	case 0, 1, 2:
		return g.condition(depth-1) + g.keyword(pick(g, "AND", "OR")) + g.condition(depth-1)
	case 3:
		return "NOT " + g.condition(depth-1)
	case 4, 5:
		return pick(g, "NOT ", "NOT ", "") + "(" + g.condition(depth-1) + ")"
	case 6:
		return "(" + g.condition(depth-1) + ")" + pick(g, " = ", " <> ") + pick(g, "TRUE", "1", g.property(), "("+g.predicate()+")")
	}
	return g.predicate()
}

func (g generator) predicate() string {
	not, equality := pick(g, "", " NOT"), pick(g, " = ", " <> ")
	operator := pick(g, " = ", "<>", " < ", " <= ", ">", " >= ")
	switch g.IntN(12) {
	case 0, 1:
		return g.number(2) + operator + g.number(1)
	case 2:
		return g.number(0) + operator + g.numberLiteral()
	case 3:
		return g.number(1) + not + g.keyword("BETWEEN") + g.number(0) + " AND " + g.number(0)
	case 4:
		return g.stringName() + equality + quote(g.text())
	case 5:
		return pick(g, quote(g.text()), "TRUE", g.property()) + equality + pick(g, g.property(), g.property(), "false", "'a'")
	case 6:
		return g.stringName() + not + g.keyword("IN") + "(" + strings.Repeat(quote(g.text())+", ", g.IntN(6)) + quote(g.text()) + ")"
	case 7, 8:
		escape := pick(g, "", "", "!", `\`, "€", "%", "😀")
		text := pick(g, "", "a", "a", "NON", "é")
		for range g.IntN(4) {
			text += pick(g, "%", "%", "_", "b", ".", "'", "[", "!", escape, escape+"_", escape+"%", escape+escape)
		}
		if escape != "" {
			escape = " ESCAPE " + quote(escape)
		}
		return g.stringName() + not + g.keyword("LIKE") + quote(text) + escape
	case 9:
		return g.stringName() + " IS" + not + " NULL"
	case 10:
		return g.property() + operator + g.property()
	}
	return pick(g, g.property(), g.property(), "TRUE", "FALSE")
}
