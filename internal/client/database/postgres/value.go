package postgres

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// parameterKind is what we must know of a parameter's type. Every other type reads a value from its
// text, so the server does each conversion itself, and refuses what it cannot convert.
type parameterKind struct {
	bytea bool // Its text would have backslashes taken for escapes.
	array bool
}

// parameters are those of one statement. The memory is used again for the next.
type parameters struct {
	values  [][]byte
	formats []int16
	buffer  []byte
}

func (p *parameters) encode(rows []database.Row, kinds []parameterKind) {
	if p.buffer == nil {
		p.buffer = make([]byte, 0, 1<<10) // An empty value must not be nil, which stands for NULL.
	}
	p.values, p.formats, p.buffer = p.values[:0], p.formats[:0], p.buffer[:0]
	for _, row := range rows {
		for i, v := range row {
			var value []byte
			if v != nil {
				start := len(p.buffer)
				p.buffer = appendText(p.buffer, v, kinds[i])
				value = p.buffer[start:]
			}
			format := int16(pgtype.TextFormatCode)
			if kinds[i].bytea {
				format = pgtype.BinaryFormatCode
			}
			p.values, p.formats = append(p.values, value), append(p.formats, format)
		}
	}
}

func appendText(text []byte, v database.Value, kind parameterKind) []byte {
	switch v := v.(type) {
	case bool:
		return strconv.AppendBool(text, v)
	case int64:
		return strconv.AppendInt(text, v, 10)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e21 {
			return strconv.AppendFloat(text, v, 'f', 0, 64) // An integer column takes no exponent.
		}
		return strconv.AppendFloat(text, v, 'g', -1, 64)
	case string:
		return append(text, v...)
	case []byte:
		return append(text, v...)
	case time.Time:
		return v.UTC().AppendFormat(text, time.RFC3339Nano)
	case database.Decimal:
		return append(text, v...)
	case database.Document:
		if kind.array {
			return appendArray(text, []byte(v))
		}
		return append(text, v...)
	}
	panic("a row has a value of a type that Value does not list")
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// appendArray rewrites JSON as an array literal, or as an element of one.
func appendArray(text []byte, document json.RawMessage) []byte {
	if string(document) == "null" {
		return append(text, "NULL"...)
	}
	var elements []json.RawMessage
	if json.Unmarshal(document, &elements) != nil {
		var element string
		if json.Unmarshal(document, &element) != nil {
			element = string(document)
		}
		return append(text, `"`+arrayEscaper.Replace(element)+`"`...)
	}
	text = append(text, '{')
	for i, element := range elements {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendArray(text, element)
	}
	return append(text, '}')
}
