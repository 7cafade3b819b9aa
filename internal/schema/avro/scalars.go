package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/benthos-jms/benthos-jms/internal/exact"
	"github.com/benthos-jms/benthos-jms/internal/schema"
)

type null struct{}

func (null) encode(_ *encoder, value any) error {
	if value != nil {
		return errors.New("is not null")
	}
	return nil
}

func (null) decode(*decoder) any { return nil }

type boolean struct{}

func (boolean) encode(e *encoder, value any) error {
	b, err := schema.Bool(value)
	if e.out = append(e.out, 0); b {
		e.out[len(e.out)-1] = 1
	}
	return err
}

func (boolean) decode(d *decoder) any {
	b := d.take(1)
	if len(b) == 0 || b[0] > 1 {
		d.fail(errCorrupt)
		return nil
	}
	return b[0] == 1
}

// integer is an int or a long.
type integer struct{ least, most int64 }

func (i integer) encode(e *encoder, value any) error {
	n, err := exact.Int(value, i.least, i.most)
	e.long(n)
	return err
}

func (i integer) decode(d *decoder) any { return d.within(i.least, i.most) }

// float is a float or a double.
type float struct{ bits int }

func (f float) encode(e *encoder, value any) error {
	n, err := schema.Float(value, f.bits)
	if f.bits == 32 {
		e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(float32(n)))
	} else {
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(n))
	}
	return err
}

func (f float) decode(d *decoder) any {
	switch raw := d.take(int64(f.bits / 8)); len(raw) {
	case 4:
		return schema.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(raw))), f.bits)
	case 8:
		return schema.FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(raw)), f.bits)
	}
	return nil
}

type str struct{}

func (str) encode(e *encoder, value any) error {
	s, err := schema.Text(value)
	e.text(s)
	return err
}

func (str) decode(d *decoder) any { return d.text() }

func (d *decoder) text() string {
	raw := d.take(d.long())
	if !utf8.Valid(raw) {
		d.fail(errors.New("is a string that is not UTF-8"))
	}
	return string(raw)
}

// blob is bytes or a fixed type.
type blob struct{ size int }

// variable is the size of the type bytes.
const variable = -1

func (b blob) encode(e *encoder, value any) error {
	raw, err := schema.Bytes(value)
	if err == nil && b.size != variable && len(raw) != b.size {
		err = fmt.Errorf("does not have %d bytes", b.size)
	}
	b.write(e, raw)
	return err
}

func (b blob) write(e *encoder, raw []byte) {
	if b.size == variable {
		e.long(int64(len(raw)))
	}
	e.out = append(e.out, raw...)
}

func (b blob) decode(d *decoder) any { return append([]byte{}, b.read(d)...) }

func (b blob) read(d *decoder) []byte {
	if b.size == variable {
		return d.take(d.long())
	}
	return d.take(int64(b.size))
}

type enum struct {
	symbols []any
	indexes map[string]int64
}

func newEnum(symbols []string) enum {
	e := enum{indexes: make(map[string]int64, len(symbols))}
	for i, symbol := range symbols {
		e.symbols, e.indexes[symbol] = append(e.symbols, symbol), int64(i)
	}
	return e
}

// encode does not fall back on the enum's default, which is for a reader that lacks a writer's symbol.
func (n enum) encode(e *encoder, value any) error {
	symbol, _ := value.(string)
	index, ok := n.indexes[symbol]
	if !ok {
		return errors.New("is not one of its enum's symbols")
	}
	e.long(index)
	return nil
}

func (n enum) decode(d *decoder) any {
	if index := d.within(0, int64(len(n.symbols)-1)); d.err == nil {
		return n.symbols[index]
	}
	return nil
}

const uuidSize = 16

func uuidOf(value any) (uuid.UUID, error) {
	const hyphenated = 36 // The library reads other spellings too, which Java does not.
	text, _ := value.(string)
	id, err := uuid.Parse(text)
	if err != nil || len(text) != hyphenated {
		return id, errors.New("is not a UUID such as 123e4567-e89b-12d3-a456-426614174000")
	}
	return id, nil
}

type uuidText struct{ str }

func (u uuidText) encode(e *encoder, value any) error {
	if _, err := uuidOf(value); err != nil {
		return err
	}
	return u.str.encode(e, value)
}

type uuidBytes struct{}

func (uuidBytes) encode(e *encoder, value any) error {
	id, err := uuidOf(value)
	e.out = append(e.out, id[:]...)
	return err
}

func (uuidBytes) decode(d *decoder) any {
	id, _ := uuid.FromBytes(d.take(uuidSize)) // If they are too few, d has the error.
	return id.String()
}
