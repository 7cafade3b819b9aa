package host

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"io/fs"

	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Benthos's input csv ignores an error in a row, and passes on the fields before it as if they were the whole. So it
// gets a file system of its own, whose files give only the rows that have been parsed once already.

// fileSystem is Benthos's own interface.
type fileSystem interface {
	fs.StatFS
	OpenFile(name string, flag int, perm fs.FileMode) (fs.File, error)
	Remove(name string) error
	MkdirAll(path string, perm fs.FileMode) error
}

type csvFS struct {
	fileSystem
	dialect shape.CSVDialect
	// broken is told why the rest of a file is left out.
	broken func(name string, cause error)
}

func (c csvFS) Open(name string) (fs.File, error) {
	file, err := c.fileSystem.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return file, nil // A glob is listing it.
	}
	f := &csvFile{File: file, broken: func(cause error) { c.broken(name, cause) }}
	f.rows = csv.NewReader(io.TeeReader(text.CSV(file), &f.ahead))
	f.rows.Comma, f.rows.LazyQuotes, f.rows.FieldsPerRecord, f.rows.ReuseRecord = c.dialect.Comma, c.dialect.LazyQuotes, -1, true
	return f, nil
}

// csvFile ends before its first broken row, as the scanner csv does.
type csvFile struct {
	fs.File
	broken func(cause error)
	rows   *csv.Reader
	// ahead is what rows has read and Benthos has not. Its first sound bytes are whole rows.
	ahead bytes.Buffer
	sound int
	ended bool
}

func (f *csvFile) Read(into []byte) (int, error) {
	if f.sound == 0 && !f.ended {
		start := f.rows.InputOffset()
		_, err := f.rows.Read()
		if f.ended = err != nil; !f.ended {
			f.sound = int(f.rows.InputOffset() - start)
		} else if !errors.Is(err, io.EOF) {
			f.broken(err)
		}
	}
	if f.ended {
		return 0, io.EOF
	}
	n, err := f.ahead.Read(into[:min(len(into), f.sound)])
	f.sound -= n
	return n, err
}
