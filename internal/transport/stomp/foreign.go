package stomp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// This file is for brokers whose messages are not JMS messages, so that fields have other names and
// units, and a body has no type.

const plainText = "text/plain"

// takeEncodedType removes the type header that marks an encoded body, and reports whether there was one.
func (c *codec) takeEncodedType(f *inbound) bool {
	i := slices.Index(f.headers, header{typeHeader, c.EncodedType})
	if c.EncodedType == "" || i < 0 {
		return false
	}
	f.headers = slices.Delete(f.headers, i, i+1)
	return true
}

// expansion gives how much an encoded body will grow as it is decoded. If that would take it past the limit, the frame
// becomes unreadable instead, unless it is worn.
func (c *codec) expansion(f *inbound, limit int64, worn bool) int64 {
	if c.EncodedType == "" || !slices.Contains(f.headers, header{typeHeader, c.EncodedType}) {
		return 0
	}
	expansion := amqpcodec.Expansion(f.body)
	if size := int64(len(f.body)) + expansion; size > limit && !worn {
		f.unreadable = transport.TooLargeDecoded(size, limit)
		return 0
	}
	return expansion
}

// encodedBody reads a body that is still the sections which an AMQP client sent.
func (c *codec) encodedBody(f *inbound) (message.Body, error) {
	sent, err := amqpcodec.DecodeMessage(f.body, message.Destination{}, &c.Dialect)
	if err != nil {
		return message.Body{}, fmt.Errorf("its body is marked as AMQP but is not: %w", err)
	}
	return sent.Body, nil
}

// addEncodedBody is the reverse of encodedBody. It serves only for a renewal, since Java would no longer know the body's
// type.
func (h *sendHeaders) addEncodedBody(m *message.Message) []byte {
	var w amqpcodec.Writer
	h.refuse(w.Body(&m.Body))
	h.add(frame.ContentLength, strconv.Itoa(len(w.Buf)))
	h.add(typeHeader, h.EncodedType)
	h.addIfSet(frame.ContentType, m.ContentType)
	return w.Buf
}

// bodyByContent types a body as Qpid JMS does when it reads the same message over AMQP.
func bodyByContent(data []byte, contentType string) message.Body {
	body := message.Bytes(data)
	body.Type = amqpcodec.TypeOfContent(contentType)
	if body.Type == message.TextBody && message.Charset(contentType) == "" && !utf8.Valid(data) {
		body.Type = message.BytesBody
	}
	return body
}

// contentTypeFor gives the content type by which a reader will know the type of a body.
func (h *sendHeaders) contentTypeFor(bodyType message.BodyType, contentType string) string {
	if bodyType == message.TextBody && contentType == "" {
		return plainText
	}
	if bodyType == message.TextBody && amqpcodec.TypeOfContent(contentType) != message.TextBody {
		h.refuse(fmt.Errorf("%s tells text by its content type over STOMP, and this one is not that of text; use AMQP, or set message_type to bytes", h.title))
	}
	return contentType
}

func (h *sendHeaders) addTimes(m *message.Message) {
	switch {
	case m.Expiration == 0:
	case h.TimeToLiveHeader != "":
		h.add(h.TimeToLiveHeader, strconv.FormatInt(max(1, m.Expiration-time.Now().UnixMilli()), 10))
	default:
		h.add(expiresHeader, strconv.FormatInt(m.Expiration, 10))
	}
	if m.Timestamp != 0 && h.KeepsTimestamp {
		h.add(timestampHeader, strconv.FormatInt(m.Timestamp/h.timestampUnit(), 10))
	}
}

// timestampUnit is in milliseconds.
func (c *codec) timestampUnit() int64 {
	if c.TimestampInSeconds {
		return 1000
	}
	return 1
}

// setCounted reads a header that holds a time to live or a count of deliveries into m, and reports whether h was one.
func (c *codec) setCounted(m *message.Message, h header) bool {
	if h.name == "" || (h.name != c.TimeToLiveHeader && h.name != c.DeliveryCountHeader) {
		return false
	}
	n, err := strconv.ParseUint(h.value, 10, 32)
	if h.name == c.TimeToLiveHeader {
		return setIf(err == nil, &m.Expiration, time.Now().UnixMilli()+int64(n))
	}
	return setIf(err == nil, &m.Redeliveries, max(m.Redeliveries, uint32(n)))
}

// bareReplyQueue reads a reply-to header that is a queue's name alone.
func (c *codec) bareReplyQueue(name string) message.Destination {
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	if starts(productPrefix) || slices.ContainsFunc(c.TempNames, starts) {
		return message.Destination{Kind: message.TempQueue, Name: name}
	}
	return message.Destination{Name: name}
}
