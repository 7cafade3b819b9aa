package message

import (
	"bytes"
	"fmt"
	"strings"
)

// Mentions reports whether the body, a property or a header that a sender fills with text holds some text.
func (m *Message) Mentions(text string) bool {
	return bytes.Contains(m.Body.Data, []byte(text)) ||
		strings.Contains(fmt.Sprintf("%s %s %s %s", m.Body.Value, m.Properties, m.Type, m.GroupID), text)
}
