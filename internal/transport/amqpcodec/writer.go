package amqpcodec

import (
	"encoding/binary"
	"math"
)

// Writer appends values to Buf. It counts the items of the list or map that is open.
type Writer struct {
	// OmitKind makes Message leave out what kind of destination To is.
	OmitKind bool

	Buf   []byte
	count uint32
}

// Compound is a list or map that has been begun.
type Compound struct {
	start int
	outer uint32
}

func (w *Writer) item(b ...byte) {
	w.Buf = append(w.Buf, b...)
	w.count++
}

// Null writes a null.
func (w *Writer) Null() { w.item(codeNull) }

// Bool writes a boolean.
func (w *Writer) Bool(v bool) {
	if v {
		w.item(codeTrue)
	} else {
		w.item(codeFalse)
	}
}

// Ubyte writes a ubyte.
func (w *Writer) Ubyte(v uint8) { w.item(codeUbyte, v) }

// Uint writes a uint.
func (w *Writer) Uint(v uint32) {
	if v <= math.MaxUint8 {
		w.item(codeSmallUint, byte(v))
	} else {
		w.fixed32(codeUint, v)
	}
}

func (w *Writer) fixed32(code byte, v uint32) {
	w.item(code)
	w.Buf = binary.BigEndian.AppendUint32(w.Buf, v)
}

func (w *Writer) fixed64(code byte, v uint64) {
	w.item(code)
	w.Buf = binary.BigEndian.AppendUint64(w.Buf, v)
}

func variable[T ~string | ~[]byte](w *Writer, code8 byte, v T) {
	if len(v) <= math.MaxUint8 {
		w.item(code8, byte(len(v)))
	} else {
		w.fixed32(code8|wide, uint32(len(v)))
	}
	w.Buf = append(w.Buf, v...)
}

// Binary writes a binary.
func (w *Writer) Binary(v []byte) { variable(w, codeBinary8, v) }

// Symbol writes a symbol.
func (w *Writer) Symbol(v string) { variable(w, codeSymbol8, v) }

// String writes a string.
func (w *Writer) String(v string) { variable(w, codeString8, v) }

// Symbols writes an array of short symbols.
func (w *Writer) Symbols(symbols ...string) {
	array := w.begin(codeArray8)
	w.Buf = append(w.Buf, codeSymbol8)
	for _, s := range symbols {
		w.item(byte(len(s)))
		w.Buf = append(w.Buf, s...)
	}
	w.End(array)
}

// Field writes a value that is already encoded.
func (w *Writer) Field(f Field) {
	if len(f) == 0 {
		w.Null()
	} else {
		w.item(f...)
	}
}

// Describe writes a descriptor. The value must follow.
func (w *Writer) Describe(d Descriptor) {
	w.Buf = append(w.Buf, codeDescribed, codeSmallUlong, byte(d))
}

// Composite begins a described list.
func (w *Writer) Composite(d Descriptor) Compound {
	w.Describe(d)
	return w.begin(codeList8)
}

// Map begins a map.
func (w *Writer) Map() Compound { return w.begin(codeMap8) }

func (w *Writer) begin(code8 byte) Compound {
	c := Compound{start: len(w.Buf) + 1, outer: w.count}
	w.Buf = append(w.Buf, code8|wide, 0, 0, 0, 0, 0, 0, 0, 0)
	w.count = 0
	return c
}

// End ends the list or map that was begun last.
func (w *Writer) End(c Compound) {
	binary.BigEndian.PutUint32(w.Buf[c.start:], uint32(len(w.Buf)-c.start-4))
	binary.BigEndian.PutUint32(w.Buf[c.start+4:], w.count)
	w.count = c.outer + 1
}

// Encode returns what write writes.
func Encode(write func(w *Writer)) Field {
	var w Writer
	write(&w)
	return w.Buf
}

// Compose encodes a described list of fields.
func Compose(d Descriptor, fields ...Field) Field {
	for len(fields) > 0 && fields[len(fields)-1].IsNull() {
		fields = fields[:len(fields)-1]
	}
	return Encode(func(w *Writer) {
		list := w.Composite(d)
		for _, f := range fields {
			w.Field(f)
		}
		w.End(list)
	})
}
