package convert

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/message/envelope"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Encoder turns Benthos messages into JMS messages. It is safe for concurrent use.
type Encoder struct {
	// idPrefix starts every id that this encoder makes, and no other's. It begins with "ID:", and
	// holds only letters, digits and colons.
	idPrefix string
	lastID   atomic.Uint64

	Format   Format
	bodyType message.BodyType // NoBody stands for auto
	headers  []header
	fields   []headerField
	excluded []string
	// vendorProperties lists those that are to be sent on, and throughJava is set where a vendor's client will send them.
	vendorProperties []string
	throughJava      bool
	// Joined is set where the messages commit with their epoch, which alone can send on a body that is Kept.
	Joined bool
	// Adjust, if set, may change what a message has inherited, before the config's header fields apply.
	Adjust func(m *message.Message, from *service.Message, f Format) error
	// Log, if set, is told of what a pipeline sets and the encoder leaves out.
	Log *service.Logger

	ownWarning, scheduleWarning sync.Once
}

// NoOriginal stands in for the original of a message that came from elsewhere.
var NoOriginal message.Message

// ReadEncoder reads MessageFields, and ReplyToField if the component has it.
func ReadEncoder(r *fields.Reader, resolve func(string) (message.Destination, error)) *Encoder {
	e := &Encoder{idPrefix: "ID:" + rand.Text() + ":", headers: headerTable(resolve), Format: ReadFormat(r)}
	e.bodyType, _ = message.ParseBodyType(r.Choice(fieldMessageType, messageTypeAuto, "text", "bytes", "map", "stream"))
	r.AtStart().Require(e.Format != FormatEnvelope || e.bodyType == message.NoBody,
		fieldMessageType, "must be auto with format envelope: set bodyType in the envelope instead")
	e.fields = readHeaderFields(r, e.headers)
	e.excluded = fields.Read(r, fieldMetadata+".exclude_prefixes", r.Conf.FieldStringList)
	e.vendorProperties = fields.Read(r, fieldVendorProperties, r.Conf.FieldStringList)
	e.throughJava = connection.UsesJava(r)
	for _, name := range e.vendorProperties {
		r.Require(provider.IsVendorProperty(name), fieldVendorProperties, "must hold names that start with JMS_: other properties are sent on anyway")
	}
	return e
}

