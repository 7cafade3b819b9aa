package registry

import (
	"context"
	"math"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/internal/client/schemas"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

const (
	decodeName     = "schema_registry_decode"
	fieldCache     = "cache_duration"
	fieldDefaultID = "default_schema_id"
	fieldHeader    = "schema_id_header"
)

func init() {
	spec := fields.WithLint(decodeName, decodeSpec(), func(r *fields.Reader) { readDecoder(r) })
	service.MustRegisterBatchProcessor(decodeName, spec, newDecoder)
	inspect.Stores[decodeName] = inspect.Store{Spec: spec, Check: checkDecoder}
}

func decodeSpec() *service.ConfigSpec {
	return specOf(
		service.NewStringField(fieldCache).Description("How long a schema is used before it is read again. If that fails, it stays in use.").
			Example("1h").Default("10m").Advanced(),
		service.NewIntField(fieldDefaultID).Description("The schema of payloads that name none. Without it, those fail.").Example(7).Optional(),
		service.NewStringField(fieldHeader).
			Description("The Kafka header that, where a record has it, names the schema in place of the payload's first bytes.").
			Example("__key_schema_id").Default(valueHeader).Advanced(),
		service.NewObjectField(fieldProtobuf,
			service.NewBoolField("use_proto_names").Description("Whether fields keep the names that the schema gives them, or get camel case.").Example(false).Default(true),
			service.NewBoolField("use_enum_numbers").Description("Whether an enum gives its number, or its name.").Example(true).Default(false),
			service.NewBoolField("emit_unpopulated").Description("Whether fields that hold their defaults, such as 0, are given.").Example(false).Default(true),
		).Description("Settings for Protobuf schemas."),
	).
		Summary("Decodes Avro, Protobuf or JSON by the schema that each payload names in a registry.").
		Description("The result is plain JSON with exact numbers, and the metadata `schema_id` has the schema's id. A payload that is corrupt, "+
			"or whose schema the registry does not have, fails its message. A registry that cannot be reached is an outage, which counts "+
			"against no message. An empty payload, such as a Kafka tombstone, passes as it is. This processor is only in the binary.").
		Example("Decode a topic", "Makes JSON of each record, whichever schema it names.", `
pipeline:
  processors:
    - schema_registry_decode:
        url: https://registry.example.com
`)
}

// decoder is the processor schema_registry_decode.
type decoder struct {
	config   schemas.Config
	registry *schemas.Registry
	log      *service.Logger
	header   string
	// defaultID is zero if there is none.
	defaultID int
}

// readDecoder holds every rule of the processor's config. It starts nothing, since lint calls it too.
func readDecoder(r *fields.Reader) *decoder {
	d := &decoder{config: readRegistry(r, fieldCache), header: r.Text(fieldHeader)}
	if r.Conf.Contains(fieldDefaultID) {
		d.defaultID = r.Number(fieldDefaultID, 1, math.MaxInt32)
	}
	options := &d.config.Options
	options.UseProtoNames = r.Flag(fieldProtobuf + ".use_proto_names")
	options.UseEnumNumbers = r.Flag(fieldProtobuf + ".use_enum_numbers")
	options.EmitUnpopulated = r.Flag(fieldProtobuf + ".emit_unpopulated")
	return d
}

func newDecoder(conf *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	r := &fields.Reader{Conf: conf}
	d := readDecoder(r)
	if r.Err != nil {
		return nil, r.Err
	}
	d.log, d.config.Warnf = res.Logger(), res.Logger().Warnf
	d.registry = schemas.New(d.config)
	return d, nil
}

// decoded is a value, and the id of the schema that gave it.
type decoded struct {
	value any
	id    int
}

// ProcessBatch flags each message that fails, and never the batch.
func (d *decoder) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	var failed failures
	defer failed.report(d.log)
	for _, msg := range batch {
		payload, _ := msg.AsBytes() // It never fails.
		header, found := msg.MetaGetMut(d.header)
		hasHeader := found && header != nil
		var result decoded
		var err error
		switch {
		// After a header, no bytes at all can be a value, as a Protobuf message with only defaults is.
		case len(payload) == 0 && (!hasHeader || convert.IsSet(msg, convert.MetaKafkaTombstone)):
			continue
		case hasHeader:
			named, _ := msg.MetaGet(d.header)
			result, err = d.byHeader(ctx, []byte(named), payload)
		case d.defaultID != 0:
			result, err = d.byPrefixOrDefault(ctx, payload)
		default:
			result, err = d.byPrefix(ctx, payload)
		}
		if err != nil {
			failed.flag(msg, err)
			continue
		}
		if result.value == nil { // Benthos would take that for no payload.
			msg.SetBytes([]byte("null"))
		} else {
			msg.SetStructuredMut(result.value)
		}
		deleteMeta(msg, d.header)
		if result.id != 0 {
			msg.MetaSetMut(metaID, int64(result.id))
		}
	}
	return []service.MessageBatch{batch}, nil
}

func isID(id int) bool { return id > 0 && id <= math.MaxInt32 }

func (d *decoder) byPrefix(ctx context.Context, payload []byte) (decoded, error) {
	id, rest, err := new(sr.ConfluentHeader).DecodeID(payload)
	if err != nil || !isID(id) {
		return decoded{}, invalid("the payload does not start with a zero and a schema's id: if its sender uses no registry, set %s", fieldDefaultID)
	}
	return d.by(ctx, schemas.Key{ID: id}, rest)
}

// byHeader reads a header that has an id or a GUID, and then any indexes of a Protobuf message.
func (d *decoder) byHeader(ctx context.Context, header, payload []byte) (decoded, error) {
	id, guid, indexes, err := new(sr.ConfluentHeader).DecodeIDOrGUID(header)
	if err != nil || guid == "" && !isID(id) {
		return decoded{}, invalid("the header %s holds neither a schema's id nor its GUID", d.header)
	}
	return d.by(ctx, schemas.Key{ID: id, GUID: guid}, slices.Concat(indexes, payload))
}

// byPrefixOrDefault tries both, since Avro that has no prefix often starts with a zero too.
func (d *decoder) byPrefixOrDefault(ctx context.Context, payload []byte) (decoded, error) {
	prefixed, prefixErr := d.byPrefix(ctx, payload)
	if schemas.IsOutage(prefixErr) {
		return decoded{}, prefixErr
	}
	key := schemas.Key{ID: d.defaultID}
	s, err := d.registry.Get(ctx, key)
	if err != nil {
		return decoded{}, configured(err)
	}
	if s.Format == sr.TypeProtobuf {
		payload = slices.Concat([]byte{0}, payload) // That is the index of the schema's first message.
	}
	bare, err := decodeBy(s, key, payload)
	switch {
	case prefixErr != nil:
		return bare, err
	case err == nil:
		return decoded{}, invalid("the payload can be read both by schema %d, which it seems to name, and by %s", prefixed.id, fieldDefaultID)
	}
	return prefixed, nil
}

func (d *decoder) by(ctx context.Context, key schemas.Key, payload []byte) (decoded, error) {
	s, err := d.registry.Get(ctx, key)
	if err != nil {
		return decoded{}, err
	}
	return decodeBy(s, key, payload)
}

func decodeBy(s *schemas.Schema, key schemas.Key, payload []byte) (decoded, error) {
	value, err := s.Decode(payload)
	if err != nil {
		return decoded{}, invalid("cannot decode by %v: %w", key, err)
	}
	return decoded{value, s.ID}, nil
}

func (d *decoder) Close(context.Context) error {
	d.registry.Close()
	return nil
}
