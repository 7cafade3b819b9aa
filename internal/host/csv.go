package host

import (
	"context"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Excel saves CSV behind a byte-order mark, which Benthos would make part of the first column's name, or else in a
// charset that Benthos would garble. So the mark is followed here, and each row is tagged for the gate. That fails a row
// whose text is still not UTF-8, since until then a mapping can convert it.

type rowKey struct{}

func asRow[Part part[Part]](message Part) Part {
	return message.WithContext(context.WithValue(message.GetContext(), rowKey{}, true))
}

// mayBeRow also knows the rows of the input csv, which has no scanner.
func mayBeRow(message context.Context) bool {
	return message.Value(rowKey{}) != nil || message.Value(readingKey{}) != nil
}

func unmarked(source io.Reader) io.Reader {
	return transform.NewReader(source, unicode.BOMOverride(transform.Nop))
}

// scannerCreator and scanner are Benthos's own interfaces.
type (
	scannerCreator[Ack, Details, Scanner any] interface {
		Create(io.ReadCloser, Ack, Details) (Scanner, error)
		Close(context.Context) error
	}
	scanner[Batch, Ack any] interface {
		Next(context.Context) (Batch, Ack, error)
		Close(context.Context) error
	}
)

func watchScanners[C, M any, Creator scannerCreator[Ack, Details, S], Ack, Details any, S scanner[Batch, Ack], Batch ~[]Part, Part part[Part]](
	build func(C, M) (Creator, error),
) func(C, M) (Creator, error) {
	return func(config C, mgr M) (Creator, error) {
		creator, err := build(config, mgr)
		if err != nil || typeOf(config) != "csv" {
			return creator, err
		}
		return as[Creator](csvCreator[Ack, Details, S, Batch, Part]{creator})
	}
}

type csvCreator[Ack, Details any, S scanner[Batch, Ack], Batch ~[]Part, Part part[Part]] struct {
	scannerCreator[Ack, Details, S]
}

func (c csvCreator[Ack, Details, S, Batch, Part]) Create(source io.ReadCloser, ack Ack, details Details) (S, error) {
	rows, err := c.scannerCreator.Create(struct {
		io.Reader
		io.Closer
	}{unmarked(source), source}, ack, details)
	if err != nil {
		return rows, err
	}
	return as[S](csvScanner[Ack, Batch, Part]{rows})
}

type csvScanner[Ack any, Batch ~[]Part, Part part[Part]] struct{ scanner[Batch, Ack] }

func (s csvScanner[Ack, Batch, _]) Next(ctx context.Context) (Batch, Ack, error) {
	rows, ack, err := s.scanner.Next(ctx)
	for i, row := range rows {
		rows[i] = asRow(row)
	}
	return rows, ack, err
}

// fileSystem is Benthos's own interface.
type fileSystem interface {
	fs.StatFS
	OpenFile(name string, flag int, perm fs.FileMode) (fs.File, error)
	Remove(name string) error
	MkdirAll(path string, perm fs.FileMode) error
}

// unmarkedFS is for the input csv.
type unmarkedFS struct{ fileSystem }

func (u unmarkedFS) Open(name string) (fs.File, error) {
	file, err := u.fileSystem.Open(name)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return file, nil // A glob is listing it.
	}
	return unmarkedFile{file, unmarked(file)}, nil
}

type unmarkedFile struct {
	fs.File
	text io.Reader
}

func (u unmarkedFile) Read(into []byte) (int, error) { return u.text.Read(into) }
