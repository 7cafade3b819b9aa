package amqp

import (
	"bytes"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// mendConverted undoes what a broker does to a message that it converts from another protocol, or says why the body
// cannot be had whole.
func (c *conn) mendConverted(m *message.Message) error {
	if stated, ok := property[string](m, c.dialect.ContentTypeProperty); ok && m.ContentType == "" {
		m.ContentType = stated
	}
	if m.Body.Type != message.BytesBody || m.Body.Section != message.DataSection {
		return nil
	}
	if compressed, _ := property[bool](m, c.dialect.CompressedProperty); !compressed {
		return nil
	}
	size, stated := property[int64](m, c.dialect.InflatedSizeProperty)
	data := m.Body.Data
	if !stated || size < 0 || size > int64(len(data)) || len(bytes.TrimLeft(data[size:], "\x00")) > 0 {
		return fmt.Errorf("its sender compressed a body of %d bytes, and the broker gives %d over AMQP: "+
			"read this destination over STOMP, or turn off compressLargeMessage in the sender", size, len(data))
	}
	m.Body.Data = data[:size] // What does not compress grows a little, and the broker fills the difference with zeros.
	return nil
}

// property gives a property's value if it has that type. An empty name is that of no property.
func property[T any](m *message.Message, name string) (value T, ok bool) {
	if name != "" {
		found, _ := m.Properties.Get(name)
		value, ok = found.(T)
	}
	return value, ok
}
