package message

import (
	"errors"
	"slices"
	"strings"
)

// BodyType is the kind of JMS message. The values are those of the x-opt-jms-msg-type annotation.
type BodyType uint8

// The JMS body types.
const (
	NoBody BodyType = iota
	ObjectBody
	MapBody
	BytesBody
	StreamBody
	TextBody
)

var bodyTypeNames = [...]string{"none", "object", "map", "bytes", "stream", "text"}

func (t BodyType) String() string { return bodyTypeNames[t] }

const (
	// JavaObjectContentType marks the bytes of a serialized Java object.
	JavaObjectContentType = "application/x-java-serialized-object"
	// BytesContentType marks the body of a BytesMessage.
	BytesContentType = "application/octet-stream"
)

// IsTextual reports whether Qpid JMS takes a media type, in lower case and without parameters, for text.
func IsTextual(media string) bool {
	if subtype, ok := strings.CutPrefix(media, "application/"); ok {
		return slices.Contains([]string{"json", "xml", "xml-dtd", "javascript", "ecmascript"}, subtype) ||
			strings.HasSuffix(subtype, "+json") || strings.HasSuffix(subtype, "+xml")
	}
	return strings.HasPrefix(media, "text/")
}

// Section is the form that a body takes in AMQP.
type Section uint8

// The forms of a body.
const (
	// NoSection is a body that is absent, whatever its type.
	NoSection Section = iota
	// DataSection holds Data. Text in this form is in the charset of the message's content type.
	DataSection
	// StringSection is an amqp-value string, held in Data as UTF-8.
	StringSection
	// ValueSection is any other amqp-value, held in Value: nil for null text, []byte, Map, List...
	ValueSection
	// SequenceSection is an amqp-sequence, held in Value as a List.
	SequenceSection
)

// Body is a message's content, in the form that it had or will have on the wire.
type Body struct {
	Type    BodyType
	Section Section
	Data    []byte
	Value   Value
	// Splits gives the length of each part, in bytes or items, where several data or sequence
	// sections were joined. Otherwise it is nil.
	Splits []int
	// Kept is set in place of the content where that stays in a vendor's Java client.
	Kept Handle
	// Encoded is set in place of the content of a body that is only to be copied. It holds the AMQP sections as they came.
	Encoded []byte
}

// Handle stands for a body that cannot leave the Java client which received it: an object that the client gives only
// by deserializing it, or a body that is unreadable. Only the commit that acks its delivery can send it on.
type Handle struct{ Connection, Delivery uint64 }

// IsZero reports whether the handle is unset.
func (h Handle) IsZero() bool { return h == Handle{} }

// ErrKept says why a body with a Handle cannot go where it was sent.
var ErrKept = errors.New("its body is a Java object, which is never deserialized, and this vendor's client does not give its bytes: " +
	"read it with an amqp:// URL, or send it on within its broker, by a jms_output with transactions: join and format: body that leaves its payload unchanged")

// ErrSplits says that a body's Splits do not cover its content.
var ErrSplits = errors.New("has sections whose lengths do not add up")

// EachPart calls visit with each section of a body's data or items, as its Splits divide them.
func EachPart[S ~[]E, E any](whole S, splits []int, visit func(part S) error) error {
	if len(splits) == 0 {
		return visit(whole)
	}
	for _, n := range splits {
		if n < 0 || n > len(whole) {
			return ErrSplits
		}
		if err := visit(whole[:n]); err != nil {
			return err
		}
		whole = whole[n:]
	}
	if len(whole) > 0 {
		return ErrSplits
	}
	return nil
}

// Text returns the body of a TextMessage.
func Text(utf8 []byte) Body { return Body{Type: TextBody, Section: StringSection, Data: utf8} }

// Bytes returns the body of a BytesMessage.
func Bytes(data []byte) Body { return Body{Type: BytesBody, Section: DataSection, Data: data} }

// ParseBodyType undoes String.
func ParseBodyType(name string) (BodyType, bool) {
	for t, known := range bodyTypeNames {
		if known == name {
			return BodyType(t), true
		}
	}
	return NoBody, false
}
