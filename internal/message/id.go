package message

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// The prefixes by which the AMQP JMS mapping shows an id's wire type in a Java string.
const (
	idPrefix       = "ID:"
	idUUIDPrefix   = "ID:AMQP_UUID:"
	idULongPrefix  = "ID:AMQP_ULONG:"
	idBinaryPrefix = "ID:AMQP_BINARY:"
	idStringPrefix = "ID:AMQP_STRING:"
	idBarePrefix   = "ID:AMQP_NO_PREFIX:"
)

var idTypePrefixes = [...]string{idUUIDPrefix, idULongPrefix, idBinaryPrefix, idStringPrefix, idBarePrefix}

// ID is a message id or correlation id with its wire type. The zero ID is unset.
type ID struct {
	// Value is nil, a string, a uint64, a UUID or a []byte.
	Value Value
}

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id.Value == nil }

// MessageID gives the id as getJMSMessageID does, or "" if it is unset.
func (id ID) MessageID() string {
	if s, ok := id.Value.(string); ok && !strings.HasPrefix(s, idPrefix) {
		return idBarePrefix + s
	}
	return id.CorrelationID()
}

// CorrelationID gives the id as getJMSCorrelationID does, or "" if it is unset.
func (id ID) CorrelationID() string {
	switch v := id.Value.(type) {
	case string:
		for _, prefix := range idTypePrefixes {
			if strings.HasPrefix(v, prefix) {
				return idStringPrefix + v
			}
		}
		return v
	case uint64:
		return idULongPrefix + strconv.FormatUint(v, 10)
	case UUID:
		return idUUIDPrefix + v.String()
	case []byte:
		return fmt.Sprintf("%s%X", idBinaryPrefix, v)
	}
	return ""
}

// ParseMessageID undoes MessageID. The empty string is the unset id. Text that has a type's prefix
// but no value of that type stays a string, whole, so that no id is ever refused or lost.
func ParseMessageID(s string) ID {
	if s == "" {
		return ID{}
	}
	if rest, ok := strings.CutPrefix(s, idBarePrefix); ok {
		return ID{rest}
	}
	if rest, ok := strings.CutPrefix(s, idStringPrefix); ok {
		return ID{rest}
	}
	if rest, ok := strings.CutPrefix(s, idULongPrefix); ok {
		if n, err := strconv.ParseUint(rest, 10, 64); err == nil {
			return ID{n}
		}
	}
	if rest, ok := strings.CutPrefix(s, idUUIDPrefix); ok {
		if u, ok := ParseUUID(rest); ok {
			return ID{u}
		}
	}
	if rest, ok := strings.CutPrefix(s, idBinaryPrefix); ok {
		if b, err := hex.DecodeString(rest); err == nil {
			return ID{b}
		}
	}
	return ID{s}
}

// ParseCorrelationID undoes CorrelationID. It also reads what MessageID gives, since a reply's
// correlation id is often its request's message id.
func ParseCorrelationID(s string) ID { return ParseMessageID(s) }

// String gives the hyphenated form, in lower case.
func (u UUID) String() string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:])
}

// ParseUUID reads the hyphenated form, in either case.
func ParseUUID(s string) (UUID, bool) {
	if len(s) != 36 || s[8] != '-' || s[13] != '-' || s[18] != '-' || s[23] != '-' {
		return UUID{}, false
	}
	b, err := hex.DecodeString(s[:8] + s[9:13] + s[14:18] + s[19:23] + s[24:])
	if err != nil {
		return UUID{}, false
	}
	return UUID(b), true
}
