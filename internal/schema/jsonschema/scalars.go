package jsonschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (k keywords) forAnyType() {
	if content, ok := k.written["type"]; ok {
		k.types(content)
	}
	if value, ok := k.written["const"]; ok {
		k.oneAmong([]any{value})
	}
	if values, ok := get[[]any](k, "enum"); ok {
		k.oneAmong(values)
	}
}

var typeNames = [...]string{"null", "boolean", "integer", "number", "string", "array", "object"}

func typeOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case json.Number:
		if isPlainInteger(value) || fractionOf(value).IsInt() {
			return "integer"
		}
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}

// wrongType makes its words only if they are asked for, since most such errors merely rule out an alternative.
type wrongType struct{ given, wanted string }

func (e wrongType) Error() string {
	return "is of the type " + e.given + ", and the schema wants " + e.wanted
}

func (k keywords) types(content any) {
	list, isList := content.([]any)
	if !isList {
		list = []any{content}
	}
	names := k.names("type", list)
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(typeNames[:], name) }) {
		k.invalid("type")
	}
	wanted, anyNumber := strings.Join(names, " or "), slices.Contains(names, "number")
	takesNumbers := anyNumber || slices.Contains(names, "integer")
	k.addForAll(func(_ *checking, value any) breach {
		// To tell whether a number is whole takes time, so that is left out where it decides nothing.
		given := "number"
		if _, isNumber := value.(json.Number); !isNumber || takesNumbers && !anyNumber {
			given = typeOf(value)
		}
		if slices.Contains(names, given) {
			return breach{}
		}
		return breach{err: wrongType{given, wanted}}
	})
}

func (k keywords) names(keyword string, list []any) (names []string) {
	for _, item := range list {
		name, ok := item.(string)
		if names = append(names, name); !ok {
			k.invalid(keyword)
		}
	}
	return names
}

func (k keywords) oneAmong(values []any) {
	allowed := map[any]bool{}
	for _, value := range values {
		allowed[identityOf(value)] = true
	}
	k.addForAll(func(_ *checking, value any) breach { return unless(allowed[identityOf(value)], errNone) })
}

// canonical is a spelling of a number, an array or an object, which all that are equal share.
type canonical string

// identityOf gives a map key that is the same for values which JSON Schema calls equal, such as 1 and 1.0.
func identityOf(value any) any {
	switch value.(type) {
	case nil, bool, string:
		return value
	}
	return canonical(appendCanonical(nil, value))
}

func appendCanonical(dst []byte, value any) []byte {
	switch v := value.(type) {
	case json.Number:
		if !isPlainInteger(v) || v == "-0" {
			v = json.Number(fractionOf(v).RatString())
		}
		return append(append(dst, v...), ',')
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = appendCanonical(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for _, key := range sortedKeys(v) {
			dst = appendCanonical(strconv.AppendQuote(dst, key), v[key])
		}
		return append(dst, '}')
	}
	return fmt.Appendf(dst, "%#v,", value)
}

func isPlainInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// fractionOf takes a number that isModest has passed.
func fractionOf(n json.Number) *big.Rat {
	exact, _ := new(big.Rat).SetString(string(n))
	return exact
}

func (k keywords) forNumbers() {
	k.bounds("minimum", "exclusiveMinimum", +1, errors.New("is smaller than the schema allows"))
	k.bounds("maximum", "exclusiveMaximum", -1, errors.New("is larger than the schema allows"))
	if written, ok := get[json.Number](k, "multipleOf"); ok {
		unit := fractionOf(written)
		if unit.Sign() <= 0 {
			k.invalid("multipleOf")
		}
		demand(k, breaks("multipleOf"), func(n json.Number) bool { return new(big.Rat).Quo(fractionOf(n), unit).IsInt() })
	}
}

// bounds demands that a number lie on one side of a bound, which is +1 for above it. In draft 4, the exclusive keyword is
// a flag on the other.
func (k keywords) bounds(inclusive, exclusive string, side int, refusal error) {
	bound := func(keyword string, mayEqual bool) {
		written, ok := get[json.Number](k, keyword)
		if !ok {
			return
		}
		exact := fractionOf(written)
		rounded, _ := written.Float64()
		demand(k, refusal, func(n json.Number) bool {
			// Rounding keeps the order of numbers, unless it makes them equal.
			float, _ := n.Float64()
			order := cmp.Compare(float, rounded)
			if order == 0 {
				order = fractionOf(n).Cmp(exact)
			}
			return order == side || order == 0 && mayEqual
		})
	}
	excludes, isFlag := k.written[exclusive].(bool)
	if bound(inclusive, !excludes); !isFlag {
		bound(exclusive, false)
	}
}

// lengths compiles the keywords that bound the length of a T.
func lengths[T any](k keywords, least, most string, length func(T) int) {
	if n, ok := k.count(least); ok {
		demand(k, fmt.Errorf("is shorter than the schema's least of %d", n), func(value T) bool { return length(value) >= n })
	}
	if n, ok := k.count(most); ok {
		demand(k, fmt.Errorf("is longer than the schema's most of %d", n), func(value T) bool { return length(value) <= n })
	}
}

func (k keywords) count(keyword string) (int, bool) {
	written, ok := get[json.Number](k, keyword)
	n, _ := written.Float64()
	if n < 0 || n != math.Trunc(n) {
		k.invalid(keyword)
	}
	return int(min(n, math.MaxInt32)), ok
}

func (k keywords) forStrings() {
	lengths(k, "minLength", "maxLength", utf8.RuneCountInString)
	if pattern, ok := get[string](k, "pattern"); ok {
		demand(k, breaks("pattern"), k.pattern(pattern).MatchString)
	}
}

// pattern also takes JavaScript's \u0041, which Go spells \x{0041}.
func (k keywords) pattern(written string) *regexp.Regexp {
	var pattern strings.Builder
	for rest := written; rest != ""; {
		size := 1
		if rest[0] == '\\' {
			size = min(2, len(rest))
		}
		if unit := len(`\u0041`); rest[:size] == `\u` && len(rest) >= unit {
			// Half of a surrogate pair would match nothing, so that is left for Go to refuse.
			if code, err := strconv.ParseUint(rest[size:unit], 16, 16); err == nil && utf8.ValidRune(rune(code)) {
				fmt.Fprintf(&pattern, `\x{%x}`, code)
				rest = rest[unit:]
				continue
			}
		}
		pattern.WriteString(rest[:size])
		rest = rest[size:]
	}
	compiled, err := regexp.Compile(pattern.String())
	if err != nil {
		k.fail(fmt.Errorf("the JSON Schema has a pattern that is not in Go's syntax, which has no look-ahead or back-reference: %w", err))
	}
	return compiled
}
