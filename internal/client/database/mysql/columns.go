package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/text/encoding/charmap"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/client/database/fit"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/database/sqltext"
)

// zones are those in which times are spelt. Neither kind of column takes or gives an offset on both servers.
type zones struct {
	// loc is the dsn's, and is that of a DATETIME.
	loc *time.Location
	// session is the one through which the server converts a TIMESTAMP, once that is known.
	session atomic.Pointer[time.Location]
}

func (z *zones) of(typeName string) *time.Location {
	if strings.EqualFold(typeName, "TIMESTAMP") {
		return cmp.Or(z.session.Load(), z.loc)
	}
	return z.loc
}

// learn finds the session's zone by its offsets in winter and in summer, since it may have no name but SYSTEM.
func (z *zones) learn(ctx context.Context, db *database.DB) error {
	const offsetAt = "TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(%[1]d)) - %[1]d"
	january := time.Date(time.Now().Year(), time.January, 15, 0, 0, 0, 0, time.UTC)
	july := january.AddDate(0, 6, 0)
	var name string
	var inJanuary, inJuly int
	query := "SELECT @@time_zone, " + fmt.Sprintf(offsetAt, january.Unix()) + ", " + fmt.Sprintf(offsetAt, july.Unix())
	if err := db.Pool.QueryRowContext(ctx, query).Scan(&name, &inJanuary, &inJuly); err != nil {
		return err
	}
	candidates := []*time.Location{z.loc, time.FixedZone("", inJanuary)}
	if named, err := time.LoadLocation(name); err == nil {
		candidates = slices.Insert(candidates, 0, named)
	}
	for _, zone := range candidates {
		_, first := january.In(zone).Zone()
		if _, second := july.In(zone).Zone(); first == inJanuary && second == inJuly {
			z.session.Store(zone)
			return nil
		}
	}
	return sqlerr.Errorf(sqlerr.Unavailable, "the server's time zone has summer time and is not the dsn's loc, so a TIMESTAMP would be shifted: "+
		"name the server's zone in loc, or add time_zone=%%27%%2B00:00%%27 to the dsn")
}

// columns needs no right but the one to insert, unlike a SELECT.
func (z *zones) columns(ctx context.Context, q database.Querier, table sqltext.Name) ([]database.Column, error) {
	var visible, invisible []database.Column // An INSERT that names no columns passes over the invisible ones.
	var name, declared, extra string
	var collation sql.NullString
	var ignored any
	targets := []any{&name, &declared, &collation, &ignored, &ignored, &ignored, &extra, &ignored, &ignored}
	err := database.Each(ctx, q, "SHOW FULL COLUMNS FROM "+table.String(), nil, targets, func() error {
		column := database.Column{Name: name, Rule: database.Rule(fit.Finite).Then(z.rule(declared)).Then(repertoire(collation.String))}
		if strings.Contains(extra, "INVISIBLE") {
			invisible = append(invisible, column)
		} else {
			visible = append(visible, column)
		}
		return nil
	})
	return append(visible, invisible...), err
}

// declaration matches a type with its size and its scale.
var declaration = regexp.MustCompile(`^(\w*)(?:\((\d+)(?:,(\d+))?\))?`)

func (z *zones) rule(declared string) database.Rule {
	parts := declaration.FindStringSubmatch(declared)
	size, _ := strconv.Atoi(parts[2])
	scale, _ := strconv.Atoi(parts[3])
	spellTime := fit.In(z.of(parts[1]))
	switch parts[1] {
	case "tinyint":
		return fit.Boolean
	case "smallint", "mediumint", "int", "bigint":
		return fit.Integer
	case "bit":
		return bits
	case "year":
		return fit.Integer.Then(fullYear)
	case "decimal":
		return fit.Fixed(size-scale, scale)
	case "float", "double":
		float := fit.Float(map[string]int{"float": 32, "double": 64}[parts[1]])
		if parts[3] != "" {
			return fit.Fixed(size-scale, scale).Then(float)
		}
		return float
	case "date":
		return fit.Date
	case "datetime":
		return fit.Timestamp(size).Then(spellTime)
	case "timestamp":
		return fit.Timestamp(size).Then(unambiguous(z.of(parts[1]))).Then(spellTime)
	case "time":
		return fit.Clock(size, false)
	case "char":
		return spellTime.Then(fit.Padded(size))
	case "varchar":
		return spellTime.Then(fit.Text(size))
	case "tinytext":
		return spellTime.Then(fit.Text(1<<8 - 1))
	case "text":
		return spellTime.Then(fit.Text(1<<16 - 1))
	case "enum", "set":
		return fit.Text(fit.Unlimited).Then(labelOf(declared))
	case "json":
		return fit.Text(fit.Unlimited).Then(binaryJSON)
	case "binary":
		return spellTime.Then(unpadded(size))
	case "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "geometry", "point", "linestring", "polygon",
		"multipoint", "multilinestring", "multipolygon", "geometrycollection", "geomcollection", "vector":
		return spellTime.Then(fit.Bytes)
	case "mediumtext", "longtext":
		return spellTime.Then(fit.Text(fit.Unlimited))
	}
	return spellTime
}

