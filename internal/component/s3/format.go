package s3

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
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
	errNotUTF8   = errors.New("it is not UTF-8: decode it, or encode it as base64, in a mapping")
	errNotJSON   = errors.New(`it is not one JSON document: wrap it in a mapping, as in root.text = content().string()`)
	errNotObject = errors.New("it is not a JSON object, so it has no columns: make it one in a mapping")
)

// payloadText gives a payload less any byte order mark. A JSON decoder would replace bad UTF-8 in silence.
func payloadText(msg *service.Message) ([]byte, error) {
	text, err := msg.AsBytes()
	if err != nil || !utf8.Valid(text) {
		return nil, errNotUTF8
	}
	return bytes.TrimPrefix(text, []byte("\uFEFF")), nil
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
