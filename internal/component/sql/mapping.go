package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/host"
)

// mapping is a field of Bloblang. Its errors leave out Bloblang's own, which quote the values that they met.
type mapping struct {
	field, text string
	// executor is nil in lint. Benthos lints the mapping itself, with any functions that the program has added.
	executor *bloblang.Executor
}

// readMapping gives nil for a field that is absent.
func readMapping(r *fields.Reader, field string) *mapping {
	if !r.Conf.Contains(strings.Split(field, ".")...) {
		return nil
	}
	m := &mapping{field: field, text: r.Text(field)}
	if !r.Linting {
		m.executor = fields.Read(r, field, r.Conf.FieldBloblang)
	}
	return m
}

// mapsJSON reports whether the mapping looks as if it parses payloads.
func (m *mapping) mapsJSON() bool { return m != nil && host.MapsJSON(m.text) }

var thrownText = regexp.MustCompile(`\bthrow\(\s*"([^"\\]+)"\s*\)`)

// failure passes on what the mapping has thrown, if those words stand in the config, and so hold no value.
func (m *mapping) failure(err error, guess string) error {
	for _, thrown := range thrownText.FindAllStringSubmatch(m.text, -1) {
		if strings.HasSuffix(err.Error(), ": "+thrown[1]) {
			guess = thrown[1]
		}
	}
	return fmt.Errorf("%s failed: %s", m.field, guess)
}

// mapper applies a mapping to the messages of one batch.
type mapper struct {
	*mapping
	batch *service.MessageBatchBloblangExecutor
}

// on gives nil for nil.
func (m *mapping) on(batch service.MessageBatch) *mapper {
	if m == nil {
		return nil
	}
	return &mapper{m, batch.BloblangExecutor(m.executor)}
}

// mapTo gives the result for one message, or the complaint if that is no T.
func mapTo[T any](m *mapper, index int, complaint error) (result T, err error) {
	mapped, err := m.batch.Query(index)
	if err != nil {
		return result, m.failure(err, "the body may not be JSON, or a field may be missing or of another type")
	}
	if mapped != nil {
		value, _ := mapped.AsStructured() // What cannot be read is no T.
		if result, ok := value.(T); ok {
			return result, nil
		}
	}
	return result, m.own(complaint)
}

func (m *mapper) own(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %w", m.field, err)
}

var (
	errNoRows    = errors.New("must give an array of arrays, as in root = this.lines.map_each(line -> [ this.id, line.item ])")
	errNoVerdict = errors.New("must give true or false: give a field that may be missing a default with .or(false)")
)

// holds is for a condition. One that is absent always does.
func (m *mapper) holds(index int) (bool, error) {
	if m == nil {
		return true, nil
	}
	return mapTo[bool](m, index, errNoVerdict)
}

// row is for an args_mapping. One that is absent gives no values.
func (m *mapper) row(index int, columns []string) (database.Row, error) {
	if m == nil {
		return nil, nil
	}
	values, err := mapTo[[]any](m, index, errNoArray)
	if err != nil {
		return nil, err
	}
	row, err := rowOf(values, columns)
	return row, m.own(err)
}

// rows is for a rows_mapping.
func (m *mapper) rows(index int, columns []string) ([]database.Row, error) {
	items, err := mapTo[[]any](m, index, errNoRows)
	if err != nil {
		return nil, err
	}
	rows := make([]database.Row, len(items))
	for i, item := range items {
		values, isArray := item.([]any)
		if !isArray {
			return nil, m.own(errNoRows)
		}
		if rows[i], err = rowOf(values, columns); err != nil {
			return nil, m.own(fmt.Errorf("in row %d %w", i+1, err))
		}
	}
	return rows, nil
}
