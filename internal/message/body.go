package message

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

// JavaObjectContentType marks the bytes of a serialized Java object.
const JavaObjectContentType = "application/x-java-serialized-object"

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
