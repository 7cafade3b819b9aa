package selector

import (
	"encoding/json"
	"math"
)

// kind is a Java type. The numeric kinds are last, in order of promotion.
type kind uint8

const (
	kindNull kind = iota // also the truth value unknown
	kindOther
	kindBool
	kindString
	kindInt
	kindLong
	kindFloat
	kindDouble
)

type value struct {
	kind kind
	b    bool
	i    int64
	f    float64
	s    string
}

func boolean(b bool) value { return value{kind: kindBool, b: b} }

func (v value) isTrue() bool   { return v.b }
func (v value) isNumber() bool { return v.kind >= kindInt }

func valueOf(property any) value {
	switch v := property.(type) {
	case nil:
		return value{}
	case bool:
		return boolean(v)
	case string:
		return value{kind: kindString, s: v}
	case int8:
		return value{kind: kindInt, i: int64(v)}
	case int16:
		return value{kind: kindInt, i: int64(v)}
	case int32:
		return value{kind: kindInt, i: int64(v)}
	case uint8:
		return value{kind: kindInt, i: int64(v)}
	case uint16:
		return value{kind: kindInt, i: int64(v)}
	case int:
		return value{kind: kindLong, i: int64(v)}
	case int64:
		return value{kind: kindLong, i: v}
	case uint32:
		return unsigned(uint64(v))
	case uint:
		return unsigned(uint64(v))
	case uint64:
		return unsigned(v)
	case float32:
		return value{kind: kindFloat, f: float64(v)}
	case float64:
		return value{kind: kindDouble, f: v}
	case json.Number:
		if i, err := v.Int64(); err == nil {
			return value{kind: kindLong, i: i}
		}
		if f, err := v.Float64(); err == nil {
			return value{kind: kindDouble, f: f}
		}
	}
	return value{kind: kindOther}
}

func unsigned(u uint64) value {
	if u > math.MaxInt64 {
		return value{kind: kindDouble, f: float64(u)}
	}
	return value{kind: kindLong, i: int64(u)}
}

// floating promotes a number to kindFloat or kindDouble.
func (v value) floating(to kind) float64 {
	switch {
	case v.kind >= kindFloat:
		return v.f
	case to == kindFloat:
		return float64(float32(v.i))
	}
	return float64(v.i)
}

// calculate does Java's arithmetic, overflow included. Where Java would throw,
// an integer divided by zero is unknown and a non-number is unlike everything.
func calculate(operator string, a, b value) value {
	k := max(a.kind, b.kind)
	switch {
	case a.kind == kindNull || b.kind == kindNull:
		return value{}
	case !a.isNumber() || !b.isNumber():
		return value{kind: kindOther}
	case k == kindDouble:
		return value{kind: k, f: apply(operator, a.floating(k), b.floating(k))}
	case k == kindFloat:
		return value{kind: k, f: float64(apply(operator, float32(a.floating(k)), float32(b.floating(k))))}
	case operator == "/" && b.i == 0:
		return value{}
	case k == kindLong:
		return value{kind: k, i: apply(operator, a.i, b.i)}
	}
	return value{kind: k, i: int64(apply(operator, int32(a.i), int32(b.i)))}
}

func apply[T int32 | int64 | float32 | float64](operator string, a, b T) T {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	return a / b
}

// compare gives unknown if either side is null, and false if their types are unlike, even for <>.
func compare(operator string, a, b value) value {
	k := max(a.kind, b.kind)
	switch {
	case a.kind == kindNull || b.kind == kindNull:
		return value{}
	case a.isNumber() && b.isNumber() && k >= kindFloat:
		return boolean(holds(operator, a.floating(k), b.floating(k)))
	case a.isNumber() && b.isNumber():
		return boolean(holds(operator, a.i, b.i))
	case a.kind != b.kind || k == kindOther:
		return boolean(false)
	}
	return boolean(operator == "=" && a == b || operator == "<>" && a != b)
}

func holds[T int64 | float64](operator string, a, b T) bool {
	switch operator {
	case "=":
		return a == b
	case "<>":
		return a != b
	case "<":
		return a < b
	case "<=":
		return a <= b
	case ">":
		return a > b
	}
	return a >= b
}
