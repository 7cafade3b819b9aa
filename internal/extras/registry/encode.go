package registry

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/schemas"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

const (
	encodeName   = "schema_registry_encode"
	fieldSubject = "subject"
	fieldRefresh = "refresh_period"
)

func init() {
	spec := fields.WithLint(encodeName, encodeSpec(), func(r *fields.Reader) { readEncoder(r) })
	service.MustRegisterBatchProcessor(encodeName, spec, newEncoder)
	inspect.Stores[encodeName] = inspect.Store{Spec: spec, Check: checkEncoder}
}

func encodeSpec() *service.ConfigSpec {
	return specOf(
		service.NewInterpolatedStringField(fieldSubject).Description("The subject whose latest schema is used. Nothing is ever registered.").
			Example("orders-value").Example("${! @kafka_topic }-value"),
		service.NewStringField(fieldRefresh).
			Description("How often to look for a newer schema. A message that does not fit causes a look too. While the registry is down, the old schema stays in use.").
			Example("1m").Default("10m"),
		service.NewObjectField(fieldProtobuf,
			service.NewStringField("message").Description("The full name of the message to encode. It is needed where a schema has several that no other holds.").
				Example("shop.Order").Default(""),
		).Description("Settings for Protobuf schemas."),
	).
		Summary("Encodes JSON as Avro, Protobuf or checked JSON, by a schema from a registry.").
		Description("An unknown field, a rounding, an overflow or an ambiguous union fails its message, and the error names the field. "+
			"A registry that cannot be reached is an outage, which counts against no message. The metadata `jms_body_type` becomes `bytes`. A Kafka tombstone passes as it is. "+
			"This processor is only in the binary.").
		Example("Encode with a login", "Encodes each message by the latest schema of one subject.", `
pipeline:
  processors:
    - schema_registry_encode:
        url: https://registry.example.com
        subject: orders-value
        basic_auth: { enabled: true, username: orders, password: "${REGISTRY_PASSWORD:}" }
`)
}

// encoder is the processor schema_registry_encode.
type encoder struct {
	config   schemas.Config
	subject  *fields.Interpolated
	registry *schemas.Registry
	log      *service.Logger
	// fixed is the subject if that is the same for every message, and otherwise empty.
	fixed string
}

// readEncoder holds every rule of the processor's config. It starts nothing, since lint calls it too.
func readEncoder(r *fields.Reader) *encoder {
	e := &encoder{config: readRegistry(r, fieldRefresh), subject: r.Interpolated(fieldSubject)}
	e.config.Options.Message = r.Text(fieldProtobuf + ".message")
	if e.subject != nil {
		if subject, static := e.subject.Static(); static {
			e.fixed = subject
			r.AtStart().Check(fieldSubject, schemas.CheckSubject(subject))
		}
	}
	return e
}

func newEncoder(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	r := &fields.Reader{Conf: conf}
	e := readEncoder(r)
	if r.Err != nil {
		return nil, r.Err
	}
	e.log, e.config.Warnf = res.Logger(), res.Logger().Warnf
	e.registry = schemas.New(e.config)
	return e, nil
}

// ProcessBatch flags each message that fails, and never the batch.
func (e *encoder) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	subjectOf := func(int) (string, error) { return e.fixed, nil }
	if e.fixed == "" {
		// An interpolation may read any message of the batch, so all are done before the first payload is replaced.
		texts, subjects, errs := e.subject.In(batch), make([]string, len(batch)), make([]error, len(batch))
		for i := range batch {
			if subjects[i], errs[i] = texts.TryString(i); errs[i] == nil {
				if err := schemas.CheckSubject(subjects[i]); err != nil {
					errs[i] = invalid("the subject %w", err)
				}
			}
		}
		subjectOf = func(i int) (string, error) { return subjects[i], errs[i] }
	}
	var failed failures
	defer failed.report(e.log)
	var work workspace
	for i, msg := range batch {
		if isEmpty(msg) && convert.IsSet(msg, convert.MetaKafkaTombstone) {
			continue
		}
		subject, err := subjectOf(i)
		if err == nil {
			err = e.encode(ctx, msg, subject, &work)
		}
		if err != nil {
			failed.flag(msg, err)
		}
	}
	return []service.MessageBatch{batch}, nil
}

// isEmpty does not have a structured payload written as JSON.
func isEmpty(msg *service.Message) bool {
	if msg.HasStructured() {
		return false
	}
	raw, _ := msg.AsBytes() // It never fails.
	return len(raw) == 0
}

// workspace is memory that one message of a batch leaves to the next.
type workspace struct {
	parser text.Recycler
	framed []byte
}

func (e *encoder) encode(ctx context.Context, msg *service.Message, subject string, work *workspace) error {
	key := schemas.Key{Subject: subject}
	s, err := e.registry.Get(ctx, key)
	if err != nil {
		return e.unusable(err)
	}
	value, err := work.valueOf(msg)
	if err != nil { // Its words would quote the payload.
		return invalid("cannot encode for %v: the payload is not one JSON document: parse it in a mapping first, or .quote() a string", key)
	}
	framed, err := e.frame(work.framed[:0], key, s, value)
	if err != nil {
		if newer, unknown := e.registry.Newer(ctx, key, s); newer != nil {
			s = newer
			framed, err = e.frame(work.framed[:0], key, s, value)
		} else if unknown != nil && schemas.IsOutage(e.unusable(unknown)) {
			// The message may fit a version that we cannot get or use, so it waits for that.
			err = failure.Error{Kind: failure.Unreached, Err: fmt.Errorf("%w; a newer schema might fit, but %w", err, unknown)}
		}
	}
	if err != nil {
		return err
	}
	work.framed = framed
	msg.SetBytes(bytes.Clone(framed))
	// These may describe the payload that the message came with, and a reader would go by them.
	deleteMeta(msg, valueHeader)
	if _, ok := msg.MetaGetMut(metaID); ok {
		msg.MetaSetMut(metaID, int64(s.ID))
	}
	// Otherwise jms_output would make a TextMessage of each payload that happens to be UTF-8.
	msg.MetaSetMut(convert.MetaBodyType, "bytes")
	return nil
}

// valueOf gives what may hold only until the next call. It leaves to Benthos what its own parser declines.
func (w *workspace) valueOf(msg *service.Message) (any, error) {
	if !msg.HasStructured() {
		raw, _ := msg.AsBytes() // It never fails.
		if value, ok := w.parser.ParseJSON(raw); ok {
			return value, nil
		}
	}
	return msg.AsStructured()
}

// frame appends a zero, the schema's id and the value.
func (e *encoder) frame(dst []byte, key schemas.Key, s *schemas.Schema, value any) ([]byte, error) {
	if s.Encrypts {
		return nil, e.unusable(errEncrypts(key))
	}
	framed, err := s.Encode(binary.BigEndian.AppendUint32(append(dst, 0), uint32(s.ID)), value)
	if err != nil {
		return nil, invalid("cannot encode for %v (schema %d): %w", key, s.ID, err)
	}
	return framed, nil
}

func errEncrypts(key schemas.Key) error {
	return failure.Error{Err: fmt.Errorf("%v has a rule that encrypts data, which would be written in the clear: use one of Confluent's clients", key)}
}

// unusable judges a subject that is missing, or whose schema cannot be used. A message that named its own may be the
// cause, which the input finds out by what else succeeds.
func (e *encoder) unusable(err error) error {
	if e.fixed == "" {
		return err
	}
	return configured(err)
}

func (e *encoder) Close(context.Context) error {
	e.registry.Close()
	return nil
}
