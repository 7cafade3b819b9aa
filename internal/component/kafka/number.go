package kafka

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// number is an interpolated field that gives a whole number, from zero up to a limit.
type number struct {
	field  string
	text   *fields.Interpolated
	limit  int64
	static *int64 // It is nil if the number differs between messages.
}

// numbers gives a field's number for message i of a batch. Its errors quote no value.
type numbers func(i int) (int64, error)

// readNumber gives nil for a field that is unset or empty. Errors suggest the fallback for a missing value.
func readNumber(r *fields.Reader, field string, limit int64, fallback string) *number {
	if r.Text(field) == "" {
		return nil
	}
	n := &number{field: field, text: r.Interpolated(field), limit: limit}
	if n.text == nil {
		return nil
	}
	n.text.Fallback = fallback
	if text, static := n.text.Static(); static {
		value, err := n.parse(text)
		r.Check(field, err)
		n.static = &value
	}
	return n
}

func (n *number) parse(text string) (int64, error) {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil && strings.Contains(text, "e+") { // This is how Bloblang writes a large result of arithmetic on JSON's numbers.
		if float, floatErr := strconv.ParseFloat(text, 64); floatErr == nil && float == float64(int64(float)) {
			value, err = int64(float), nil
		}
	}
	if err != nil || value < 0 || value > n.limit {
		return 0, fmt.Errorf("is not a whole number from 0 to %d", n.limit)
	}
	return value, nil
}

// in gives nil for a field that is unset.
func (n *number) in(batch service.MessageBatch) numbers {
	if n == nil {
		return nil
	}
	texts := n.text.In(batch)
	return func(i int) (int64, error) {
		text, err := texts.TryString(i)
		if err != nil {
			return 0, err
		}
		value, err := n.parse(text)
		if err != nil {
			err = fmt.Errorf("what %s gives %w", n.field, err)
		}
		return value, err
	}
}
