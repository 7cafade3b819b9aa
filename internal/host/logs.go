package host

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/mask"
)

// logger is Benthos's interface of a logger. That is internal, and L stands for it.
type logger[L any] interface {
	WithFields(map[string]string) L
	With(...any) L
	Fatal(string, ...any)
	Error(string, ...any)
	Warn(string, ...any)
	Info(string, ...any)
	Debug(string, ...any)
	Trace(string, ...any)
}

// level has the numbers of logrus, which Benthos logs with.
type level uint64

const (
	levelFatal level = iota + 1
	levelError
	levelWarn
	levelInfo
	levelDebug
	levelTrace
)

// maskedLogger masks each line and each field before a logger gets it, and so before any format has escaped it.
type maskedLogger[L logger[L]] struct {
	inner L
	// finest is the last level that is logged. Benthos logs each batch at levelTrace, which must cost nothing.
	finest level
	watching
}

// watching is what a logger looks out for. Either may be nil.
type watching struct {
	// listening is called when the HTTP server is about to listen.
	listening func()
	// relayed recognises a line that holds the words of another program.
	relayed func(format string, args []any) bool
}

// maskLogger wraps a logger of Benthos's type. The first argument only supplies that type.
func maskLogger[M interface{ Logger() L }, L logger[L]](_ func(M) *service.Resources, plain reflect.Value, w watching) reflect.Value {
	inner := plain.Interface().(L)
	masked := maskedLogger[L]{inner, finestLevel(inner), w}.around(inner)
	return reflect.ValueOf(&masked).Elem()
}

// finestLevel assumes that a program's own logger takes everything.
func finestLevel(plain any) level {
	if entry, ok := hidden(plain, "entry"); ok {
		if logrus, ok := hidden(entry.Interface(), "Logger"); ok {
			if finest, ok := hidden(logrus.Interface(), "Level"); ok && finest.CanUint() {
				return level(finest.Uint())
			}
		}
	}
	return levelTrace
}

// around gives another logger the same treatment. If Benthos's interface has grown, it panics as any service starts.
func (m maskedLogger[L]) around(inner L) L {
	m.inner = inner
	return any(&m).(L)
}

func (m *maskedLogger[L]) WithFields(fields map[string]string) L {
	fields = maps.Clone(fields)
	for name, value := range fields {
		fields[name] = mask.Text(value)
	}
	return m.around(m.inner.WithFields(fields))
}

func (m *maskedLogger[L]) With(pairs ...any) L {
	pairs = slices.Clone(pairs)
	for i := 1; i < len(pairs); i += 2 {
		pairs[i] = maskField(pairs[i])
	}
	return m.around(m.inner.With(pairs...))
}

// maskField takes what the fields_mapping of a log processor can give.
func maskField(value any) any {
	switch value := value.(type) {
	case string:
		return mask.Text(value)
	case []any:
		masked := make([]any, len(value))
		for i, element := range value {
			masked[i] = maskField(element)
		}
		return masked
	case map[string]any:
		masked := make(map[string]any, len(value))
		for name, element := range value {
			masked[name] = maskField(element)
		}
		return masked
	}
	return value
}

func (m *maskedLogger[L]) Fatal(format string, args ...any) { m.inner.Fatal("%s", line(format, args)) }
func (m *maskedLogger[L]) Error(format string, args ...any) { m.log(levelError, L.Error, format, args) }
func (m *maskedLogger[L]) Warn(format string, args ...any)  { m.log(levelWarn, L.Warn, format, args) }
func (m *maskedLogger[L]) Debug(format string, args ...any) { m.log(levelDebug, L.Debug, format, args) }
func (m *maskedLogger[L]) Trace(format string, args ...any) { m.log(levelTrace, L.Trace, format, args) }

func (m *maskedLogger[L]) Info(format string, args ...any) {
	if m.listening != nil && strings.HasPrefix(format, "Listening for HTTP requests") {
		m.listening()
	}
	m.log(levelInfo, L.Info, format, args)
}

func (m *maskedLogger[L]) log(at level, write func(L, string, ...any), format string, args []any) {
	switch {
	case at > m.finest:
	case m.relayed != nil && m.relayed(format, args):
		write(m.inner, "%s", mask.Text(mask.Relayed+line(format, args)))
	default:
		write(m.inner, "%s", line(format, args))
	}
}

// line follows Benthos in taking a format with no arguments as it stands.
func line(format string, args []any) string {
	text := strings.TrimSuffix(format, "\n")
	if len(args) > 0 {
		text = fmt.Sprintf(text, args...)
	}
	return mask.Text(text)
}

// maskLogs has the command line wrap the logger that it is about to make.
func maskLogs(options reflect.Value, listening func()) {
	hook := options.FieldByName("OnLoggerInit")
	theirs := reflect.ValueOf(hook.Interface())
	hook.Set(reflect.MakeFunc(hook.Type(), func(args []reflect.Value) []reflect.Value {
		results := theirs.Call(args) // This adds a program's tee, which must get masked lines too.
		if results[1].IsNil() {
			results[0] = maskLogger(service.NewInternalResources, results[0], watching{listening: listening})
		}
		return results
	}))
}

// MaskLogs masks all that a stream will log. It must be called before the stream runs.
func MaskLogs(stream *service.Stream) error {
	mask.Environment()
	mgr, _ := unwrap[manager](stream.Resources())
	for _, owner := range []any{stream, mgr} {
		field, ok := hidden(owner, "logger")
		if !ok {
			return errUnknownBenthos
		}
		field.Set(maskLogger(service.NewInternalResources, field, watching{}))
	}
	return nil
}
