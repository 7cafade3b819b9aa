package jsonschema

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/schema"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

var (
	errDeep    = fmt.Errorf("is nested more than %d deep", schema.MaxDepth)
	errNotUTF8 = errors.New("is not UTF-8")
	errRange   = errors.New("is a number that is too large or too long")
)

// parse reads one JSON document, and keeps the digits of its numbers.
func parse(raw []byte) (any, error) {
	raw, err := text.JSON(raw)
	if err != nil {
		return nil, errNotUTF8
	}
	if value, ok := text.ParseJSON(raw); ok {
		return value, nil
	}
	if text.ValidJSON(raw) {
		return nil, errDeep
	}
	return nil, errors.New("is not JSON")
}

// keysIn counts the keys in valid JSON, by the colons outside its strings. A parsed object keeps only one of two that are equal.
func keysIn(raw []byte) (keys int) {
	for at := 0; at < len(raw); at++ {
		switch raw[at] {
		case ':':
			keys++
		case '"':
			_, length := text.Unquote(raw[at:])
			at += max(length, 1) - 1
		}
	}
	return keys
}

// plainCopy copies a value into the types that parsed JSON has, which are those that the rules know.
type plainCopy struct {
	declared     map[string]bool
	values, keys int
}

func (p *plainCopy) of(value any, depth int) (any, error) {
	if p.values++; depth > schema.MaxDepth {
		return nil, errDeep
	}
	switch v := value.(type) {
	case nil, bool:
		return value, nil
	case string:
		if !utf8.ValidString(v) {
			return nil, errNotUTF8
		}
		return value, nil
	case json.Number:
		if !isModest(string(v)) {
			return nil, errRange
		}
		return value, nil
	case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		return json.Number(fmt.Sprint(v)), nil
	case float32, float64:
		spelled, err := text.WriteJSON(v)
		if err != nil {
			return nil, errors.New("is not a finite number")
		}
		return json.Number(spelled), nil
	case []byte:
		return base64.StdEncoding.EncodeToString(v), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	case []any:
		return p.ofArray(v, depth)
	case map[string]any:
		return p.ofObject(v, depth)
	}
	return nil, errors.New("cannot be written as JSON")
}

func (p *plainCopy) ofArray(array []any, depth int) (_ any, err error) {
	items := make([]any, len(array))
	for i, item := range array {
		if items[i], err = p.of(item, depth+1); err != nil {
			return nil, schema.InItem(i, err)
		}
	}
	return items, nil
}

func (p *plainCopy) ofObject(object map[string]any, depth int) (_ any, err error) {
	members := make(map[string]any, len(object))
	p.keys += len(object)
	for key, member := range object {
		if !utf8.ValidString(key) {
			return nil, errors.New("has a key that is not UTF-8")
		}
		if members[key], err = p.of(member, depth+1); err != nil && p.declared[key] {
			return nil, schema.InField(key, err)
		} else if err != nil {
			return nil, schema.InEntry(err)
		}
	}
	return members, nil
}

// isModest reports whether a number is within the range of a float, and short enough for all its digits to be worked out.
func isModest(number string) bool {
	const mostDigits = 1000
	if len(number) > mostDigits {
		return false
	}
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		if exponent, err := strconv.Atoi(number[e+1:]); err != nil || exponent < -mostDigits || exponent > mostDigits {
			return false
		}
	}
	f, err := strconv.ParseFloat(number, 64)
	return err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}
