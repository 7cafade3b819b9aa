package sql

import (
	"context"
	"encoding/json"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// standIn takes the output's place in a unit test. It replaces each message with the values that the output would send
// for it, or fails it as the output would.
type standIn struct {
	statements []statement
	listed     bool // The config has queries.
}

func newStandIn(conf *service.ParsedConfig, _ *service.Resources) (service.BatchProcessor, error) {
	r := &fields.Reader{Conf: conf}
	statements := readStatements(r)
	return standIn{statements, statements[0].target.Item != ""}, r.Err
}

func (s standIn) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	results := batch.Copy()
	for i, result := range results {
		if values, err := s.valuesOf(batch, i); err != nil {
			result.SetError(err)
		} else {
			result.SetBytes(values)
		}
	}
	return []service.MessageBatch{results}, nil
}

// valuesOf gives JSON: the one row of a message, or with queries an array of rows for each item.
func (s standIn) valuesOf(batch service.MessageBatch, index int) ([]byte, error) {
	all := make([][]database.Row, len(s.statements))
	for i, each := range s.statements {
		rows, err := each.on(batch).rowsOf(index)
		if err != nil {
			return nil, err
		}
		all[i] = make([]database.Row, len(rows))
		for n, row := range rows {
			all[i][n] = asJSON(row)
		}
	}
	if s.listed {
		return json.Marshal(all)
	}
	return json.Marshal(all[0][0])
}

// asJSON keeps a decimal and a document from being written as text.
func asJSON(row database.Row) database.Row {
	values := make(database.Row, len(row))
	for i, value := range row {
		switch v := value.(type) {
		case database.Decimal:
			values[i] = json.Number(v)
		case database.Document:
			values[i] = json.RawMessage(v)
		default:
			values[i] = v
		}
	}
	return values
}

func (standIn) Close(context.Context) error { return nil }
