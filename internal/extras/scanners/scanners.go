// Package scanners replaces Benthos's two scanners of JSON. Those round long numbers, garble text that is not UTF-8, and
// cannot pass a byte-order mark. These pass each document on as bytes, to be parsed like any other payload.
package scanners

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // Its scanners must be there first, to be replaced.
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func init() {
	register("json_documents", "Consumes a stream of one or more JSON documents.", creator{})
	register("json_array", "Consumes a stream of one or more JSON elements within a top level array.", creator{arrays: true})
}

func register(name, summary string, c creator) {
	spec := service.NewConfigSpec().Stable().Summary(summary).Field(service.NewObjectField("").Default(map[string]any{}))
	service.MustRegisterBatchScannerCreator(name, spec, func(*service.ParsedConfig, *service.Resources) (service.BatchScannerCreator, error) {
		return c, nil
	})
}

// creator makes scanners of documents, or else of the elements of arrays.
type creator struct{ arrays bool }

func (c creator) Create(source io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	decoder := json.NewDecoder(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	return service.AutoAggregateBatchScannerAcks(&scanner{creator: c, source: source, decoder: decoder}, ack), nil
}

func (creator) Close(context.Context) error { return nil }

type scanner struct {
	creator
	source  io.Closer
	decoder *json.Decoder
	// within is set between the brackets of an array.
	within bool
	ended  bool
}

func (s *scanner) NextBatch(context.Context) (service.MessageBatch, error) {
	if s.ended {
		return nil, io.EOF
	}
	document, err := s.next()
	if s.ended = err != nil; s.ended {
		return nil, err
	}
	return service.MessageBatch{service.NewMessage(document)}, nil
}

// next gives a document on one line.
func (s *scanner) next() ([]byte, error) {
	for s.arrays && (!s.within || !s.decoder.More()) {
		bracket, err := s.decoder.Token()
		switch {
		case s.within && errors.Is(err, io.EOF):
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		case !s.within && bracket != json.Delim('['):
			return nil, errors.New("the JSON is no array: read it with json_documents")
		}
		s.within = !s.within
	}
	var document json.RawMessage
	if err := s.decoder.Decode(&document); err != nil {
		return nil, err
	}
	var line bytes.Buffer
	err := json.Compact(&line, document)
	return line.Bytes(), err
}

func (s *scanner) Close(context.Context) error { return s.source.Close() }
