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

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/host"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// rowsOf maps a batch. Its errors leave out Bloblang's own, which quote the values that they met.
func (s outputSettings) rowsOf(batch service.MessageBatch) ([]database.Row, error) {
	executor := batch.BloblangExecutor(s.mapping)
	rows := make([]database.Row, len(batch))
	for i := range batch {
		var err error
		if mapRow := func() { rows[i], err = s.rowOf(executor, i) }; s.mapsJSON {
			host.WithParsed(batch[i], mapRow)
		} else {
			mapRow()
		}
		if err == nil {
			continue
		}
		if id, _ := batch[i].MetaGet(convert.MetaMessageID); id != "" {
			return nil, fmt.Errorf("cannot write message %q: %s %w", id, fieldArgsMapping, err)
		}
		return nil, fmt.Errorf("cannot write message %d of %d: %s %w", i+1, len(batch), fieldArgsMapping, err)
	}
	return rows, nil
}

var errNoArray = errors.New("must give an array, as in root = [ this.id ]")

func (s outputSettings) rowOf(executor *service.MessageBatchBloblangExecutor, index int) (database.Row, error) {
	mapped, err := executor.Query(index)
	if err != nil {
		return nil, errors.New("failed: the body may not be JSON, or a field may be missing or of another type")
	}
	if mapped == nil {
		return nil, errNoArray
	}
	result, err := mapped.AsStructured()
	values, isArray := result.([]any)
	if err != nil || !isArray {
		return nil, errNoArray
	}
	if columns := len(s.target.Columns); columns > 0 && len(values) != columns {
		return nil, fmt.Errorf("gave %d values for %d columns", len(values), columns)
	}
	row := make(database.Row, len(values))
	for i, v := range values {
		if row[i], err = valueOf(v); err != nil {
			place := fmt.Sprintf("parameter %d", i+1)
			if s.target.Table != "" {
				place = "column " + s.target.Columns[i]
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
