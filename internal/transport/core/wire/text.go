package wire

import (
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/transport/framed"
)

// Core has two forms of text. A simple string, which names and messages use, is a count of bytes and little-endian UTF-16.
// A packed string is a count of UTF-16 units, and then takes one of three forms by that count.
const (
	// Below packedFromUTF8 units a packed string is big-endian UTF-16.
	packedFromUTF8 = 9
	// Below packedFromSimple it is a count of bytes and UTF-8 in which each surrogate stands alone. From there on it is a
	// simple string.
	packedFromSimple = 4095
)

var (
	errNotUTF8 = errors.New("is not UTF-8")
	errOddText = errors.New("a text has half a character")
)

// The conversions take ASCII eight characters at a time, in two words of UTF-16.
const (
	asciiBytes, asciiUnits = 0x7f7f7f7f7f7f7f7f, 0x007f007f007f007f
	lowPairs, lowBytes     = 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
)

// widen spreads four bytes over a word.
func widen(four uint64) uint64 {
	four = (four | four<<16) & lowPairs
	return (four | four<<8) & lowBytes
}

// narrow undoes widen.
func narrow(four uint64) uint64 {
	four = (four | four>>8) & lowPairs
	return (four | four>>16) & 0xffffffff
}

// appendUTF16 converts UTF-8. It reports false if it had to write a replacement character.
func appendUTF16[T string | []byte](out []byte, text T) (_ []byte, valid bool) {
	at := len(out)
	out = slices.Grow(out, 2*len(text))[:at+2*len(text)] // No character more than doubles.
	valid = true
	for len(text) > 0 {
		for ; len(text) >= 8; text, at = text[8:], at+16 {
			eight := binary.LittleEndian.Uint64([]byte(text[:8]))
			if eight&^asciiBytes != 0 {
				break
			}
			to := out[at : at+16]
			binary.LittleEndian.PutUint64(to, widen(eight&0xffffffff))
			binary.LittleEndian.PutUint64(to[8:], widen(eight>>32))
		}
		if len(text) == 0 {
			break
		}
		r, size := rune(text[0]), 1
		if r >= utf8.RuneSelf {
			var one [utf8.UTFMax]byte
			r, size = utf8.DecodeRune(one[:copy(one[:], text)])
			valid = valid && size > 1
		}
		if size == utf8.UTFMax {
			high, low := utf16.EncodeRune(r)
			binary.LittleEndian.PutUint16(out[at:], uint16(high))
			r, at = low, at+2
		}
		binary.LittleEndian.PutUint16(out[at:], uint16(r))
		text, at = text[size:], at+2
	}
	return out[:at], valid
}

// appendUTF8 converts little-endian UTF-16. Half of a surrogate pair becomes the replacement character.
func appendUTF8(out, units []byte) []byte {
	for len(units) >= 2 {
		for ; len(units) >= 16; units = units[16:] {
			first, second := binary.LittleEndian.Uint64(units), binary.LittleEndian.Uint64(units[8:])
			if (first|second)&^asciiUnits != 0 {
				break
			}
			out = binary.LittleEndian.AppendUint64(out, narrow(first)|narrow(second)<<32)
		}
		if len(units) < 2 {
			break
		}
		r := rune(binary.LittleEndian.Uint16(units))
		if units = units[2:]; utf16.IsSurrogate(r) && len(units) >= 2 {
			if pair := utf16.DecodeRune(r, rune(binary.LittleEndian.Uint16(units))); pair != utf8.RuneError {
				r, units = pair, units[2:]
			}
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

// readUnits reads a simple string, and leaves it as UTF-16.
func readUnits(c *framed.Cursor) []byte {
	units := c.Sized()
	if len(units)%2 != 0 {
		c.Fail(errOddText)
		return nil
	}
	return units
}

func stringOf(units []byte) string {
	var short [128]byte
	return string(appendUTF8(short[:0], units))
}

func readSimple(c *framed.Cursor) string { return stringOf(readUnits(c)) }

// readOptional reads a text that follows a flag, and gives "" where there is none.
func readOptional(c *framed.Cursor, read func(*framed.Cursor) string) string {
	if !c.Bool() {
		return ""
	}
	return read(c)
}

func readPacked(c *framed.Cursor) string {
	var units []uint16
	switch count := int(c.Int32()); {
	case count >= packedFromSimple:
		return readSimple(c)
	case count < packedFromUTF8:
		for range c.Count(count, 2) {
			units = append(units, c.Uint16())
		}
	default:
		for in := framed.NewCursor(c.Take(int(c.Uint16()))); in.Len() > 0; {
			unit := uint16(in.Byte())
			if unit >= 0xe0 {
				unit = unit<<12 | uint16(in.Byte()&0x3f)<<6 | uint16(in.Byte()&0x3f)
			} else if unit >= utf8.RuneSelf {
				unit = unit&0x1f<<6 | uint16(in.Byte()&0x3f)
			}
			if units = append(units, unit); in.Err() != nil {
				c.Fail(errOddText)
			}
		}
	}
	return string(utf16.Decode(units))
}

// writeSimple reports whether the text was UTF-8.
func writeSimple[T string | []byte](b *framed.Batch, text T) (valid bool) {
	length := b.Open()
	b.Buf, valid = appendUTF16(b.Buf, text)
	b.Close(length)
	return valid
}

// writePacked reports whether the text was UTF-8.
func writePacked(b *framed.Batch, text string) (valid bool) {
	units := utf16.Encode([]rune(text))
	b.Int32(int32(len(units)))
	switch {
	case len(units) >= packedFromSimple:
		writeSimple(b, text)
	case len(units) < packedFromUTF8:
		for _, unit := range units {
			b.Uint16(unit)
		}
	default:
		var data []byte
		for _, unit := range units {
			if utf16.IsSurrogate(rune(unit)) {
				data = append(data, 0xed, 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
			} else {
				data = utf8.AppendRune(data, rune(unit))
			}
		}
		b.Uint16(uint16(len(data)))
		b.Bytes(data)
	}
	return utf8.ValidString(text)
}

// writeOptional writes a flag, and then the text unless that is empty.
func writeOptional(b *framed.Batch, text string, write func(*framed.Batch, string) bool) {
	if b.Bool(text != ""); text != "" {
		write(b, text)
	}
}