// Encode gives a fresh message for each of the batch, or fails them all. To is unset unless an
// envelope gave it. The caller may change a message's fields and its list of properties, but not
// the bytes and values in them, which may be shared.
func (e *Encoder) Encode(batch service.MessageBatch) (out []*message.Message, err error) {
	encode := e.Encoding(batch)
	out = make([]*message.Message, len(batch))
	for i := range batch {
		if out[i], err = encode(i); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// Encoding returns a function that does the work of Encode for one message of the batch at a time.
func (e *Encoder) Encoding(batch service.MessageBatch) func(index int) (*message.Message, error) {
	values := make([]*fields.Texts, len(e.fields))
	for i, f := range e.fields {
		values[i] = f.value.In(batch)
	}
	now := time.Now().UnixMilli()
	return func(i int) (*message.Message, error) {
		m, err := e.encodeOne(batch[i], i, values, now)
		if err == nil {
			return m, nil
		}
		if original := OriginalOf(batch[i]); original != nil && !original.ID.IsZero() {
			return nil, fmt.Errorf("cannot send message %q: %w", original.ID.MessageID(), err)
		}
		return nil, fmt.Errorf("cannot send message %d of %d: %w", i+1, len(batch), err)
	}
}

func (e *Encoder) encodeOne(
	msg *service.Message, index int, values []*fields.Texts, now int64,
) (m *message.Message, err error) {
	texts := make([]string, 0, 8)
	for _, value := range values {
		text, err := value.TryString(index)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}

	if e.Format == FormatEnvelope {
		m, err = e.fromEnvelope(msg)
	} else {
		m, err = e.fromBody(msg, texts)
	}
	if err == nil && !m.Body.Kept.IsZero() && !e.Joined {
		err = message.ErrKept
	}
	if err == nil && e.Adjust != nil {
		err = e.Adjust(m, msg, e.Format)
	}
	if err != nil {
		return nil, err
	}

	e.passTraceOn(m, msg)

	// Delays and lifetimes count from now, even for an envelope that brings its own timestamp.
	created := cmp.Or(m.Timestamp, now)
	m.Timestamp = now
	for i, f := range e.fields {
		if texts[i] == "" {
			continue
		}
		if err := f.set(m, texts[i]); err != nil {
			return nil, fmt.Errorf("%s %w", f.field, err)
		}
	}
	m.Timestamp = created
	if m.ID.IsZero() {
		var buf [64]byte
		m.ID.Value = string(strconv.AppendUint(append(buf[:0], e.idPrefix...), e.lastID.Add(1), 10))
		m.MadeUpID = true
	}
	return m, mendText(m)
}

// fromEnvelope gives the message of an envelope, less what only a broker may say.
func (e *Encoder) fromEnvelope(msg *service.Message) (*message.Message, error) {
	payload, err := Payload(msg)
	if err != nil {
		return nil, err
	}
	m, err := envelope.Unmarshal(payload)
	if err != nil {
		return nil, err
	}
	m.UserID, m.Redeliveries, m.FirstAcquirer = nil, 0, false
	e.unmark(m, OriginalOf(msg))
	if err := flattenProperties(m.Properties); err != nil {
		return nil, err
	}
	if m.Body.Type == message.ObjectBody && m.Body.Section == message.DataSection && m.ContentType == "" {
		m.ContentType = message.JavaObjectContentType
	}
	return m, nil
}

// fromBody makes a message of a payload and its metadata. texts holds the values of e.fields.
func (e *Encoder) fromBody(msg *service.Message, texts []string) (*message.Message, error) {
	original := cmp.Or(OriginalOf(msg), &NoOriginal)
	m := &message.Message{
		Persistent:  true,
		Priority:    message.DefaultPriority,
		Annotations: inheritedAnnotations(original),
	}
	for _, h := range e.headers {
		if h.key == "" {
			continue
		}
		if v, ok := e.metadata(msg, h.key); ok && v != nil && v != "" && !e.overridden(h, texts) {
			if err := h.set(m, v); err != nil {
				return nil, fmt.Errorf("metadata %q %w", h.key, err)
			}
		}
	}
	if id, found := e.stableID(msg); found {
		m.ID.Value = id
	}
	if utf8.ValidString(original.GroupID) && m.GroupID == groupOf(original.GroupID) {
		m.GroupID = original.GroupID // A group that a JMS sender chose keeps its id, even with NUL in it.
	}
	if m.ReplyTo == original.ReplyTo && !e.overridden(header{field: FieldReplyTo}, texts) {
		m.ReplyToGroup = original.ReplyToGroup
	}
	source := bodySource{restorer: &restorer{original: original}, msg: msg}
	if err := e.setBody(m, &source); err != nil {
		return nil, err
	}
	return m, e.setProperties(m, msg, source.restorer)
}

// overridden reports whether the config sets a header, so that its metadata need not even be valid.
func (e *Encoder) overridden(h header, texts []string) bool {
	i := slices.IndexFunc(e.fields, func(f headerField) bool { return f.field == h.field })
	return i >= 0 && texts[i] != ""
}

func (e *Encoder) setBody(m *message.Message, s *bodySource) (err error) {
	if s.original != &NoOriginal {
		s.incoming, s.hasIncoming = s.original.Body.Type, true
		s.compare()
	}
	if v, _ := e.metadata(s.msg, MetaBodyType); HeaderText(v) != "" {
		s.incoming, s.hasIncoming = message.ParseBodyType(HeaderText(v))
		if !s.hasIncoming {
			return errors.New(`metadata "` + MetaBodyType + `" must be none, text, bytes, map, stream or object`)
		}
	}
	v, _ := e.metadata(s.msg, metaContentType)
	s.contentType = HeaderText(v)

	if e.bodyType == message.NoBody {
		m.Body, err = s.auto()
	} else if m.Body, err = s.forced(e.bodyType); err != nil {
		err = fmt.Errorf("%s is %s, but %w", fieldMessageType, e.bodyType, err)
	}
	m.Body.Splits = nil // Java clients read only one of several sections
	m.ContentType = agreeingContentType(m.Body, s.contentType)
	if s.unchanged {
		// The encoding and the footers describe the received payload, so they would be false of a changed one.
		m.ContentEncoding, m.Footers = s.original.ContentEncoding, s.original.Footers
	}
	return err
}

// metadata gives the value of a key that is not excluded.
func (e *Encoder) metadata(msg *service.Message, key string) (any, bool) {
	v, ok := msg.MetaGetMut(key)
	if !ok || startsWithAny(key, e.excluded) {
		return nil, false
	}
	return v, true
}

// Sets reports whether the config has a value for a header field.
func (e *Encoder) Sets(field string) bool {
	return slices.ContainsFunc(e.fields, func(f headerField) bool { return f.field == field })
}
