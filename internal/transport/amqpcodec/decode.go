package amqpcodec

import (
	"errors"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// The annotations by which the AMQP JMS mapping says what the standard sections cannot.
const (
	annotationBodyType     = "x-opt-jms-msg-type"
	annotationToKind       = "x-opt-jms-dest"
	annotationReplyToKind  = "x-opt-jms-reply-to"
	annotationDeliveryTime = "x-opt-delivery-time"
)

var errMixedBody = errors.New("the body mixes kinds of section")

// ErrRepeatedSection is the error of bytes that may be two messages, whose bodies must not be read as one.
var ErrRepeatedSection = errors.New("it has the same section twice, as if it were two messages")

// Addressing translates between destinations and a broker's addresses.
type Addressing interface {
	Address(message.Destination) string
	Destination(address string, kind message.Kind) message.Destination
}

// decoder gathers what the sections say, since some of it is only understood at the end.
type decoder struct {
	*message.Message
	to, replyTo         Field
	toKind, replyToKind message.Kind
	ttl                 int64
	bodyType            Field
	// met marks the sections before the body that have been read. Each may come only once.
	met [data - header]bool
	// copying leaves the body encoded.
	copying bool
}

// DecodeMessage reads a message that arrived from a destination. The message shares memory with
// payload. With an error it holds the sections before the fault.
func DecodeMessage(payload []byte, from message.Destination, names Addressing) (*message.Message, error) {
	return decode(payload, from, names, false)
}

// DecodeToCopy is DecodeMessage for a message that is only to be sent on. Its body stays encoded, and so cannot grow.
func DecodeToCopy(payload []byte, from message.Destination, names Addressing) (*message.Message, error) {
	return decode(payload, from, names, true)
}

func decode(payload []byte, from message.Destination, names Addressing, copying bool) (*message.Message, error) {
	d := decoder{
		Message: &message.Message{Priority: message.DefaultPriority, To: from},
		toKind:  from.Kind, replyToKind: from.Kind, copying: copying,
	}
	var err error
	for err == nil && len(payload) > 0 {
		var section Field
		section, payload, err = Cut(payload)
		if err != nil {
			break
		}
		kind, content := section.Described()
		if d.copying && (kind == data || kind == amqpSequence || kind == AMQPValue) {
			content = d.keepEncoded(section, content)
		}
		err = d.section(kind, content)
	}
	if to := d.to.Bytes(); len(to) > 0 && (string(to) != from.Name || d.toKind != from.Kind) {
		d.To = names.Destination(string(to), d.toKind)
	}
	if !d.replyTo.IsNull() {
		d.ReplyTo = names.Destination(d.replyTo.String(), d.replyToKind)
	}
	if d.Expiration == 0 && d.ttl > 0 {
		d.Expiration = time.Now().UnixMilli() + d.ttl
	}
	d.Body.Type = d.typeOfBody()
	return d.Message, err
}

func (d *decoder) section(kind Descriptor, content Field) (err error) {
	if kind >= header && kind < data {
		if d.met[kind-header] {
			return ErrRepeatedSection
		}
		d.met[kind-header] = true
	}
	switch kind {
	case header:
		err = d.header(content)
	case deliveryAnnotations: // These are meant for one hop only.
	case messageAnnotations:
		err = content.Pairs(d.annotation)
	case properties:
		err = d.properties(content)
	case applicationProperties:
		d.Properties, err = content.entries(0)
		d.Properties = slices.DeleteFunc(d.Properties, isEmptyDeliveryCount)
	case footer:
		d.Footers, err = content.entries(0)
	case data:
		err = d.data(content)
	case amqpSequence:
		err = d.sequence(content)
	case AMQPValue:
		err = d.amqpValue(content)
	default:
		err = errors.New("a section is of no known kind")
	}
	return err
}

// keepEncoded adds a section to the encoded body, and gives content that is cheap to decode and shows the same type.
func (d *decoder) keepEncoded(section, content Field) Field {
	d.Body.Encoded = append(d.Body.Encoded, section...)
	switch {
	case content.is(codeList8):
		return Encode(func(w *Writer) { _ = w.value(message.List{}) }) // Only an item could fail.
	case content.is(codeMap8):
		return Encode(func(w *Writer) { w.End(w.Map()) })
	}
	return content
}

// isEmptyDeliveryCount recognizes the null JMSXDeliveryCount that Artemis leaves among the properties of a message
// from its Core protocol. The real count is in the header.
func isEmptyDeliveryCount(e message.Entry) bool {
	name, _ := e.Name()
	return e.Value == nil && name == "JMSXDeliveryCount"
}

// The positions of the fields of the header and of the properties (part 3, sections 3.2.1 and 3.2.4).
const (
	headerDurable, headerPriority, headerTTL, headerFirstAcquirer, headerDeliveryCount = 0, 1, 2, 3, 4

	propMessageID, propUserID, propTo, propSubject, propReplyTo, propCorrelationID = 0, 1, 2, 3, 4, 5
	propContentType, propContentEncoding, propExpiryTime, propCreationTime         = 6, 7, 8, 9
	propGroupID, propGroupSequence, propReplyToGroupID                             = 10, 11, 12
)

func (d *decoder) header(content Field) error {
	var f [headerDeliveryCount + 1]Field
	err := content.List(f[:])
	d.Persistent, d.ttl = f[headerDurable].Bool(), f[headerTTL].Int()
	d.FirstAcquirer, d.Redeliveries = f[headerFirstAcquirer].Bool(), f[headerDeliveryCount].Uint32()
	if !f[headerPriority].IsNull() {
		d.Priority = uint8(f[headerPriority].Int())
	}
	return err
}

func (d *decoder) annotation(key, value Field) error {
	switch string(key.Bytes()) {
	case annotationBodyType:
		d.bodyType = value
	case annotationToKind:
		d.toKind = kindOf(value, d.toKind)
	case annotationReplyToKind:
		d.replyToKind = kindOf(value, d.replyToKind)
	case annotationDeliveryTime:
		d.DeliveryTime = value.Int()
	default:
		entry, err := decodeEntry(key, value, 0)
		d.Annotations = append(d.Annotations, entry)
		return err
	}
	return nil
}

func kindOf(annotation Field, otherwise message.Kind) message.Kind {
	if n := annotation.Int(); n >= 0 && n <= int64(message.TempTopic) {
		return message.Kind(n)
	}
	return otherwise
}

func (d *decoder) properties(content Field) error {
	var f [propReplyToGroupID + 1]Field
	if err := content.List(f[:]); err != nil {
		return err
	}
	d.ID, d.CorrelationID = idOf(f[propMessageID]), idOf(f[propCorrelationID])
	d.UserID, d.to, d.Type, d.replyTo = f[propUserID].Bytes(), f[propTo], f[propSubject].String(), f[propReplyTo]
	d.ContentType, d.ContentEncoding = f[propContentType].String(), f[propContentEncoding].String()
	d.Expiration, d.Timestamp = f[propExpiryTime].Int(), f[propCreationTime].Int()
	d.GroupID, d.ReplyToGroup = f[propGroupID].String(), f[propReplyToGroupID].String()
	d.GroupSeq, d.HasGroupSeq = f[propGroupSequence].Uint32(), !f[propGroupSequence].IsNull()
	return nil
}

// idOf reads an id. One of a type that AMQP does not allow there is kept as its bytes.
func idOf(f Field) message.ID {
	value, _ := f.value(message.MaxDepth)
	switch v := value.(type) {
	case nil, string, uint64, message.UUID, []byte:
		return message.ID{Value: v}
	case message.Symbol:
		return message.ID{Value: string(v)}
	}
	return message.ID{Value: []byte(f)}
}

func (d *decoder) data(content Field) error {
	if !content.is(codeBinary8) && !content.IsNull() {
		return ErrMalformed
	}
	body, part := &d.Body, content.Bytes()
	if body.Section == message.NoSection {
		body.Section, body.Data = message.DataSection, slices.Clip(part)
		return nil
	}
	if body.Section != message.DataSection {
		return errMixedBody
	}
	d.split(len(body.Data), len(part))
	body.Data = append(body.Data, part...)
	return nil
}

func (d *decoder) sequence(content Field) error {
	part, err := content.list(1)
	body := &d.Body
	switch {
	case err != nil:
		return err
	case body.Section == message.NoSection:
		body.Section, body.Value = message.SequenceSection, part
		return nil
	case body.Section != message.SequenceSection:
		return errMixedBody
	}
	earlier, _ := body.Value.(message.List)
	d.split(len(earlier), len(part))
	earlier = append(earlier, part...)
	body.Value = earlier
	return nil
}

func (d *decoder) split(earlier, next int) {
	if d.Body.Splits == nil {
		d.Body.Splits = []int{earlier}
	}
	d.Body.Splits = append(d.Body.Splits, next)
}

func (d *decoder) amqpValue(content Field) (err error) {
	switch {
	case d.Body.Section != message.NoSection:
		return errMixedBody
	case content.is(codeString8):
		d.Body.Section, d.Body.Data = message.StringSection, content.Bytes()
	default:
		d.Body.Section = message.ValueSection
		d.Body.Value, err = content.value(0)
	}
	return err
}

// typeOfBody believes the annotation where the body can be of that type, and otherwise goes by the
// body's form, so that a wrong annotation cannot hide content.
func (d *decoder) typeOfBody() message.BodyType {
	natural, others := d.possibleTypes()
	if stated := d.bodyType.Int(); !d.bodyType.IsNull() && stated >= 0 && stated <= int64(message.TextBody) {
		if t := message.BodyType(stated); t == natural || slices.Contains(others, t) {
			return t
		}
	}
	return natural
}

var (
	anyBodyType     = []message.BodyType{message.NoBody, message.ObjectBody, message.MapBody, message.BytesBody, message.StreamBody, message.TextBody}
	binaryBodyTypes = []message.BodyType{message.ObjectBody, message.BytesBody, message.TextBody}
	objectBodyType  = []message.BodyType{message.ObjectBody}
)

func (d *decoder) possibleTypes() (natural message.BodyType, others []message.BodyType) {
	switch d.Body.Section {
	case message.NoSection:
		if d.ContentType == "" {
			return message.NoBody, anyBodyType
		}
		return TypeOfContent(d.ContentType), anyBodyType
	case message.DataSection:
		return TypeOfContent(d.ContentType), binaryBodyTypes
	case message.StringSection:
		return message.TextBody, objectBodyType
	}
	switch d.Body.Value.(type) {
	case nil:
		return message.TextBody, anyBodyType
	case []byte:
		return message.BytesBody, objectBodyType
	case message.Map:
		return message.MapBody, objectBodyType
	case message.List:
		return message.StreamBody, objectBodyType
	}
	return message.ObjectBody, nil
}

// TypeOfContent is how Qpid JMS types a data section.
func TypeOfContent(contentType string) message.BodyType {
	if contentType == "" || contentType == message.BytesContentType {
		return message.BytesBody
	}
	media, _, _ := mime.ParseMediaType(contentType)
	major, minor, _ := strings.Cut(media, "/")
	switch {
	case media == message.JavaObjectContentType:
		return message.ObjectBody
	case message.IsTextual(major + "/" + minor):
		return message.TextBody
	}
	return message.BytesBody
}
