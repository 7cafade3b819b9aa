package framed

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/transport/assembly"
)

var (
	// ErrInflatesTooFar says that compressed data holds more than the limit.
	ErrInflatesTooFar = errors.New("it inflates to more than the limit")
	// ErrNotZlib says that compressed data is damaged or cut short.
	ErrNotZlib = errors.New("its compressed body is damaged")
)

// inflater is kept between messages, since its tables are many times the size of a usual body.
type inflater struct {
	zlib  io.ReadCloser
	piece [32 << 10]byte
}

var spareInflaters = sync.Pool{New: func() any { return new(inflater) }}

// Inflate undoes zlib, and never holds more than limit bytes of the result. With ErrInflatesTooFar it gives those bytes.
func Inflate(compressed []byte, limit int64) ([]byte, error) {
	f := spareInflaters.Get().(*inflater)
	defer spareInflaters.Put(f)
	source := bytes.NewReader(compressed)
	defer source.Reset(nil) // A spare inflater must not keep a message alive.
	if f.start(source) != nil {
		return nil, ErrNotZlib
	}
	var out assembly.Buffer
	for {
		n, err := f.zlib.Read(f.piece[:])
		out.Add(f.piece[:min(int64(n), limit)])
		switch limit -= int64(n); {
		case limit < 0:
			return out.Bytes(), ErrInflatesTooFar
		case errors.Is(err, io.EOF):
			return out.Bytes(), nil
		case err != nil:
			return nil, ErrNotZlib
		}
	}
}

func (f *inflater) start(source io.Reader) (err error) {
	if f.zlib != nil {
		return f.zlib.(zlib.Resetter).Reset(source, nil)
	}
	f.zlib, err = zlib.NewReader(source)
	return err
}
