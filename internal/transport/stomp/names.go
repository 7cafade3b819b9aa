package stomp

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// The headers with which JMS brokers extend STOMP.
const (
	correlationHeader = "correlation-id"
	replyToHeader     = "reply-to"
	typeHeader        = "type"
	persistentHeader  = "persistent"
	priorityHeader    = "priority"
	timestampHeader   = "timestamp"
	expiresHeader     = "expires"
	redeliveredHeader = "redelivered"
	groupHeader       = "JMSXGroupID"
	groupSeqHeader    = "JMSXGroupSeq"
	userHeader        = "JMSXUserID"
	// bodyTypeHeader stays on a message. So when our own text looks blanked or misread, this header shows that it is
	// not.
	bodyTypeHeader = "amq-msg-type"

	// These hold what an AMQP message has and a JMS message lacks, in the ActiveMQ brokers' mapping.
	amqpContentTypeHeader = "JMS_AMQP_ContentType"
	amqpEncodingHeader    = "JMS_AMQP_ContentEncoding"
	amqpReplyGroupHeader  = "JMS_AMQP_ReplyToGroupID"
	amqpPropertiesHeader  = "JMS_AMQP_PROPERTIES"
	amqpSectionHeader     = "JMS_AMQP_ORIGINAL_ENCODING"
)

// reservedHeaders lists the headers that mean something to some broker. It is the same for all of them, so
// that a property keeps one spelling wherever it travels. A final * stands for any ending.
var reservedHeaders = []string{
	frame.Destination, frame.Receipt, frame.ReceiptId, frame.Transaction, frame.ContentLength,
	frame.ContentType, frame.Ack, frame.Subscription, frame.MessageId,
	correlationHeader, replyToHeader, typeHeader, persistentHeader, priorityHeader, timestampHeader,
	expiresHeader, redeliveredHeader, bodyTypeHeader, groupHeader, groupSeqHeader, userHeader,
	"destination-type", "original-destination", "transformation", "transformation-error", "browser",
	"expiration", "content-encoding", "user-id", "ingress-timestamp", "scheduledJobId", "amqMessageId",
	"JMSCorrelationID", "JMSDeliveryMode", "JMSDeliveryTime", "JMSDestination", "JMSExpiration",
	"JMSMessageID", "JMSPriority", "JMSRedelivered", "JMSReplyTo", "JMSTimestamp", "JMSType",
	"JMSXDeliveryCount", "NATIVE_MESSAGE_ID",
	"AMQ_SCHEDULED_*", "_AMQ*", "__AMQ*", "__HDR_*", "JMS_AMQP_*", "activemq.*", "amqp-*", "x-queue-*",
	"app-id", "durable", "auto-delete", "exclusive", "prefetch-count", "x-delivery-count", "x-message-ttl", "x-expires", "x-max-*", "x-dead-letter-*",
	escapedPrefix + "*",
}

// plainName reports whether a header name needs no STOMP escapes, which Classic applies to values only.
func plainName(name string) bool {
	return name != "" && utf8.ValidString(name) && !strings.ContainsAny(name, ":\\\r\n\x00")
}

// escapedPrefix starts the header of a property that cannot travel under its own name.
const escapedPrefix = "stompEscaped_"

// propertyHeader returns the header that carries a property. An escaped name is a Java identifier,
// with a dollar sign and two hex digits for each byte that could not be part of one.
func propertyHeader(name string) string {
	if plainName(name) && !provider.Listed(reservedHeaders, name) {
		return name
	}
	escaped := []byte(escapedPrefix)
	for _, b := range []byte(name) {
		if r := rune(b); b < utf8.RuneSelf && (b == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)) {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "$%02X", b)
		}
	}
	return string(escaped)
}

// propertyName is the reverse of propertyHeader. A header that it could not have made is left alone.
func propertyName(header string) string {
	if escaped, ok := strings.CutPrefix(header, escapedPrefix); ok {
		name, err := url.PathUnescape(strings.ReplaceAll(escaped, "$", "%"))
		if err == nil && propertyHeader(name) == header {
			return name
		}
	}
	return header
}

// codec translates between messages and one connection's frames.
type codec struct {
	*provider.STOMPQuirks
	title      string
	replacesID bool
	obeys      []string // These properties keep their names, since the broker is meant to act on them.
	names      provider.Names
	v11        bool   // the connection speaks STOMP 1.1
	idPrefix   string // starts the names of this connection's temporary queues
}

// address returns the destination header for dest.
func (c *codec) address(dest message.Destination) (string, error) {
	if i := strings.IndexAny(dest.Name, c.NameSyntax); i >= 0 {
		return "", fmt.Errorf("%s does not read %q as part of a name; choose a name without it", c.title, dest.Name[i])
	}
	switch {
	case dest.IsZero():
		return "", errors.New("the name is empty")
	case dest.Name != strings.TrimSpace(dest.Name), strings.ContainsFunc(dest.Name, unicode.IsControl):
		return "", errors.New("a name cannot hold control characters, or start or end with white space")
	case c.Escaping == provider.SlashEscaping && strings.Contains(dest.Name, "%2F"):
		return "", fmt.Errorf("%s reads %%2F in a name as a slash over STOMP; use AMQP", c.title)
	case dest.Kind == c.TempKind && strings.HasPrefix(dest.Name, c.idPrefix):
		return c.TempPrefix + dest.Name, nil
	case dest.Kind == message.TempTopic && strings.HasPrefix(dest.Name, c.idPrefix):
		return c.TempTopicPrefix + dest.Name, nil
	}
	return c.Address(dest), nil
}

// replyAddress returns the reply-to header for dest.
func (c *codec) replyAddress(dest message.Destination) (string, error) {
	address, err := c.address(dest)
	if prefix := c.ReplyPrefixes[dest.Kind]; prefix != "" {
		address = prefix + dest.Name
	} else if c.ReplyQueuePrefix != "" && isQueue(dest) {
		address = dest.Name
		if strings.Contains(address, "/") { // The broker would take it for an address, and hang up.
			address = c.ReplyQueuePrefix + address
		}
	}
	return address, err
}

// destination is the reverse of address. It reports false for what cannot be one of the broker's addresses.
func (c *codec) destination(address string, kind message.Kind) (message.Destination, bool) {
	if name, ok := strings.CutPrefix(address, c.TempPrefix); ok && strings.HasPrefix(name, c.idPrefix) {
		return message.Destination{Kind: c.TempKind, Name: name}, true
	}
	dest := c.Destination(address, kind)
	return dest, strings.HasPrefix(address, c.Prefixes[dest.Kind])
}

// replyDestination is the reverse of replyAddress.
func (c *codec) replyDestination(address string) (message.Destination, bool) {
	for kind, prefix := range c.ReplyPrefixes {
		if name, ok := strings.CutPrefix(address, prefix); ok && prefix != "" {
			return message.Destination{Kind: message.Kind(kind), Name: name}, true
		}
	}
	if name, ok := strings.CutPrefix(address, c.AMQPTopicPrefix); ok && c.AMQPTopicPrefix != "" {
		if name, err := url.PathUnescape(name); err == nil {
			return message.Destination{Kind: message.Topic, Name: name}, true
		}
	}
	if name, ok := strings.CutPrefix(address, c.ReplyQueuePrefix); ok && c.ReplyQueuePrefix != "" {
		return c.bareReplyQueue(name), true
	}
	return c.destination(address, message.Queue)
}
