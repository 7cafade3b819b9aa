package mysql

import (
	"database/sql"
	"math"
	"strconv"
	"strings"
	"time"
)

// read parses a time itself, since the driver makes 1979-11-30 of 1980-00-00. What is no real time stays as text.
func (z *zones) read(typeName string, scanned any) any {
	text, ok := scanned.(string)
	if !ok || typeName != "DATETIME" && typeName != "TIMESTAMP" {
		return scanned
	}
	t, err := time.ParseInLocation(time.DateTime, text, z.of(typeName))
	if err != nil || !strings.HasPrefix(text, t.Format(time.DateTime)) {
		return scanned
	}
	return t
}

// hashed gives what the driver would, with parseTime, for a query that is not prepared. Message ids are made of that.
func (z *zones) hashed(column *sql.ColumnType, scanned any) any {
	switch v := scanned.(type) {
	case string:
		if name := column.DatabaseTypeName(); name == "DATE" || name == "DATETIME" || name == "TIMESTAMP" {
			return lenientTime(v, z.loc)
		}
	case float32:
		return float32(asPrinted(column, float64(v), 32))
	case float64:
		return asPrinted(column, v, 64)
	}
	return scanned
}

// lenientTime carries a field that is out of range, such as a month of 0, into the next.
func lenientTime(text string, zone *time.Location) time.Time {
	const zero = "0000-00-00 00:00:00.000000"
	if text += zero[min(len(text), len(zero)):]; text == zero {
		return time.Time{}
	}
	field := func(start, end int) int {
		n, _ := strconv.Atoi(text[start:end]) // The server gives only digits there.
		return n
	}
	return time.Date(field(0, 4), time.Month(field(5, 7)), field(8, 10), field(11, 13), field(14, 16), field(17, 19), field(20, 26)*1000, zone)
}

// asPrinted rounds as the server does for text: to the column's scale if it has one, and otherwise a FLOAT to six digits.
func asPrinted(column *sql.ColumnType, f float64, bits int) float64 {
	if _, scale, _ := column.DecimalSize(); scale != math.MaxInt64 {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'f', int(scale), 64), bits)
	} else if bits == 32 {
		f, _ = strconv.ParseFloat(strconv.FormatFloat(f, 'e', 5, 64), bits)
	}
	return f
}
