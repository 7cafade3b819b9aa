package host

import (
	"context"
	"errors"
	"io"

	"github.com/benthos-jms/benthos-jms/internal/text"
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

func watchScanners[C, M any, Creator scannerCreator[Ack, Details, S], Ack ~func(context.Context, error) error, Details any, S scanner[Batch, Ack], Batch ~[]Part, Part part[Part]](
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

type csvCreator[Ack ~func(context.Context, error) error, Details any, S scanner[Batch, Ack], Batch ~[]Part, Part part[Part]] struct {
	scannerCreator[Ack, Details, S]
}

func (c csvCreator[Ack, Details, S, Batch, Part]) Create(source io.ReadCloser, ack Ack, details Details) (S, error) {
	rows, err := c.scannerCreator.Create(struct {
		io.Reader
		io.Closer
	}{text.CSV(source), source}, ack, details)
	if err != nil {
		return as[S](headless[Ack, Batch]{source, ack, err})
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

// headless stands for a CSV whose header could not be read, as when the file is empty. It fails at its first row, since
// the input file would open it again for ever, and never reach the next.
type headless[Ack ~func(context.Context, error) error, Batch any] struct {
	source io.Closer
	ack    Ack
	cause  error
}

func (h headless[Ack, Batch]) Next(context.Context) (none Batch, _ Ack, _ error) {
	return none, nil, h.cause
}

func (h headless[_, _]) Close(ctx context.Context) error {
	if errors.Is(h.cause, io.EOF) {
		h.cause = nil
	}
	return errors.Join(h.source.Close(), h.ack(ctx, h.cause))
}
