package s3

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

const (
	formatJSONLines = "json_lines"
	formatParquet   = "parquet"
)

// format is a kind of object.
type format struct {
	extension, contentType string
	// encode makes one object of the messages at those indexes. It is safe for concurrent use.
	encode func(batch service.MessageBatch, indexes []int) ([]byte, error)
}

func readFormat(r *fields.Reader) format {
	compression, idColumn := r.Choice(fieldCompression, "auto", "none", "gzip", "snappy", "zstd"), r.Text(fieldIDColumn)
	columns := readSchema(r, idColumn)
	if r.Choice(fieldFormat, formatJSONLines, formatParquet) == formatParquet {
		r.Require(len(columns) > 0, fieldSchema, "is required with format: parquet")
		if r.Err != nil {
			return format{}
		}
		return format{".parquet", "application/vnd.apache.parquet", newTable(columns, idColumn, compression).encode}
	}
	r.Require(len(columns) == 0, fieldSchema, "would be ignored with JSON lines: set format to parquet, or remove it")
	r.Require(compression != "snappy" && compression != "zstd", fieldCompression, "must be none or gzip for JSON lines")
	if compression == "gzip" {
		return format{".jsonl.gz", "application/gzip", jsonLines{idColumn}.encodeGzipped}
	}
	return format{".jsonl", "application/x-ndjson", jsonLines{idColumn}.encode}
}

var (
	errNotJSON   = errors.New(`it is not one JSON document: wrap it in a mapping, as in root.text = content().string()`)
	errNotObject = errors.New("it is not a JSON object, so it has no columns: make it one in a mapping, as in root.value = this")
)

// asText refuses a payload that parsing would garble, and takes off any byte-order mark. It comes before the path, whose
// interpolations parse the payloads too. It changes only copies, since another output may have the same messages.
func asText(batch service.MessageBatch) (service.MessageBatch, error) {
	batch = slices.Clone(batch)
	for i, msg := range batch {
		if !msg.HasBytes() {
			continue
		}
		raw, _ := msg.AsBytes() // It has nothing to encode, so it cannot fail.
		clean, err := text.JSON(raw)
		if err != nil {
			return nil, poison(batch, i, err)
		}
		if len(clean) < len(raw) {
			batch[i] = msg.Copy()
			batch[i].SetBytes(clean)
		}
	}
	return batch, nil
}

// messageID gives the value of the id column, which is null for a message that has no id.
func messageID(msg *service.Message) any {
	if id, _ := msg.MetaGet(convert.MetaMessageID); id != "" {
		return id
	}
	return nil
}

func errIDColumnTaken(name string) error {
	return fmt.Errorf("it has a field %q of its own: choose another id_column", name)
}
