package database

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/client/database/sqlerr"
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// Record is a row of an outbox.
type Record struct {
	// Key is as the driver gave it, and serves only to find the row again.
	Key any
	// Columns has a Value under each name, with a json.Number in place of a Decimal, and text for a Document.
	Columns map[string]any
	// MessageID is the same each time that the row is read.
	MessageID string
	// hashedKey is the key as that id has it.
	hashedKey any

	size int64 // This estimates the bytes of memory that the columns hold.
	// isolated is set if the row's latest failure, if it has had one, was its own.
	tried, isolated atomic.Bool
	// The lock of the row's session guards the rest. refused is set if the row could not move to the dead letters.
	lease                    *Lease
	settled, moving, refused bool
	// keyID and ticket are empty until a sink is to claim the row. claims are those of sinks, once the row has been sent.
	keyID, ticket string
	claims        engine.Claims
}

// Tried notes the pipeline's answer to a batch of so many rows, of which this was one. A row that remains after its
// batch has passed was blamed apart from the others. If it was blamed with some of them, they come again as one batch.
func (r *Record) Tried(rows int, answer error) {
	first := !r.tried.Swap(true)
	r.isolated.Store(rows == 1 || first && answer == nil)
}

// Name is engine.Message's.
func (r *Record) Name() string { return r.MessageID }

// Mentions is engine.Message's.
func (r *Record) Mentions(text string) bool {
	for _, value := range r.Columns {
		switch value := value.(type) {
		case string:
			if strings.Contains(value, text) {
				return true
			}
		case []byte:
			if bytes.Contains(value, []byte(text)) {
				return true
			}
		}
	}
	return false
}

// Garbled names a column whose text is not UTF-8, which JSON cannot keep. It gives nil if there is none.
func (r *Record) Garbled() error { return garbled(r.Columns) }

func garbled(columns map[string]any) error {
	for name, value := range columns {
		if text, ok := value.(string); ok && !utf8.ValidString(text) {
			return sqlerr.Errorf(sqlerr.BadRow, "column %s has text that is not UTF-8, which JSON cannot keep", name)
		}
	}
	return nil
}

// Read runs the dialect's Select or Peek.
func (o *Outbox) Read(ctx context.Context, q Querier, format string, s Selection) ([]*Record, error) {
	query, args := o.query(format, s)
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	values, targets, readers := make([]any, len(columns)), make([]any, len(columns)), make([]columnReader, len(columns))
	for i, column := range columns {
		targets[i], readers[i] = &values[i], o.DB.readerOf(column)
	}
	var records []*Record
	var lastKey string
	for size := int64(0); (s.Bytes == 0 || size < s.Bytes) && rows.Next(); size += records[len(records)-1].size {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		record := &Record{Key: values[0], Columns: make(map[string]any, len(columns)-1), size: Row(values[1:]).Footprint()}
		for i, reader := range readers {
			values[i] = reader.decoded(values[i])
		}
		key := readers[0].exact(values[0])
		text := fmt.Sprintf("%T %[1]v", key)
		if key == nil || text == lastKey {
			return nil, errKeyNotUnique
		}
		lastKey = text
		for i := 1; i < len(columns); i++ {
			record.Columns[columns[i].Name()] = readers[i].hashed(values[i])
		}
		record.hashedKey = readers[0].hashed(values[0])
		if record.MessageID, err = messageID(o.Source.Table, record.hashedKey, record.Columns); err != nil {
			return nil, err
		}
		for i := 1; i < len(columns); i++ {
			record.Columns[columns[i].Name()] = readers[i].exact(values[i])
		}
		records = append(records, record)
	}
	return records, cmp.Or(rows.Close(), rows.Err())
}

// messageID is version 1 of a recipe that receivers rely on: 128 bits of the SHA-256 of a JSON array.
// The columns are included because keys do come again, as after a TRUNCATE, and a receiver would drop
// the new row as a repeat. It is a hash because message ids are logged, and keys must not be.
func messageID(table string, key any, columns map[string]any) (string, error) {
	text, err := json.Marshal([]any{table, key, columns})
	sum := sha256.Sum256(text)
	return fmt.Sprintf("ID:sql-1-%x", sum[:16]), err
}
