package postgres

import (
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// parameters are those of one statement. The memory is used again for the next.
type parameters struct {
	values  [][]byte
	formats []int16
	buffer  []byte
}

// encode gives each value as text, but for a bytea, whose text would have backslashes taken for escapes.
func (p *parameters) encode(values []database.Value, bytea []bool) {
	if p.buffer == nil {
		p.buffer = make([]byte, 0, 1<<10) // An empty value must not be nil, which stands for NULL.
	}
	p.values, p.formats, p.buffer = p.values[:0], p.formats[:0], p.buffer[:0]
	for i, v := range values {
		var value []byte
		if v != nil {
			start := len(p.buffer)
			p.buffer = database.AppendText(p.buffer, v)
			value = p.buffer[start:]
		}
		format := int16(pgtype.TextFormatCode)
		if bytea[i%len(bytea)] {
			format = pgtype.BinaryFormatCode
		}
		p.values, p.formats = append(p.values, value), append(p.formats, format)
	}
}

// arrayOf rewrites JSON as an array literal. The rule for the elements may be nil.
func arrayOf(rule database.Rule) database.Rule {
	return func(v database.Value) (database.Value, error) {
		document, ok := v.(database.Document)
		if !ok {
			return v, nil
		}
		text, err := appendArray(nil, []byte(document), rule)
		return string(text), err
	}
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendArray appends an array or an element of one.
func appendArray(text []byte, document json.RawMessage, rule database.Rule) (_ []byte, err error) {
	if string(document) == "null" {
		return append(text, "NULL"...), nil
	}
	var elements []json.RawMessage
	if json.Unmarshal(document, &elements) != nil {
		var unquoted string
		if json.Unmarshal(document, &unquoted) != nil {
			unquoted = string(document)
		}
		var element database.Value = unquoted
		if rule != nil {
			if element, err = rule(element); err != nil {
				return nil, err
			}
		}
		return append(text, `"`+arrayEscaper.Replace(string(database.AppendText(nil, element)))+`"`...), nil
	}
	text = append(text, '{')
	for i, element := range elements {
		if i > 0 {
			text = append(text, ',')
		}
		if text, err = appendArray(text, element, rule); err != nil {
			return nil, err
		}
	}
	return append(text, '}'), nil
}
