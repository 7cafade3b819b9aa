package convert

// A Kafka record's key and headers are bytes, and a header may be null, be repeated or have any name. This file gives
// them forms that metadata and JMS properties can hold. Both are stored formats, since messages wait in queues.

import (
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// MetaKafkaTopic is on every message that began as a record.
const MetaKafkaTopic = "kafka_topic"

// MetaKafkaTombstone is the flag of a record that has no value.
const MetaKafkaTombstone = "kafka_tombstone_message"

// IsSet reads a flag in metadata. It also takes text, which is what STOMP makes of one.
func IsSet(msg *service.Message, key string) bool {
	flag, _ := msg.MetaGetMut(key)
	return flag == true || flag == "true"
}

// AliasPrefix starts the metadata key of a header that cannot have its own name for a key.
const AliasPrefix = "kafka_header_"

// Alias gives that key. later counts the headers of the same name that follow this one.
func Alias(name string, later int) string { return AliasPrefix + strconv.Itoa(later) + "_" + name }

// Unalias undoes Alias, and gives any other key as it is.
func Unalias(key string) (name string, later int) {
	if rest, ok := strings.CutPrefix(key, AliasPrefix); ok {
		count, name, _ := strings.Cut(rest, "_")
		if later, err := strconv.Atoi(count); err == nil && later >= 0 && Alias(name, later) == key {
			return name, later
		}
	}
	return key, 0
}

// LeftOut reports whether metadata is excluded by one of the prefixes. The earlier values of a repeated header also go
// with its last, so that a mapping which deletes a header leaves none of it behind.
func LeftOut(msg *service.Message, key string, excluded []string) bool {
	name, later := Unalias(key)
	if startsWithAny(key, excluded) || startsWithAny(name, excluded) {
		return true
	}
	if later == 0 {
		return false
	}
	_, named := msg.MetaGetMut(name)
	_, aliased := msg.MetaGetMut(Alias(name, 0))
	return !named && !aliased
}

// IsText reports whether every protocol can carry s as the text of a header.
func IsText(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }

// A property whose name starts with hexPrefix carries metadata that no property can be. The rest of its name is the
// key, with a dollar sign and two hex digits for each byte that Java might refuse. Its value is in hex, or is hexNull.
const (
	hexPrefix = "kafka_hex_"
	hexNull   = "null"
)

// needsHex reports whether a key or a header of a record would be lost, changed or refused as a property.
func needsHex(key string, v any) bool {
	text, isString := v.(string)
	if v != nil && !isString || IsHeaderKey(key) || strings.HasPrefix(key, provider.BinaryPropertyPrefix) {
		return false
	}
	name, ok := propertyName(key)
	return v == nil || !IsText(text) || !ok || !IsText(name) || strings.HasPrefix(name, hexPrefix) || provider.IsOwnProperty(name)
}

// beganAsRecord also knows a message whose first sender left out MetaKafkaTopic.
func beganAsRecord(msg *service.Message, original *message.Message) bool {
	_, ok := msg.MetaGetMut(MetaKafkaTopic)
	return ok || slices.ContainsFunc(original.Properties, func(p message.Entry) bool {
		_, _, ours := fromHex(p)
		return ours
	})
}

func hexProperty(key string, v any) message.Entry {
	name := []byte(hexPrefix)
	for _, b := range []byte(key) {
		if b == '_' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' {
			name = append(name, b)
		} else {
			name = fmt.Appendf(name, "$%02X", b)
		}
	}
	if v == nil {
		return message.Entry{Key: string(name), Value: hexNull}
	}
	return message.Entry{Key: string(name), Value: hex.EncodeToString([]byte(HeaderText(v)))}
}

// fromHex undoes hexProperty. It takes only what we would have sent, so that a sender's own property with such a name
// keeps its name and value, and cannot pose as a JMS header.
func fromHex(p message.Entry) (key string, v any, ok bool) {
	escaped, ok := strings.CutPrefix(entryName(p), hexPrefix)
	text, isString := p.Value.(string)
	if !ok || !isString {
		return "", nil, false
	}
	// What cannot be decoded fails the comparison below.
	key, _ = url.PathUnescape(strings.ReplaceAll(escaped, "$", "%"))
	if text != hexNull {
		value, _ := hex.DecodeString(text)
		v = string(value)
	}
	return key, v, needsHex(key, v) && hexProperty(key, v) == message.Entry{Key: entryName(p), Value: text}
}

// metadataOf gives the key and the value of a received property.
func metadataOf(p message.Entry) (key string, v any) {
	if key, v, ok := fromHex(p); ok {
		return key, v
	}
	return MetadataKey(entryName(p)), plainValue(p.Value)
}
