package convert

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errEmptyKey = errors.New("is empty, which a property's name cannot be")

// header is one header that a config field or a metadata key can set. Either name may be empty.
type header struct {
	field, key string
	// set takes the field's text or the metadata's value. The message has its timestamp of sending.
	set func(m *message.Message, v any) error
}

func headerTable(resolve func(string) (message.Destination, error)) []header {
	return []header{
		{fieldDeliveryMode, MetaDeliveryMode, setDeliveryMode},
		{fieldPriority, MetaPriority, setPriority},
		{"", MetaExpiration, setExpiration},
		{fieldTimeToLive, "", func(m *message.Message, v any) (err error) {
			m.Expiration, err = timeAfter(m.Timestamp, v)
			return err
		}},
		{fieldDeliveryDelay, "", func(m *message.Message, v any) (err error) {
			m.DeliveryTime, err = timeAfter(m.Timestamp, v)
			return err
		}},
		{FieldCorrelationID, MetaCorrelationID, func(m *message.Message, v any) error {
			m.CorrelationID = message.ParseCorrelationID(HeaderText(v))
			return nil
		}},
		{FieldReplyTo, MetaReplyTo, func(m *message.Message, v any) (err error) {
			if m.ReplyTo, err = resolve(HeaderText(v)); err != nil {
				return fmt.Errorf("is not a destination: %w", err)
			}
			return nil
		}},
		{fieldType, MetaType, func(m *message.Message, v any) error {
			m.Type = HeaderText(v)
			return nil
		}},
		{fieldGroupID, MetaGroupID, func(m *message.Message, v any) error {
			m.GroupID = groupOf(v)
			return nil
		}},
		{"", MetaGroupSeq, setGroupSeq},
	}
}

// headerField is a header that the config sets.
type headerField struct {
	header
	value *fields.Interpolated
}

// readHeaderFields returns the header fields that are set, and validates those that are static.
func readHeaderFields(r *fields.Reader, headers []header) (set []headerField) {
	for _, h := range headers {
		if h.field == "" || r.Text(h.field) == "" {
			continue
		}
		value := r.OptionalInterpolated(h.field)
		if value == nil {
			continue
		}
		text, static := value.Static()
		if static && text == "" {
			continue
		}
		if static {
			r.Check(h.field, h.set(&message.Message{}, text))
		}
		set = append(set, headerField{h, value})
	}
	return set
}

func setDeliveryMode(m *message.Message, v any) error {
	mode := strings.ToLower(HeaderText(v)) // Java spells them in capitals
	if mode != modePersistent && mode != modeNonPersistent {
		return fmt.Errorf("must be %s or %s", modePersistent, modeNonPersistent)
	}
	m.Persistent = mode == modePersistent
	return nil
}

func setPriority(m *message.Message, v any) error {
	n, err := headerNumber(v, 0, maxPriority)
	m.Priority = uint8(n)
	return err
}

func setExpiration(m *message.Message, v any) (err error) {
	if m.Expiration, err = headerNumber(v, math.MinInt64, math.MaxInt64); err != nil {
		return errors.New("must be a whole number of milliseconds since 1970")
	}
	return nil
}

// groupOf gives bytes in hex, since a group's id is only ever compared with others, and is often a record's key.
func groupOf(v any) string {
	text := HeaderText(v)
	if IsText(text) {
		return text
	}
	return hex.EncodeToString([]byte(text))
}

func setGroupSeq(m *message.Message, v any) error {
	n, err := headerNumber(v, math.MinInt32, math.MaxUint32)
	m.GroupSeq, m.HasGroupSeq = uint32(n), true
	return err
}

// timeAfter adds a duration to a time in milliseconds, rounding up. A duration of zero gives unset.
func timeAfter(now int64, v any) (int64, error) {
	d, err := time.ParseDuration(HeaderText(v))
	if err != nil || d < 0 {
		return 0, errors.New("must be a duration such as 30s, and not negative")
	}
	if d == 0 {
		return 0, nil
	}
	return now + (d - 1).Milliseconds() + 1, nil
}

// HeaderText gives a metadata value as the text of a header.
func HeaderText(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case []byte:
		return string(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	text, _ := jsonText(v)
	return text
}

// headerNumber also takes text, which is what metadata becomes in most other systems.
func headerNumber(v any, minValue, maxValue int64) (int64, error) {
	n, ok := v.(int64)
	if !ok {
		var err error
		n, err = strconv.ParseInt(HeaderText(v), 10, 64)
		ok = err == nil
	}
	if !ok || n < minValue || n > maxValue {
		return 0, fmt.Errorf("must be a whole number from %d to %d", minValue, maxValue)
	}
	return n, nil
}
