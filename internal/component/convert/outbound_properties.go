package convert

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// flattenProperties turns each map or list into JSON text, since AMQP allows neither as a property.
func flattenProperties(properties message.Map) error {
	for i, p := range properties {
		switch p.Value.(type) {
		case message.Map, message.List:
			text, ok := jsonText(plainJSON(p.Value))
			if !ok {
				return fmt.Errorf("property %q %w", entryName(p), errNotJSON)
			}
			properties[i].Value = text
		}
	}
	return nil
}

// setProperties turns metadata into properties: the original's in their order, then new ones sorted.
func (e *Encoder) setProperties(m *message.Message, msg *service.Message, r *restorer) error {
	before := r.original.Properties
	inherited := make(map[string]bool, len(before))
	// The loop runs backwards because, where two properties share a name, the metadata holds the last.
	for _, p := range slices.Backward(before) {
		name := entryName(p)
		v, ok := e.metadata(msg, MetadataKey(name))
		if !ok || inherited[name] {
			continue
		}
		if inherited[name] = true; strings.HasPrefix(name, AliasPrefix) && LeftOut(msg, name, e.excluded) {
			continue
		}
		if !untouched(v, p.Value) {
			if err := e.addProperty(m, r, name, v, p.Value); err != nil {
				return err
			}
			continue
		}
		if inheritable(name, before) && !e.withholds(name, r.original) {
			if m.Properties == nil {
				m.Properties = make(message.Map, 0, len(before))
			}
			m.Properties = append(m.Properties, p)
		}
	}
	slices.Reverse(m.Properties)

	kept := len(m.Properties)
	err := msg.MetaWalkMut(func(key string, v any) error {
		if IsHeaderKey(key) {
			return nil
		}
		name, ok := propertyName(key)
		switch {
		case ok && inherited[name], LeftOut(msg, key, e.excluded):
		case needsHex(key, v) && beganAsRecord(msg, r.original):
			m.Properties = append(m.Properties, hexProperty(key, v))
		case ok:
			return e.addProperty(m, r, name, v, nil)
		}
		return nil
	})
	slices.SortFunc(m.Properties[kept:], byEntryName)
	return err
}

// addProperty adds a value that a pipeline set or changed.
func (e *Encoder) addProperty(m *message.Message, r *restorer, name string, v any, was message.Value) (err error) {
	switch {
	case provider.IsOwnProperty(name):
		e.warnUnsent(name)
	case name == "":
		err = errEmptyKey
	case name == "JMSXGroupID", name == provider.GroupIDProperty: // Java sets these two headers as properties, so a mapping may too.
		m.GroupID = groupOf(v)
	case name == "JMSXGroupSeq", name == provider.GroupSeqProperty:
		err = setGroupSeq(m, v)
	default:
		switch was.(type) {
		case []byte, message.Opaque:
		default:
			if b, ok := v.([]byte); ok && utf8.Valid(b) && !strings.HasPrefix(name, provider.BinaryPropertyPrefix) {
				v = string(b) // JMS has no binary properties, and content() gives text as bytes
			}
		}
		if v, err = r.value(v, nil); err == nil {
			m.Properties = append(m.Properties, message.Entry{Key: name, Value: v})
		}
	}
	if err != nil {
		return fmt.Errorf("metadata %q %w", MetadataKey(name), err)
	}
	return nil
}