// unambiguous refuses a time that the zone's clocks show twice as summer time ends. The server would pick either instant.
func unambiguous(zone *time.Location) database.Rule {
	return func(v database.Value) (database.Value, error) {
		t, ok := v.(time.Time)
		if !ok {
			return v, nil
		}
		offset := func(t time.Time) time.Duration {
			_, seconds := t.In(zone).Zone()
			return time.Duration(seconds) * time.Second
		}
		back := offset(t.Add(-12*time.Hour)) - offset(t.Add(12*time.Hour))
		if back > 0 && offset(t.Add(-back)) != offset(t.Add(back)) {
			return nil, errors.New("the session's zone has that time twice, as summer time ends: add time_zone=%27%2B00:00%27 to the dsn")
		}
		return v, nil
	}
}

// lacks reports whether a character is missing from one of the common narrow character sets.
var lacks = map[string]func(rune) bool{
	"ascii":   func(r rune) bool { return r > unicode.MaxASCII },
	"latin1":  func(r rune) bool { _, ok := charmap.Windows1252.EncodeRune(r); return !ok && r > unicode.MaxLatin1 },
	"utf8mb3": func(r rune) bool { return r > 0xffff },
}

// repertoire is there to name the column. MySQL refuses such text by itself, but does not say where.
func repertoire(collation string) database.Rule {
	charset, _, _ := strings.Cut(collation, "_")
	if lacks[charset] == nil {
		return nil
	}
	return func(v database.Value) (database.Value, error) {
		if text, ok := v.(string); ok && strings.ContainsFunc(text, lacks[charset]) {
			return nil, fmt.Errorf("the text has a character that %s lacks", charset)
		}
		return v, nil
	}
}

// bits keeps the server from storing the characters of a number.
func bits(v database.Value) (database.Value, error) {
	if _, ok := v.([]byte); ok {
		return v, nil
	}
	v, err := fit.Boolean(v)
	if _, ok := v.(int64); ok || err != nil {
		return v, err
	}
	n, err := strconv.ParseUint(string(database.AppendText(nil, v)), 10, 64)
	if err != nil {
		return nil, errors.New("the value is neither bytes nor a number of 64 bits")
	}
	return n, nil
}

func fullYear(v database.Value) (database.Value, error) {
	if year, ok := v.(int64); ok && 0 < year && year < 100 {
		return nil, errors.New("the year has no century")
	}
	return v, nil
}

// labelOf refuses a number that is no label, which the server would take for the position of one.
func labelOf(declared string) database.Rule {
	return func(v database.Value) (database.Value, error) {
		text, _ := v.(string)
		if _, err := strconv.Atoi(strings.TrimSpace(text)); err == nil && !strings.Contains(declared, "'"+text+"'") {
			return nil, errors.New("the number is not one of the column's labels")
		}
		return v, nil
	}
}

// binaryJSON is for MySQL's own JSON type, which keeps a number as an integer of 64 bits or else as a float.
func binaryJSON(v database.Value) (database.Value, error) {
	text, _ := v.(string)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		number, ok := token.(json.Number)
		if _, err := strconv.ParseUint(strings.TrimPrefix(string(number), "-"), 10, 63); !ok || err == nil {
			continue
		}
		if _, err := strconv.ParseUint(string(number), 10, 64); err == nil {
			continue
		}
		if _, err := fit.Float(64)(database.Decimal(number)); err != nil {
			return nil, fmt.Errorf("in the JSON, %w: use a LONGTEXT column", err)
		}
	}
	return v, nil
}

// unpadded is for a BINARY, which the server would fill up with zeros.
func unpadded(size int) database.Rule {
	return func(v database.Value) (database.Value, error) {
		if bytes := database.AppendText(nil, v); len(bytes) == size {
			return bytes, nil
		}
		return nil, fmt.Errorf("the value does not have %d bytes", size)
	}
}

// The most digits that both servers allow a DECIMAL, in all and after the point.
const maxPrecision, maxScale = 65, 30

// operand has a number with a fraction count as a literal would. The driver can send it only as text or as a float, and
// the server computes with floats for both.
func (z *zones) operand(u sqltext.Use) database.Column {
	decimal := func(v database.Value) (database.Value, error) {
		_, isText := v.(string)
		if _, isInteger := v.(int64); isInteger || isText && !u.Arithmetic {
			return v, nil
		}
		plain, whole, places, isNumber := fit.Plain(v)
		if _, isDecimal := v.(database.Decimal); !isNumber && !isDecimal {
			return v, nil
		}
		if !isNumber || places > maxScale || whole+places > maxPrecision {
			return fit.Float(64)(v)
		}
		if n, err := strconv.ParseInt(string(plain), 10, 64); err == nil {
			return n, nil
		}
		return plain, nil
	}
	return database.Column{Rule: fit.In(z.loc).Then(fit.Finite).Then(decimal), Cast: func(v database.Value) string {
		plain, ok := v.(database.Decimal)
		if !ok {
			return ""
		}
		_, fraction, _ := strings.Cut(string(plain), ".")
		return fmt.Sprintf("DECIMAL(%d,%d)", maxPrecision, len(fraction))
	}}
}
