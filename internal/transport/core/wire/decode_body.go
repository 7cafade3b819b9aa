package wire

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// EncodedLimit is the most that a message within a limit can take on the wire, where ASCII doubles.
func EncodedLimit(limit int64) int64 { return 2 * limit }

func (s *decoding) body(bodyType byte, in *Delivery) error {
	b := &s.Message.Body
	b.Type = jmsTypeOf(bodyType)
	data, borrowed := in.Body, in.Borrowed
	if int64(len(data)) < in.BodySize || s.Size > EncodedLimit(s.Limit) {
		return s.tooLarge()
	}
	if s.compressed {
		inflated, err := framed.Inflate(data, EncodedLimit(s.Limit))
		if errors.Is(err, framed.ErrInflatesTooFar) {
			return transport.TooLargeInflated(s.Limit)
		} else if err != nil {
			return err
		}
		s.Size += int64(len(inflated) - len(data))
		data, borrowed = inflated, false
	}
	if b.Type == message.NoBody {
		b.Type = typeOfUntyped(data)
	}
	s.dropCopiedMarks(data)
	if s.section != int16(sectionAbsent) {
		if err := s.content(data, borrowed); err != nil {
			*b = message.Body{Type: b.Type}
			return err
		}
	}
	err := s.mendConverted()
	if s.Size > s.Limit {
		err = s.tooLarge()
	} else if s.Size+s.Expansion > s.Limit {
		err = transport.TooLargeDecoded(s.Size+s.Expansion, s.Limit)
	}
	if err != nil {
		*b = message.Body{Type: b.Type}
	}
	return err
}

func jmsTypeOf(bodyType byte) message.BodyType {
	switch bodyType {
	case bodyNone:
		return message.NoBody
	case bodyObject:
		return message.ObjectBody
	case bodyText:
		return message.TextBody
	case bodyMap:
		return message.MapBody
	case bodyStream:
		return message.StreamBody
	}
	return message.BytesBody
}

// blank reports whether a body has nothing but the zeros that Artemis's client writes in place of an empty one.
func blank(data []byte) bool { return len(data) == 0 || string(data) == "\x00\x00\x00\x00" }

// typeOfUntyped finds a type for a body that a program wrote with Core's own API, so that no content is hidden.
func typeOfUntyped(data []byte) message.BodyType {
	if blank(data) {
		return message.NoBody
	}
	if c := framed.NewCursor(data); c.Byte() == 1 && readUnits(&c) != nil && c.Len() == 0 {
		return message.TextBody
	}
	return message.BytesBody
}

func (s *decoding) content(data []byte, borrowed bool) (err error) {
	c, b := framed.NewCursor(data), &s.Message.Body
	switch b.Type {
	case message.TextBody:
		if b.Section = message.ValueSection; len(data) > 0 && c.Bool() {
			units := readUnits(&c)
			*b = message.Text(appendUTF8(make([]byte, 0, len(units)/2), units))
			s.Size += int64(len(b.Data) - len(units))
		}
	case message.ObjectBody:
		if s.Message.ContentType = message.JavaObjectContentType; len(data) > 0 {
			data = c.Sized()
		}
		fallthrough
	case message.BytesBody:
		if b.Section, b.Data = message.DataSection, data; borrowed {
			b.Data = bytes.Clone(data)
		}
	case message.MapBody:
		b.Section = message.ValueSection
		b.Value, err = s.entries(&c)
	case message.StreamBody:
		b.Section = message.ValueSection
		b.Value, err = s.items(&c)
	}
	if c.Err() != nil {
		return fmt.Errorf("its %s body is malformed: %w", b.Type, c.Err())
	}
	return err
}

func (s *decoding) entries(c *framed.Cursor) (message.Map, error) {
	count := 0
	if c.Len() > 0 && c.Bool() {
		count = c.Count(int(c.Int32()), leastEntry)
	}
	if err := s.afford(2 * count); err != nil {
		return nil, err
	}
	entries := make(message.Map, count)
	for i := range entries {
		entries[i] = message.Entry{Key: readSimple(c), Value: readValue(c)}
	}
	return entries, nil
}

func (s *decoding) items(c *framed.Cursor) (message.List, error) {
	items := message.List{}
	if blank(c.Rest()) {
		return items, nil
	}
	for c.Len() > 0 {
		if err := s.afford(1); err != nil {
			return nil, err
		}
		items = append(items, readItem(c))
	}
	return items, nil
}
