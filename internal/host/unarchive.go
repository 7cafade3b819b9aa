package host

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

// unarchiving stands around Benthos's processor unarchive, and mends the parts that some of its formats give.
type unarchiving[Batch ~[]Part, Part part[Part]] struct {
	processor[Batch]
	format string
	log    *service.Logger
}

func (u unarchiving[Batch, Part]) ProcessBatch(ctx context.Context, batch Batch) ([]Batch, error) {
	var split func(context.Context, Part) (Batch, error)
	switch u.format {
	case "csv":
		split = u.rows
	case "json_documents":
		split = u.documents
	case "json_map":
		split = u.members
	default:
		return u.processor.ProcessBatch(ctx, batch)
	}
	var all Batch
	for _, whole := range batch {
		parts, err := split(ctx, whole)
		if err != nil {
			return nil, err
		}
		all = append(all, parts...)
	}
	if len(all) == 0 {
		return nil, nil
	}
	return []Batch{all}, nil
}

// parts gives a message that cannot be split back as it is, with a flag.
func (u unarchiving[Batch, Part]) parts(ctx context.Context, whole Part) (Batch, error) {
	results, err := u.processor.ProcessBatch(ctx, Batch{whole})
	return slices.Concat(results...), err
}

func (u unarchiving[Batch, Part]) rows(ctx context.Context, whole Part) (Batch, error) {
	clean, err := io.ReadAll(text.CSV(bytes.NewReader(whole.AsBytes())))
	if whole = whole.ShallowCopy(); err != nil {
		fail(whole, u.log, err)
		return Batch{whole}, nil
	}
	return u.parts(ctx, asRow(whole.SetBytes(clean)))
}

// documents gives each part its own text, since Benthos has made floats of its numbers.
func (u unarchiving[Batch, Part]) documents(ctx context.Context, whole Part) (Batch, error) {
	decoder := json.NewDecoder(bytes.NewReader(whole.AsBytes()))
	parts, err := u.parts(ctx, whole)
	for _, p := range parts {
		var document json.RawMessage
		var line bytes.Buffer
		// A null has bytes already, as has a message that could not be split.
		if decoder.Decode(&document) == nil && !p.HasBytes() && json.Compact(&line, document) == nil {
			p.SetBytes(line.Bytes())
		}
	}
	return parts, err
}

// members sorts the parts by their keys. In Benthos's random order, a part would get another number at each attempt.
func (u unarchiving[Batch, Part]) members(ctx context.Context, whole Part) (Batch, error) {
	const key = "archive_key"
	parts, err := u.parts(ctx, whole)
	slices.SortFunc(parts, func(a, b Part) int { return strings.Compare(a.MetaGetStr(key), b.MetaGetStr(key)) })
	return parts, err
}
