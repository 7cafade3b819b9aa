package envelope

import (
	"errors"
	"fmt"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var (
	errObject  = errors.New("must be a JSON object")
	errBase64  = errors.New("must be a string in base64")
	errUnknown = errors.New("is unknown")
)

// Unmarshal reads an envelope. What it leaves out is unset, except that a message is persistent and
// of the default priority unless it says otherwise. An error names the bad key and never its value.
func Unmarshal(data []byte) (*message.Message, error) {
	m, err := unmarshal(data)
	if err != nil {
		return nil, fmt.Errorf("envelope %w", err)
	}
	return m, nil
}

func unmarshal(data []byte) (*message.Message, error) {
	root, err := parseJSON(data)
	if err != nil {
		return nil, err
	}
	doc, ok := root.(object)
	if !ok {
		return nil, errObject
	}
	stated, _ := doc.get("version")
	if n, _ := readInt[int64](stated); n > version {
		return nil, under("version", fmt.Errorf("is above %d: this envelope needs a later release", version))
	} else if stated != nil && n != version {
		return nil, under("version", fmt.Errorf("must be the number %d", version))
	}
	typesNode, _ := doc.get("types")
	types, ok := as[object](typesNode)
	if !ok {
		return nil, under("types", errObject)
	}

	m := &message.Message{Persistent: true, Priority: message.DefaultPriority}
	_, hasBody := doc.get("body")
	_, hasBodyType := doc.get("bodyType")
	typeOf := types.index()
	for _, field := range doc {
		if field.value == nil {
			continue
		}
		err := readField(m, field.name, field.value, typeOf[field.name])
		switch {
		case errors.Is(err, errUnknown) && !hasBody && !hasBodyType:
			// This is likely no envelope at all, and must not become an empty message.
			return nil, under(field.name, errors.New(`is unknown, and there is no "body": put the content there`))
		case errors.Is(err, errUnknown):
		case errors.Is(err, errBase64) && stated == nil:
			// Aiven's connector writes an address as the userId, which is no user.
		case err != nil:
			return nil, under(field.name, err)
		}
	}
	if stated == nil && m.GroupID == "" && m.GroupSeq == 0 {
		m.HasGroupSeq = false // Aiven's connector writes 0 for unset
	}
	m.Body, err = readBody(doc, typeOf["body"])
	return m, err
}

func readField(m *message.Message, key string, value, typ node) (err error) {
	switch key {
	case "version", "types", "body", "bodyType", "bodySection":
	case "messageId":
		m.ID, err = readID(value, typ)
	case "correlationId":
		m.CorrelationID, err = readID(value, typ)
	case "userId":
		user, ok := readBytes[[]byte](value)
		if !ok {
			return errBase64
		}
		m.UserID = user
	case "to":
		m.To, err = readDestination(value, typ)
	case "replyTo":
		m.ReplyTo, err = readDestination(value, typ)
	case "subject":
		m.Type, err = readText(value, typ)
	case "contentType":
		m.ContentType, err = readText(value, typ)
	case "contentEncoding":
		m.ContentEncoding, err = readText(value, typ)
	case "groupId":
		m.GroupID, err = readText(value, typ)
	case "replyToGroup", "replyToGroupId":
		m.ReplyToGroup, err = readText(value, typ)
	case "absoluteExpiry":
		m.Expiration, err = readTime(value)
	case "creationTime":
		m.Timestamp, err = readTime(value)
	case "deliveryTime":
		m.DeliveryTime, err = readTime(value)
	case "groupSequence":
		m.GroupSeq, err = readCount[uint32](value)
		m.HasGroupSeq = true
	case "deliveryCount":
		m.Redeliveries, err = readCount[uint32](value)
	case "priority":
		m.Priority, err = readCount[uint8](value)
	case "durable":
		m.Persistent, err = readBool(value)
	case "firstAcquirer":
		m.FirstAcquirer, err = readBool(value)
	case "annotations":
		m.Annotations, err = readEntries(value, typ, true)
	case "properties":
		m.Properties, err = readEntries(value, typ, false)
	case "footers":
		m.Footers, err = readEntries(value, typ, true)
	default:
		return errUnknown
	}
	return err
}

func readID(value, typ node) (message.ID, error) {
	if _, ok := value.(number); ok && typ == nil {
		if n, ok := readULong(value); ok {
			return message.ID{Value: n}, nil
		}
	}
	v, err := read(value, typ, 0)
	if err != nil {
		return message.ID{}, err
	}
	switch v.(type) {
	case string, uint64, message.UUID, []byte:
		return message.ID{Value: v}, nil
	}
	return message.ID{}, errors.New("must be a string, a ulong, a uuid or binary")
}

func readText(value, typ node) (string, error) {
	v, err := read(value, typ, 0)
	s, ok := v.(string)
	if err == nil && !ok {
		err = errors.New("must be a string")
	}
	return s, err
}

// readDestination accepts any address, even one that a config could not name, since a broker may have given it.
func readDestination(value, typ node) (message.Destination, error) {
	s, err := readText(value, typ)
	for kind := message.Queue; kind <= message.TempTopic; kind++ {
		if name, ok := strings.CutPrefix(s, kind.Prefix()); ok && name != "" {
			return message.Destination{Kind: kind, Name: name}, nil
		}
	}
	return message.Destination{Name: s}, err
}

func readTime(value node) (int64, error) {
	ms, ok := readInt[int64](value)
	if !ok {
		return 0, errors.New("must be a whole number of milliseconds since 1970")
	}
	return ms, nil
}

func readCount[T uint8 | uint32](value node) (T, error) {
	n, ok := readInt[T](value)
	if !ok {
		return 0, fmt.Errorf("must be a whole number from 0 to %d", ^T(0))
	}
	return n, nil
}

func readBool(value node) (bool, error) {
	b, ok := value.(bool)
	if !ok {
		return false, errors.New("must be true or false")
	}
	return b, nil
}

func readEntries(value, typ node, symbols bool) (message.Map, error) {
	members, ok := value.(object)
	if !ok {
		return nil, errObject
	}
	return readMap(members, typ, symbols, 0)
}

func readBody(doc object, typ node) (b message.Body, err error) {
	value, present := doc.get("body")
	section, _ := doc.get("bodySection")
	if stated, _ := doc.get("bodyType"); stated != nil {
		name, _ := stated.(string)
		var ok bool
		b.Type, ok = message.ParseBodyType(name)
		if !ok {
			return b, under("bodyType", errors.New("must be none, text, bytes, map, stream or object"))
		}
	} else if present {
		b.Type = guessType(value, typ, section)
		if b.Type == message.ObjectBody && section == nil {
			section = sectionValue
		}
	}
	if !present {
		return b, nil
	}
	if section == nil {
		section = usualSection(b.Type, value)
		if section == "" {
			return b, under("body", errors.New(`does not fit its "bodyType"`))
		}
	}
	switch section {
	case sectionData:
		err = readData(&b, value)
	case sectionSequence, sectionSequences:
		err = readSequence(&b, value, typ, section == sectionSequences)
	case sectionValue:
		b.Section = message.ValueSection
		b.Value, err = read(value, typ, 0)
		if s, ok := b.Value.(string); ok {
			b.Section, b.Data, b.Value = message.StringSection, []byte(s), nil
		}
	default:
		return b, under("bodySection", errors.New("must be data, value, sequence or sequences"))
	}
	return b, under("body", err)
}

func guessType(value, typ, section node) message.BodyType {
	if section == sectionData || typ == typeBinary {
		return message.BytesBody
	}
	switch value.(type) {
	case nil, string:
		return message.TextBody
	case object:
		return message.MapBody
	case array:
		return message.StreamBody
	}
	return message.ObjectBody // as Qpid JMS shows a lone number or boolean
}

func readData(b *message.Body, value node) error {
	b.Section = message.DataSection
	parts, several := value.(array)
	if !several {
		parts = array{value}
	}
	for _, part := range parts {
		data, ok := readBytes[[]byte](part)
		if !ok {
			return errBase64
		}
		if b.Data == nil && len(data) > 0 {
			b.Data = data // A large body is not copied again.
		} else {
			b.Data = append(b.Data, data...)
		}
		if several {
			b.Splits = append(b.Splits, len(data))
		}
	}
	return nil
}

func readSequence(b *message.Body, value, typ node, several bool) (err error) {
	b.Section = message.SequenceSection
	items, ok := value.(array)
	if !ok {
		return errors.New("must be an array")
	}
	if !several {
		b.Value, err = readList(items, typ, 0)
		return err
	}
	sections, err := readList(items, typ, -1)
	joined := message.List{}
	for _, section := range sections {
		list, ok := section.(message.List)
		if !ok {
			return errors.New("must be an array of arrays")
		}
		joined = append(joined, list...)
		b.Splits = append(b.Splits, len(list))
	}
	b.Value = joined
	return err
}
