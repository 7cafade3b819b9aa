package envelope

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	errMisfit      = errors.New(`does not fit its entry in "types"`)
	errUnknownType = errors.New(`has an entry in "types" that this release does not know`)
	errRange       = errors.New("is a number too large for any wire type")
)

// read turns what show wrote back into a wire value. A null stays null, whatever its stated type.
func read(value, typ node, depth int) (message.Value, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case array:
		return readList(value, typ, depth)
	case object:
		return readMap(value, typ, false, depth)
	}
	switch typ := typ.(type) {
	case string:
		return readTyped(value, typ)
	case nil:
		if n, ok := value.(number); ok {
			return readNumber(string(n))
		}
		return value, nil
	}
	return nil, errMisfit
}

func readNumber(s string) (message.Value, error) {
	if strings.ContainsAny(s, ".eE") {
		if f, err := strconv.ParseFloat(s, 64); err == nil {
			return f, nil
		}
	} else if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n, nil
	} else if n, err := strconv.ParseUint(s, 10, 64); err == nil {
		return n, nil
	}
	return nil, errRange
}

func readTyped(value node, typ string) (message.Value, error) {
	s, isString := value.(string)
	switch typ {
	case typeByte:
		return fitted(readInt[int8](value))
	case typeShort:
		return fitted(readInt[int16](value))
	case typeInt:
		return fitted(readInt[int32](value))
	case typeLong:
		return fitted(readInt[int64](value))
	case typeUByte:
		return fitted(readInt[uint8](value))
	case typeUShort:
		return fitted(readInt[uint16](value))
	case typeUInt:
		return fitted(readInt[uint32](value))
	case typeULong:
		return fitted(readULong(value))
	case typeTimestamp:
		return fitted(readInt[message.Timestamp](value))
	case typeFloat:
		bits, ok := readFloat(value, 32)
		return fitted(math.Float32frombits(uint32(bits)), ok)
	case typeDouble:
		bits, ok := readFloat(value, 64)
		return fitted(math.Float64frombits(bits), ok)
	case typeChar:
		if r, size := utf8.DecodeRuneInString(s); isString {
			return fitted(message.Char(r), size > 0 && size == len(s))
		}
		return fitted(readInt[message.Char](value))
	case typeSymbol:
		return fitted(message.Symbol(s), isString)
	case typeUUID:
		return fitted(message.ParseUUID(s))
	case typeBinary:
		return fitted(readBytes[[]byte](value))
	case typeOpaque:
		b, ok := readBytes[message.Opaque](value)
		return fitted(b, ok && len(b) > 0)
	case typeRawString:
		return fitted(readBytes[string](value))
	case typeRawSymbol:
		return fitted(readBytes[message.Symbol](value))
	}
	return nil, errUnknownType
}

func fitted[T any](v T, ok bool) (message.Value, error) {
	if !ok {
		return nil, errMisfit
	}
	return v, nil
}

// readInt also takes 5.0 and 1.7e12, as tools that hold every number in a double write them.
func readInt[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](value node) (T, bool) {
	s, _ := value.(number)
	n, err := strconv.ParseInt(string(s), 10, 64)
	if err != nil {
		f, err := strconv.ParseFloat(string(s), 64)
		if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
			return 0, false
		}
		n = int64(f)
	}
	return T(n), int64(T(n)) == n
}

func readULong(value node) (uint64, bool) {
	if n, ok := readInt[int64](value); ok {
		return uint64(n), n >= 0
	}
	s, _ := value.(number)
	n, err := strconv.ParseUint(string(s), 10, 64)
	return n, err == nil
}

// readFloat returns the float's bits, because converting a NaN between widths may change it.
func readFloat(value node, size int) (uint64, bool) {
	s, _ := value.(string)
	if n, ok := value.(number); ok {
		s = string(n)
	} else if digits, ok := strings.CutPrefix(s, "NaN:"); ok {
		bits, err := strconv.ParseUint(digits, 16, size)
		return bits, err == nil
	} else if s != "NaN" && s != "Infinity" && s != "-Infinity" {
		return 0, false
	}
	f, err := strconv.ParseFloat(s, size)
	switch {
	case s == "NaN" && size == 32:
		return nan32, true
	case s == "NaN":
		return nan64, true
	case size == 32:
		return uint64(math.Float32bits(float32(f))), err == nil
	}
	return math.Float64bits(f), err == nil
}

func readBytes[T ~[]byte | ~string](value node) (T, bool) {
	s, ok := value.(string)
	b, err := base64.StdEncoding.DecodeString(s)
	return T(b), ok && err == nil
}

// as gives a node of one kind, which null also passes for.
func as[T any](n node) (T, bool) {
	v, ok := n.(T)
	return v, ok || n == nil
}

func readList(items array, typ node, depth int) (message.List, error) {
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	types, ok := as[array](typ)
	if !ok {
		return nil, errMisfit
	}
	list := make(message.List, len(items))
	for i, item := range items {
		var itemType node
		if i < len(types) {
			itemType = types[i]
		}
		var err error
		if list[i], err = read(item, itemType, depth+1); err != nil {
			return nil, under(strconv.Itoa(i), err)
		}
	}
	return list, nil
}

func readMap(members object, typ node, symbols bool, depth int) (message.Map, error) {
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	values, keys, err := mapTypes(typ)
	if err != nil {
		return nil, err
	}
	m := make(message.Map, len(members))
	for i, member := range members {
		if m[i].Key, err = readKey(member.name, keys[member.name], symbols, depth+1); err == nil {
			m[i].Value, err = read(member.value, values[member.name], depth+1)
		}
		if err != nil {
			return nil, under(member.name, err)
		}
	}
	return m, nil
}

// mapTypes refuses members that it does not know, since a type that is ignored changes a value.
func mapTypes(typ node) (values, keys map[string]node, err error) {
	parts, ok := as[object](typ)
	if !ok {
		return nil, nil, errMisfit
	}
	for _, part := range parts {
		byName, ok := as[object](part.value)
		switch {
		case ok && part.name == "values":
			values = byName.index()
		case ok && part.name == "keys":
			keys = byName.index()
		default:
			return nil, nil, errors.New(`has an entry in "types" that is not made of the objects "values" and "keys"`)
		}
	}
	return values, keys, nil
}

func readKey(name string, spelled node, symbols bool, depth int) (message.Value, error) {
	if spelled == nil {
		if symbols {
			return message.Symbol(name), nil
		}
		return name, nil
	}
	parts, _ := spelled.(object)
	key, ok := parts.get("key")
	if !ok {
		return nil, errMisfit
	}
	typ, _ := parts.get("type")
	return read(key, typ, depth)
}
