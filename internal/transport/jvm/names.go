package jvm

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// writeDestination gives the client a name as the user wrote it. We have taken queue:// for a prefix of our own, but in
// IBM's queue:///Q?targetClient=1 it is part of the name.
func (c *conn) writeDestination(r *request, d message.Destination) {
	var bits uint8
	lasting := message.Queue
	if d.Kind == message.Topic || d.Kind == message.TempTopic {
		bits, lasting = bitTopic, message.Topic
	}
	if d.Kind.Temporary() {
		bits |= bitTemporary
	}
	name, quirks := d.Name, &c.broker.Provider.Java
	switch {
	case d.Lookup:
		bits |= bitLookup
	case !quirks.URIs && !quirks.TakesAnyURI, strings.Contains(name, "://"):
	case strings.HasPrefix(name, "/"):
		name = lasting.Prefix() + name
	case quirks.URIs:
		if path, _, hasOptions := strings.Cut(name, "?"); lasting == message.Topic || strings.Contains(path, "/") {
			name = lasting.Prefix() + name
		} else if hasOptions {
			name = lasting.Prefix() + "/" + name
		}
	}
	if d.IsZero() {
		name = ""
	}
	r.int8(bits).string(name)
}

// readDestination is the reverse of writeDestination.
func (c *conn) readDestination(f *fields) message.Destination {
	bits, name := f.int8(), f.string()
	lasting, temporary := message.Queue, message.TempQueue
	if bits&bitTopic != 0 {
		lasting, temporary = message.Topic, message.TempTopic
	}
	if c.broker.Provider.Java.URIs {
		name = strings.TrimPrefix(name, lasting.Prefix())
	}
	if bits&bitTemporary != 0 {
		return message.Destination{Kind: temporary, Name: name}
	}
	return message.Destination{Kind: lasting, Name: name}
}
