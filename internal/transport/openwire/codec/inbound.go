package codec

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// GreetingStart is how many bytes MayBeGreeting needs. Every protocol that we know answers with at least as many.
const GreetingStart = 5

// MayBeGreeting reports whether the first bytes from a peer are those of a short frame with the type of a greeting.
func MayBeGreeting(start []byte) bool {
	return start[0] == 0 && start[1] == 0 && start[4] == typeWireFormatInfo
}

// Greeting is the broker's first frame.
type Greeting struct {
	Version int32
	Release string // This is the broker's own version, if it gave one.
	// MaxFrameSize is the length past which a frame makes the broker hang up.
	MaxFrameSize int
	// MaxInactivity, unless it is 0, is the longest that the broker lets us stay silent.
	MaxInactivity time.Duration
}

// ReadGreeting reads the broker's first frame.
func ReadGreeting(frame []byte) (Greeting, error) {
	f := fieldsOf(frame)
	if f.Byte() != typeWireFormatInfo || !bytes.Equal(f.Take(len(magic)), []byte(magic)) {
		return Greeting{}, ErrMalformed
	}
	g := Greeting{Version: f.Int32(), MaxFrameSize: math.MaxInt32}
	options, err := new(Decoder).readMap(f.bytes())
	if f.Err() != nil || err != nil {
		return Greeting{}, ErrMalformed
	}
	g.Release, _ = get[string](options, optionProviderNumber)
	limited, stated := get[bool](options, optionLimitsFrames)
	if size, _ := get[int64](options, optionMaxFrameSize); size > 0 && (limited || !stated) {
		g.MaxFrameSize = int(min(size, math.MaxInt32))
	}
	if millis, _ := get[int64](options, optionInactivity); millis > 0 {
		g.MaxInactivity = time.Duration(min(millis, math.MaxInt32)) * time.Millisecond
	}
	return g, nil
}

// Command is what the broker sends besides its greeting and its dispatches. It is one of the types below.
type Command interface{ command() }

type (
	// Response answers the command with an id. Its Exception is nil if that succeeded.
	Response struct {
		To        Call
		Exception *Exception
	}
	// ConnectionError says that a command has failed which asked for no answer, but not which.
	ConnectionError struct{ Exception *Exception }
	// BrokerInfo introduces the broker.
	BrokerInfo struct{ ID, URL string }
	// ConnectionControl lists the URLs of a cluster's brokers, with commas between them, or tells us to leave.
	ConnectionControl struct {
		Brokers string
		Close   bool
	}
	// ConsumerControl is about one of our consumers.
	ConsumerControl struct{ Close bool }
	// Shutdown says that the broker is about to hang up.
	Shutdown struct{}
	// KeepAlive says only that the broker is there.
	KeepAlive struct{}
)

func (Response) command()          {}
func (ConnectionError) command()   {}
func (BrokerInfo) command()        {}
func (ConnectionControl) command() {}
func (ConsumerControl) command()   {}
func (Shutdown) command()          {}
func (KeepAlive) command()         {}

// IsDispatch reports whether a frame is for ReadDispatch. Any other is for ReadCommand.
func IsDispatch(frame framed.Frame) bool { return frame.Data[0] == typeMessageDispatch }

// ReadCommand reads the fields of a command that we have a use for. The result does not share the frame's memory.
func ReadCommand(frame framed.Frame) (c Command, err error) {
	f := fieldsOf(frame.Data)
	commandType := f.Byte()
	f.skip("h")
	switch commandType {
	case typeResponse:
		c = Response{To: Call(f.Int32())}
	case typeExceptionResponse:
		c = Response{To: Call(f.Int32()), Exception: f.exception()}
	case typeConnectionError:
		c = ConnectionError{f.exception()}
	case typeBrokerInfo:
		var info BrokerInfo
		if f.has(typeBrokerID) {
			info.ID = f.string()
		}
		info.URL = f.string()
		c = info
	case typeConnectionControl:
		closes, exits := f.Bool(), f.Bool()
		f.skip("bbb")
		c = ConnectionControl{Close: closes || exits, Brokers: f.string()}
	case typeConsumerControl:
		f.skip("o")
		c = ConsumerControl{Close: f.Bool()}
	case typeShutdownInfo:
		c = Shutdown{}
	case typeKeepAliveInfo:
		c = KeepAlive{}
	default:
		return nil, fmt.Errorf("the broker sent an unexpected command, of type %d", commandType)
	}
	if f.Err() != nil {
		return nil, fmt.Errorf("%w in a command of type %d", ErrMalformed, commandType)
	}
	return c, nil
}
