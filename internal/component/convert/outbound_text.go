package convert

// A broker hangs up on text that is not UTF-8, or takes it and then fails its readers. Every message that an Encoder
// makes passes through this file, wherever its parts came from.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	errNotText = errors.New(`is not valid UTF-8, which a broker cannot take: encode it, as with .encode("hex")`)
	errTooLong = fmt.Errorf("is longer than the %d bytes in which Java stores a name or a header", math.MaxUint16)
)

// mendText turns a body or a value that is not UTF-8 into bytes. It fails for a name or a header, which must be text.
func mendText(m *message.Message) (err error) {
	id, _ := m.ID.Value.(string)
	correlationID, _ := m.CorrelationID.Value.(string)
	for _, h := range [...]struct{ name, text string }{
		{MetaMessageID, id}, {MetaCorrelationID, correlationID}, {MetaType, m.Type}, {MetaGroupID, m.GroupID},
		{metaDestination, m.To.Name}, {MetaReplyTo, m.ReplyTo.Name}, {metaContentType, m.ContentType},
		{"the content encoding", m.ContentEncoding}, {"the group to reply to", m.ReplyToGroup},
	} {
		if err := CheckText(h.text); err != nil {
			return fmt.Errorf("%s %w", h.name, err)
		}
	}
	for _, section := range [...]struct {
		name    string
		entries *message.Map
	}{{"property", &m.Properties}, {"annotation", &m.Annotations}, {"footer", &m.Footers}} {
		if *section.entries, _, err = mendEntries(*section.entries, section.name); err != nil {
			return err
		}
	}
	if m.Body.Section == message.StringSection && !utf8.Valid(m.Body.Data) {
		m.Body = message.Bytes(m.Body.Data)
		m.ContentType = agreeingContentType(m.Body, m.ContentType)
	}
	m.Body.Value, _, err = mendValue(m.Body.Value)
	return err
}

// CheckText fails for what cannot be a name or a header. Its error lacks a subject.
func CheckText(text string) error {
	if !utf8.ValidString(text) {
		return errNotText
	}
	if size := len(text); size > math.MaxUint16/2 {
		for _, r := range text { // Java takes two bytes for NUL, and six for a character of four.
			if r == 0 {
				size++
			} else if r > math.MaxUint16 {
				size += 2
			}
		}
		if size > math.MaxUint16 {
			return errTooLong
		}
	}
	return nil
}

// mendValue copies what it changes, since a received message is shared.
func mendValue(v message.Value) (_ message.Value, changed bool, err error) {
	switch t := v.(type) {
	case string:
		if !utf8.ValidString(t) {
			return []byte(t), true, nil
		}
	case message.Symbol:
		if !utf8.ValidString(string(t)) {
			return []byte(t), true, nil
		}
	case message.Map:
		return mendEntries(t, "map entry")
	case message.List:
		for i, item := range t {
			item, differs, itemErr := mendValue(item)
			if err = cmp.Or(err, itemErr); differs {
				if !changed {
					t, changed = slices.Clone(t), true
				}
				t[i] = item
			}
		}
		return t, changed, err
	}
	return v, false, nil
}

func mendEntries(entries message.Map, kind string) (_ message.Map, changed bool, _ error) {
	for i, e := range entries {
		name, _ := e.Name()
		if err := CheckText(name); err != nil {
			return nil, false, fmt.Errorf("the name of the %s %.100q %w", kind, name, err)
		}
		value, differs, err := mendValue(e.Value)
		if err != nil {
			return nil, false, err
		}
		if differs {
			if !changed {
				entries, changed = slices.Clone(entries), true
			}
			entries[i].Value = value
		}
	}
	return entries, changed, nil
}
