package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

var errNoArray = errors.New("must give an array, as in root = [ this.id ]")

// rowOf converts the values for some columns, or for the parameters of a query if there are none.
func rowOf(values []any, columns []string) (_ database.Row, err error) {
	if len(columns) > 0 && len(values) != len(columns) {
		return nil, fmt.Errorf("gave %d values for %d columns", len(values), len(columns))
	}
	row := make(database.Row, len(values))
	for i, v := range values {
		if row[i], err = valueOf(v); err != nil {
			place := fmt.Sprintf("parameter %d", i+1)
			if len(columns) > 0 {
				place = "column " + columns[i]
			}
			return nil, fmt.Errorf("gave a value for %s that %w", place, err)
		}
	}
	return row, nil
}

// valueOf converts a Bloblang value. No number passes through a float64 unless it is one already.
func valueOf(v any) (database.Value, error) {
	switch v := v.(type) {
	case nil, bool, int64, float64, string, time.Time:
		return v, nil
	case []byte:
		if v == nil {
			return []byte{}, nil // Drivers take a nil slice for NULL.
		}
		return v, nil
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n, nil
		}
		return database.Decimal(v), nil
	case float32:
		return strconv.ParseFloat(strconv.FormatFloat(float64(v), 'g', -1, 32), 64)
	}
	switch n := reflect.ValueOf(v); {
	case n.CanInt():
		return n.Int(), nil
	case n.CanUint() && n.Uint() <= math.MaxInt64:
		return int64(n.Uint()), nil
	case n.CanUint():
		return database.Decimal(strconv.FormatUint(n.Uint(), 10)), nil
	}
	if isXMLElement(v) {
		return nil, errXMLElement
	}
	if text.Writable(v) != nil {
		return nil, errNoJSON
	}
	document, err := text.WriteJSON(v)
	if err != nil {
		return nil, errNoJSON
	}
	return database.Document(document), nil
}

var (
	errNoJSON     = errors.New("cannot be written as JSON: it has text that is not UTF-8, or a number that is not finite")
	errXMLElement = errors.New(`is an XML element with attributes, such as xsi:type: take its text, as in this.name."#text" | this.name, ` +
		"or store its JSON with .string()")
)

// isXMLElement reports whether parse_xml has made an object of what a mapping most likely takes for text. A sender may
// add an attribute to any element, and SQLite and MariaDB do not tell a column of text from one of JSON.
func isXMLElement(v any) bool {
	object, _ := v.(map[string]any)
	if _, hasText := object["#text"]; hasText {
		return true
	}
	for key := range object {
		if !xmlAttribute.MatchString(key) {
			return false
		}
	}
	return len(object) > 0
}

var xmlAttribute = regexp.MustCompile(`^-\pL|^~layout$`)
