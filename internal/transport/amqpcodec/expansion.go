package amqpcodec

import "github.com/benthos-jms/benthos-jms/internal/message"

// Expansion estimates how much more memory a message takes once it is decoded than on the wire. It allocates nothing,
// so a message can be refused before it costs that much. It passes over a fault, which DecodeMessage will report.
func Expansion(payload []byte) int64 { return message.Expansion(Values(payload)) }

// Values counts what Expansion goes by.
func Values(payload []byte) (values int64) {
	for len(payload) > 0 {
		section, rest, err := Cut(payload)
		if err != nil {
			break
		}
		if kind, content := section.Described(); kind != header && kind != properties {
			values += 1 + content.nested(0)
		}
		payload = rest
	}
	return values
}

// nested counts the values within a list or a map, at every level that would be decoded.
func (f Field) nested(depth int) (values int64) {
	if depth > message.MaxDepth || !f.is(codeList8) && !f.is(codeMap8) {
		return 0
	}
	count, rest, err := f.items()
	for ; err == nil && count > 0; count-- {
		var item Field
		item, rest, err = Cut(rest)
		values += 1 + item.nested(depth+1)
	}
	return values
}
