package envelope

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// show gives a value as plain JSON, and the type that read needs to restore it: nil if it needs none.
func show(v message.Value, depth int) (value, typ node, err error) {
	switch v := v.(type) {
	case message.List:
		return showList(v, depth)
	case message.Map:
		return showMap(v, false, depth)
	case nil, bool:
		return v, nil, nil
	case string:
		if !utf8.ValidString(v) {
			return showBytes([]byte(v)), typeRawString, nil
		}
		return v, nil, nil
	case message.Symbol:
		if !utf8.ValidString(string(v)) {
			return showBytes([]byte(v)), typeRawSymbol, nil
		}
		return string(v), typeSymbol, nil
	case message.Char:
		if !utf8.ValidRune(rune(v)) {
			return showInt(v), typeChar, nil
		}
		return string(rune(v)), typeChar, nil
	case int8:
		return showInt(v), typeByte, nil
	case int16:
		return showInt(v), typeShort, nil
	case int32:
		return showInt(v), typeInt, nil
	case int64:
		return showInt(v), nil, nil
	case uint8:
		return showInt(v), typeUByte, nil
	case uint16:
		return showInt(v), typeUShort, nil
	case uint32:
		return showInt(v), typeUInt, nil
	case uint64:
		return number(strconv.FormatUint(v, 10)), typeULong, nil
	case float32:
		return showFloat(float64(v), 32, uint64(math.Float32bits(v))), typeFloat, nil
	case float64:
		return showFloat(v, 64, math.Float64bits(v)), typeDouble, nil
	case message.Timestamp:
		return showInt(v), typeTimestamp, nil
	case message.UUID:
		return v.String(), typeUUID, nil
	case []byte:
		return showBytes(v), typeBinary, nil
	case message.Opaque:
		return showBytes(v), typeOpaque, nil
	}
	return nil, nil, fmt.Errorf("holds a %T, which is no wire type", v)
}

func showInt[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](n T) number {
	return number(strconv.FormatInt(int64(n), 10))
}

func showBytes(b []byte) string { return base64.StdEncoding.EncodeToString(b) }

func showFloat(f float64, size int, bits uint64) node {
	if math.IsNaN(f) && bits != nan32 && bits != nan64 {
		return "NaN:" + strconv.FormatUint(bits, 16)
	}
	if name, ok := message.NonFiniteName(f); ok {
		return name
	}
	return number(message.FormatFloat(f, size))
}

func showList(list message.List, depth int) (value, typ node, err error) {
	if depth >= maxDepth {
		return nil, nil, errTooDeep
	}
	values, types := make(array, len(list)), make(array, len(list))
	typed := 0
	for i, item := range list {
		if values[i], types[i], err = show(item, depth+1); err != nil {
			return nil, nil, under(strconv.Itoa(i), err)
		}
		if types[i] != nil {
			typed = i + 1
		}
	}
	if typed == 0 {
		return values, nil, nil
	}
	return values, types[:typed], nil
}

// showMap always gives an object. A key that cannot be a member's name as it is gets a stand-in
// there, and is spelled out in the type. The usual key is a Symbol if symbols is set, else a string.
func showMap(m message.Map, symbols bool, depth int) (value, typ node, err error) {
	if depth >= maxDepth {
		return nil, nil, errTooDeep
	}
	// Usual keys claim their names first, so that no stand-in can displace one.
	owners := make(map[string]int, len(m))
	for i, e := range m {
		name, named := e.Name()
		_, isSymbol := e.Key.(message.Symbol)
		if _, taken := owners[name]; named && !taken && isSymbol == symbols && utf8.ValidString(name) {
			owners[name] = i
		}
	}
	members := make(object, len(m))
	var values, keys object
	for i, e := range m {
		name, _ := e.Name()
		if owner, ok := owners[name]; !ok || owner != i {
			key, keyType, err := show(e.Key, depth+1)
			if err != nil {
				return nil, nil, err
			}
			name = standIn(key, i, owners)
			keys = keys.with(name, object{{"key", key}}.with("type", keyType))
		}
		v, t, err := show(e.Value, depth+1)
		if err != nil {
			return nil, nil, under(name, err)
		}
		members[i] = member{name, v}
		values = values.with(name, t)
	}
	return members, object(nil).with("values", values.orNil()).with("keys", keys.orNil()).orNil(), nil
}

// standIn claims a free name, as like the key as it can be, for the entry at a position.
func standIn(key node, position int, owners map[string]int) string {
	var name string
	switch key := key.(type) {
	case string:
		name = key
	case array, object:
		name = "#" + strconv.Itoa(position)
	default:
		name = string(appendJSON(nil, key))
	}
	for {
		if _, taken := owners[name]; !taken {
			owners[name] = position
			return name
		}
		name += "#" + strconv.Itoa(position)
	}
}
