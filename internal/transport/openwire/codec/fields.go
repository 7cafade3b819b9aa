package codec

import (
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// fields reads the fields of a frame. What it gives lies in the frame, and is nil for a null.
type fields struct{ framed.Cursor }

func fieldsOf(data []byte) fields { return fields{framed.NewCursor(data)} }

func (f *fields) text() []byte {
	if !f.Bool() {
		return nil
	}
	return f.Take(int(f.Uint16()))
}

func (f *fields) string() string { return stringFromJava(f.text()) }

func (f *fields) bytes() []byte {
	if !f.Bool() {
		return nil
	}
	return f.Sized()
}

// has reads the start of an object that is null or of one type, and reports whether its fields follow.
func (f *fields) has(objectType byte) bool {
	if !f.Bool() {
		return false
	}
	if f.Byte() != objectType {
		f.Fail(ErrMalformed)
	}
	return f.Err() == nil
}

// since gives the bytes that have been read since Rest gave start.
func (f *fields) since(start []byte) []byte {
	if f.Err() != nil {
		return nil
	}
	n := len(start) - f.Len()
	return start[:n:n]
}

// Address is a destination as it is encoded. The empty Address is none.
type Address []byte

// addressHead is the size of an address's two flags, its type and its length.
const addressHead = 5

func (f *fields) address() Address {
	start := f.Rest()
	if !f.Bool() {
		return nil
	}
	if t := f.Byte(); t < typeQueue || t > typeTempTopic || f.text() == nil {
		f.Fail(ErrMalformed)
	}
	return f.since(start)
}

func (a Address) destination() message.Destination {
	if len(a) == 0 {
		return message.Destination{}
	}
	return message.Destination{Kind: message.Kind(a[1] - typeQueue), Name: stringFromJava(a[addressHead:])}
}

// consumer reads a consumer's id, and gives its number within the session.
func (f *fields) consumer() int64 {
	if !f.has(typeConsumerID) {
		f.Fail(ErrMalformed)
	}
	f.text()
	f.Int64()
	return f.Int64()
}

// Exception is a Java exception, as two pieces of text. They may quote a password or a message.
type Exception struct{ Class, Message string }

// Is reports whether the exception's class has a name, in whatever package.
func (e *Exception) Is(name string) bool { return strings.HasSuffix(e.Class, "."+name) }

func (f *fields) exception() *Exception {
	if !f.Bool() {
		return &Exception{}
	}
	return &Exception{Class: f.string(), Message: f.string()}
}

// layouts describes the objects that we only pass over. An advisory message holds a whole command, for example. Each letter is
// a field: h is a command's header, b a byte or a flag, i an int, l a long, s a string, d bytes, o an object and a an array.
var layouts = [256]string{
	typeBrokerInfo:             "hosasbbbbblss",
	typeConnectionInfo:         "hosssabbbbbs",
	typeSessionInfo:            "ho",
	typeConsumerInfo:           "hoboiibsssbbbbaobbba",
	typeProducerInfo:           "hooabi",
	typeDestinationInfo:        "hoobla",
	typeRemoveSubscriptionInfo: "hoss",
	typeRemoveInfo:             "hol",
	typeMessage:                messageLayout,
	typeBytesMessage:           messageLayout,
	typeMapMessage:             messageLayout,
	typeObjectMessage:          messageLayout,
	typeStreamMessage:          messageLayout,
	typeTextMessage:            messageLayout,
	typeBlobMessage:            messageLayout + blobLayout,
	typeNetworkBridgeFilter:    "oii",
	typeQueue:                  "s",
	typeTopic:                  "s",
	typeTempQueue:              "s",
	typeTempTopic:              "s",
	typeMessageID:              "soll",
	typeLocalTransactionID:     "lo",
	typeXATransactionID:        "idd",
	typeConnectionID:           "s",
	typeSessionID:              "sl",
	typeConsumerID:             "sll",
	typeProducerID:             "sll",
	typeBrokerID:               "s",
}

const (
	messageLayout = "hoooooosisblbolsddoobialsbballb"
	blobLayout    = "ssb"
)

// skip passes over fields with a layout.
func (f *fields) skip(layout string) { f.skipWithin(layout, 0) }

func (f *fields) skipWithin(layout string, depth int) {
	for i := 0; i < len(layout) && f.Err() == nil; i++ {
		switch layout[i] {
		case 'h':
			f.Take(5)
		case 'b':
			f.Take(1)
		case 'i':
			f.Take(4)
		case 'l':
			f.Take(8)
		case 's':
			f.text()
		case 'd':
			f.bytes()
		case 'o':
			f.skipObject(depth)
		case 'a':
			if f.Bool() {
				for range f.Count(int(f.Uint16()), 1) {
					f.skipObject(depth)
				}
			}
		}
	}
}

func (f *fields) skipObject(depth int) {
	if !f.Bool() {
		return
	}
	layout := layouts[f.Byte()]
	if layout == "" || depth >= message.MaxDepth {
		f.Fail(ErrMalformed)
	}
	f.skipWithin(layout, depth+1)
}
