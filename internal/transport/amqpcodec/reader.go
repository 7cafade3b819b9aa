// Package amqpcodec reads and writes the AMQP 1.0 type system (part 1) and message format (part 3).
//
// go-amqp has a codec too, but keeps it private, forgets wire types that a relay must keep, and
// closes the link on a message that it cannot decode.
package amqpcodec

import (
	"encoding/binary"
	"errors"
)

// Format codes (part 1, section 1.6).
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeArray8     = 0xe0

	// wide turns each of the codes that end in 8 into its form with 32-bit sizes.
	wide = 0x10
)

// ErrMalformed is the error for bytes that are not the AMQP that they should be.
var ErrMalformed = errors.New("malformed AMQP encoding")

// Field is the whole encoding of one value, with its bounds checked. An empty Field is null.
// Its accessors give the zero value for a null, or for another type than they read.
type Field []byte

// fixedWidths gives the size of a value by the upper half of its format code.
var fixedWidths = [...]int{0x4: 0, 0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16}

// Cut splits off the first value. It never recurses, and allocates nothing.
func Cut(b []byte) (first Field, rest []byte, err error) {
	end := 0
	for values := 1; values > 0; {
		if end >= len(b) {
			return nil, nil, ErrMalformed
		}
		code := b[end]
		end++
		var size uint64
		switch class := code >> 4; {
		case code == codeDescribed:
			values++ // a descriptor, then the value
			continue
		case class < 0x4:
			return nil, nil, ErrMalformed
		case class <= 0x9:
			size = uint64(fixedWidths[class])
		case code&wide == 0 && len(b)-end >= 1:
			size = 1 + uint64(b[end])
		case code&wide != 0 && len(b)-end >= 4:
			size = 4 + uint64(binary.BigEndian.Uint32(b[end:]))
		default:
			return nil, nil, ErrMalformed
		}
		if size > uint64(len(b)-end) {
			return nil, nil, ErrMalformed
		}
		end += int(size)
		values--
	}
	return Field(b[:end:end]), b[end:], nil
}

// IsNull reports whether the field is null or absent.
func (f Field) IsNull() bool { return len(f) == 0 || f[0] == codeNull }

// is reports whether the field has a sized format code, in either width.
func (f Field) is(code8 byte) bool { return len(f) > 0 && f[0]&^wide == code8 }

// Bool reads a boolean.
func (f Field) Bool() bool {
	return len(f) > 0 && (f[0] == codeTrue || (f[0] == codeBool && f[1] != 0))
}

// Int reads an integer of any width, or a timestamp.
func (f Field) Int() int64 {
	if len(f) == 0 {
		return 0
	}
	switch f[0] {
	case codeUbyte, codeSmallUint, codeSmallUlong:
		return int64(f[1])
	case codeByte, codeSmallInt, codeSmallLong:
		return int64(int8(f[1]))
	case codeUshort:
		return int64(binary.BigEndian.Uint16(f[1:]))
	case codeShort:
		return int64(int16(binary.BigEndian.Uint16(f[1:])))
	case codeUint:
		return int64(binary.BigEndian.Uint32(f[1:]))
	case codeInt:
		return int64(int32(binary.BigEndian.Uint32(f[1:])))
	case codeUlong, codeLong, codeTimestamp:
		return int64(binary.BigEndian.Uint64(f[1:]))
	}
	return 0
}

// Uint32 reads a uint.
func (f Field) Uint32() uint32 { return uint32(f.Int()) }

// Bytes reads a binary, string or symbol, without copying it.
func (f Field) Bytes() []byte {
	if f.is(codeBinary8) || f.is(codeString8) || f.is(codeSymbol8) {
		return f.sized()
	}
	return nil
}

// String reads a string or symbol.
func (f Field) String() string { return string(f.Bytes()) }

// sized returns what follows the size of a variable-width value.
func (f Field) sized() []byte {
	if f[0]&wide == 0 {
		return f[2:]
	}
	return f[5:]
}

// items returns the count and the encoded items of a list, map or array.
func (f Field) items() (count int, rest []byte, err error) {
	if f.IsNull() || f[0] == codeList0 {
		return 0, nil, nil
	}
	if f[0] < codeList8 {
		return 0, nil, ErrMalformed
	}
	var n uint32
	rest = f.sized()
	switch {
	case f[0]&wide == 0 && len(rest) >= 1:
		n, rest = uint32(rest[0]), rest[1:]
	case f[0]&wide != 0 && len(rest) >= 4:
		n, rest = binary.BigEndian.Uint32(rest), rest[4:]
	default:
		return 0, nil, ErrMalformed
	}
	// Every item that we read takes a byte, so a count cannot make us allocate beyond the data.
	if uint64(n) > uint64(len(rest)) {
		return 0, nil, ErrMalformed
	}
	return int(n), rest, nil
}

// List fills fields with the first items of a list, and with nulls past its end.
func (f Field) List(fields []Field) error {
	clear(fields)
	count, rest, err := f.items()
	if err == nil && count > 0 && !f.is(codeList8) {
		err = ErrMalformed
	}
	for i := 0; err == nil && i < min(count, len(fields)); i++ {
		fields[i], rest, err = Cut(rest)
	}
	return err
}

// Pairs visits the entries of a map.
func (f Field) Pairs(visit func(key, value Field) error) error {
	count, rest, err := f.items()
	if err == nil && count > 0 && (!f.is(codeMap8) || count%2 != 0) {
		err = ErrMalformed
	}
	for ; err == nil && count > 0; count -= 2 {
		var key, value Field
		key, rest, err = Cut(rest)
		if err != nil {
			break
		}
		value, rest, err = Cut(rest)
		if err == nil {
			err = visit(key, value)
		}
	}
	return err
}

// maxSymbolsSize is far more than any list of capabilities needs.
const maxSymbolsSize = 4096

// Symbols reads a field that holds one symbol or an array of them.
func (f Field) Symbols() []string {
	if f.is(codeSymbol8) {
		return []string{f.String()}
	}
	count, rest, err := f.items()
	if err != nil || count == 0 || len(f) > maxSymbolsSize || !f.is(codeArray8) || rest[0]&^wide != codeSymbol8 {
		return nil
	}
	var symbols []string
	code, rest := rest[0], rest[1:]
	for range count {
		// Array items share one format code. Lend it to each, and they read like any other value.
		item, _, err := Cut(append([]byte{code}, rest...))
		if err != nil {
			break
		}
		symbols, rest = append(symbols, item.String()), rest[len(item)-1:]
	}
	return symbols
}

// Described splits a described value. The descriptor is Unknown unless it is one of ours.
func (f Field) Described() (Descriptor, Field) {
	if len(f) == 0 || f[0] != codeDescribed {
		return Unknown, nil
	}
	name, value, err := Cut(f[1:])
	switch {
	case err != nil:
		return Unknown, nil
	case name.is(codeSymbol8):
		return descriptorsByName[string(name.Bytes())], value
	case name[0] == codeSmallUlong || name[0] == codeUlong:
		return Descriptor(name.Int()), value
	}
	return Unknown, value
}

// Composite reads a described list into fields.
func (f Field) Composite(fields []Field) (Descriptor, error) {
	descriptor, list := f.Described()
	return descriptor, list.List(fields)
}
