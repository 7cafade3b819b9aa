package s3

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

// jsonLines writes each payload on one line. It only removes white space, so numbers keep every digit.
type jsonLines struct {
	idColumn string
}

func (j jsonLines) encode(batch service.MessageBatch, indexes []int) ([]byte, error) {
	var lines bytes.Buffer
	for _, i := range indexes {
		if err := j.appendLine(&lines, batch[i]); err != nil {
			return nil, poison(batch, i, err)
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes(), nil
}

func (j jsonLines) encodeGzipped(batch service.MessageBatch, indexes []int) ([]byte, error) {
	lines, err := j.encode(batch, indexes)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(lines)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func (j jsonLines) appendLine(lines *bytes.Buffer, msg *service.Message) error {
	if msg.HasStructured() {
		document, _ := msg.AsStructured() // It has nothing to parse, so it cannot fail.
		if err := text.Writable(document); err != nil {
			return err
		}
	}
	payload, err := msg.AsBytes()
	if err != nil {
		return errNotJSON
	}
	start := lines.Len()
	if json.Compact(lines, payload) != nil { // Its error would quote the payload.
		return errNotJSON
	}
	if j.idColumn == "" {
		return nil
	}
	line := lines.Bytes()[start:]
	if line[0] != '{' {
		return errNotObject
	}
	if hasField(line, j.idColumn) {
		return errIDColumnTaken(j.idColumn)
	}
	id, err := json.Marshal(map[string]any{j.idColumn: messageID(msg)})
	if err != nil {
		return err
	}
	// The id's object is spliced on in place of the closing brace.
	lines.Truncate(lines.Len() - 1)
	if len(line) > len("{}") {
		lines.WriteByte(',')
	}
	lines.Write(id[1:])
	return nil
}

// hasField parses an object only if the name could be in it, as it is or escaped.
func hasField(object []byte, name string) bool {
	if !bytes.Contains(object, []byte(name)) && !bytes.ContainsRune(object, '\\') {
		return false
	}
	var members map[string]json.RawMessage
	return json.Unmarshal(object, &members) == nil && members[name] != nil
}
