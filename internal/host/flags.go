package host

import (
	"context"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// part is Benthos's own type of a message. Its error is the flag that a failed processor leaves on it.
type part[Part any] interface {
	comparable
	GetContext() context.Context
	WithContext(context.Context) Part
	ErrorGet() error
	ErrorSet(error)
	AsStructured() (any, error)
	HasStructured() bool
	AsBytes() []byte
	HasBytes() bool
	SetBytes([]byte) Part
	ShallowCopy() Part
	MetaGetStr(key string) string
}

func publicMessage[Part any](message Part) *service.Message {
	return any(service.NewInternalMessage).(func(Part) *service.Message)(message)
}

// some is a set of messages.
type some[Part comparable] map[Part]bool

func (s some[Part]) has(message Part) bool { return s[message] }

// handledKey finds the failure that the config has handled in a message's context. The flag itself stays as it is, since
// later steps may still ask about it, and a new failure replaces it.
type handledKey struct{}

// failed reports whether a message carries a failure that nothing has handled.
func failed[Part part[Part]](message Part) bool {
	flag := message.ErrorGet()
	if flag == nil {
		return false
	}
	seen, _ := message.GetContext().Value(handledKey{}).(error)
	return seen == nil || !errors.Is(flag, seen)
}

// fail flags a message as a processor would. It keeps an earlier failure that nothing has handled, which is the first cause.
func fail[Part part[Part]](message Part, log *service.Logger, err error) {
	if !failed(message) {
		message.ErrorSet(err)
		log.Error(err.Error())
	}
}

func flagged[Part part[Part]](message Part) bool { return message.ErrorGet() != nil }

// handled returns the messages of a batch with their present failures marked as handled.
func handled[Batch ~[]Part, Part part[Part]](batch Batch) Batch {
	marked := make(Batch, len(batch))
	for i, message := range batch {
		if marked[i] = message; failed(message) {
			marked[i] = message.WithContext(context.WithValue(message.GetContext(), handledKey{}, message.ErrorGet()))
		}
	}
	return marked
}
