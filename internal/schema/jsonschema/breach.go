package jsonschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/xeipuuv/gojsonschema"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// chiefBreach picks the error to report, which is the innermost. It gives nil if the value fits.
func chiefBreach(breaches []gojsonschema.ResultError) (chief gojsonschema.ResultError) {
	var chiefSteps []string
	// The library lists an object's errors in no fixed order, and comparing all of very many would take long.
	const mostCompared = 1000
	compared := 0
	for _, breach := range breaches {
		// A failed allOf always comes with the errors of its parts.
		if breach.Type() == "number_all_of" || breach.Type() == "unique" && !hasRepeat(breach.Value().([]any)) {
			continue
		}
		if steps := stepsTo(breach); chief == nil || cmp.Or(len(steps)-len(chiefSteps), slices.Compare(chiefSteps, steps)) > 0 {
			chief, chiefSteps = breach, steps
		}
		if compared++; compared == mostCompared {
			break
		}
	}
	return chief
}

// hasRepeat gives a second opinion, since gojsonschema takes two long ids for the same if they round to one float.
func hasRepeat(items []any) bool {
	seen := map[string]bool{}
	for _, item := range items {
		seen[string(appendCanonical(nil, item))] = true
	}
	return len(seen) < len(items)
}

func appendCanonical(dst []byte, value any) []byte {
	switch v := value.(type) {
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v))
		return fmt.Appendf(dst, "%s,", exact)
	case []any:
		dst = append(dst, '[')
		for _, item := range v {
			dst = appendCanonical(dst, item)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for _, key := range slices.Sorted(maps.Keys(v)) {
			dst = appendCanonical(strconv.AppendQuote(dst, key), v[key])
		}
		return append(dst, '}')
	}
	return fmt.Appendf(dst, "%#v,", value)
}

// stepsTo gives the keys and indexes that lead to the part at fault.
func stepsTo(breach gojsonschema.ResultError) []string {
	// No key has this, since it is not UTF-8.
	const separator = "\xff"
	return strings.Split(breach.Context().String(separator), separator)[1:]
}

func (c *codec) locate(err error, value any, steps []string) error {
	if len(steps) == 0 {
		return err
	}
	child, _ := childOf(value, steps[0])
	err = c.locate(err, child, steps[1:])
	if _, ok := value.([]any); ok {
		index, _ := strconv.Atoi(steps[0])
		return schema.InItem(index, err)
	}
	if c.declared[steps[0]] {
		return schema.InField(steps[0], err)
	}
	return schema.InEntry(err)
}

// describe has its own words, because the library's may quote the value.
func describe(breach gojsonschema.ResultError) error {
	detail := func(name string) string { return fmt.Sprint(breach.Details()[name]) }
	breaks := func(keyword string) error { return errors.New("breaks the schema's " + keyword) }
	switch kind := breach.Type(); kind {
	case "required":
		return schema.InField(detail("property"), errors.New("is missing"))
	case "missing_dependency":
		return schema.InField(detail("dependency"), errors.New("is missing, and another field needs it"))
	case "additional_property_not_allowed":
		return schema.InField(detail("property"), errors.New("is not in the schema"))
	case "invalid_type":
		return fmt.Errorf("is of the type %s, and the schema wants %s", detail("given"), detail("expected"))
	case "false":
		return errors.New("is not allowed by the schema")
	case "const", "enum", "number_any_of":
		return errors.New("is none of the values or alternatives that the schema allows")
	case "number_one_of":
		return errors.New("fits none of the schema's alternatives, or more than one")
	case "number_gte", "number_gt":
		return errors.New("is smaller than the schema allows")
	case "number_lte", "number_lt":
		return errors.New("is larger than the schema allows")
	case "string_gte", "array_min_items", "array_min_properties":
		return errors.New("is shorter than the schema's least of " + detail("min"))
	case "string_lte", "array_max_items", "array_max_properties":
		return errors.New("is longer than the schema's most of " + detail("max"))
	case "array_no_additional_items":
		return errors.New("has more items than the schema lists")
	case "unique":
		return breaks("uniqueItems")
	case "multiple_of":
		return breaks("multipleOf")
	case "invalid_property_name":
		return breaks("propertyNames")
	default:
		return breaks(strings.TrimPrefix(strings.TrimPrefix(kind, "number_"), "condition_"))
	}
}
