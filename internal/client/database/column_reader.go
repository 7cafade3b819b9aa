package database

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

// columnReader makes values of what the driver has scanned from a column. Drivers give much as text or bytes alike.
type columnReader struct {
	dialect        *Dialect
	typeName       string
	column         *sql.ColumnType // Only hashed needs this.
	binary, number bool
}

func (d *Dialect) readerOf(column *sql.ColumnType) columnReader {
	r := d.readerFor(column.DatabaseTypeName())
	r.column = column
	return r
}

func (d *Dialect) readerFor(name string) columnReader {
	binary := d.BinaryTypes.MatchString(name)
	return columnReader{dialect: d, typeName: name, binary: binary, number: !binary && (name == "NUMERIC" || name == "DECIMAL" || name == "UNSIGNED BIGINT")}
}

// decoded makes text of bytes that stand for it. The other methods take its result.
func (r columnReader) decoded(scanned any) any {
	if text, ok := scanned.([]byte); ok && !r.binary {
		return string(text)
	}
	return scanned
}

var leadingZeros = regexp.MustCompile(`^0+(\d)`)

// exact gives the value for a message.
func (r columnReader) exact(v any) any {
	if r.dialect.Scanned != nil {
		v = r.dialect.Scanned(r.typeName, v)
	}
	if t, ok := v.(time.Time); ok && r.typeName == "DATE" && IsMidnight(t) {
		return t.Format(time.DateOnly)
	}
	if text, ok := v.(string); ok && r.number && strings.HasPrefix(text, "0") {
		v = leadingZeros.ReplaceAllString(text, "$1") // A column with ZEROFILL has zeros in front, which JSON does not allow.
	}
	return r.forJSON(v)
}

// hashed gives the value for a message id. It is part of that recipe, so it may not follow a correction to exact.
func (r columnReader) hashed(v any) any {
	if r.dialect.Hashed != nil {
		v = r.dialect.Hashed(r.column, v)
	}
	return r.forJSON(v)
}

// forJSON gives what JSON cannot hold, such as NaN, as text. Benthos would send such a message with no body.
func (r columnReader) forJSON(value any) any {
	switch v := value.(type) {
	case string:
		if r.number && json.Valid([]byte(v)) {
			return json.Number(v)
		}
	case float32:
		return json.Number(fmt.Sprint(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case time.Time:
		if v = v.UTC(); v.Year() < 0 || v.Year() > 9999 {
			return v.Format(time.RFC3339Nano)
		}
		return v
	}
	return value
}
