package host

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Jeffail/gabs/v2"

	"github.com/benthos-jms/benthos-jms/internal/shape"
)

// processor is Benthos's own interface of a processor.
type processor[Batch any] interface {
	ProcessBatch(context.Context, Batch) ([]Batch, error)
	Close(context.Context) error
}

// step stands around each processor. It sees to it that a failed message keeps its flag until it reaches a handler or a
// gate, and that no processor works on it in between, unless a handler is still to come.
type step[P processor[Batch], Batch ~[]Part, Part part[Part]] struct {
	inner P
	shape.Treatment
	path   string
	reader reader[Batch, Part]
	// failures gives those of the stream. It is nil for a processor in a resource, which goes by the step that calls it.
	failures func() *shape.Failures
}

// outlook is what a step tells the processors that it calls.
type outlook struct{ final, branchesRead bool }

type outlookKey struct{}

// UnwrapProc is how a workflow finds the branch in a resource.
func (s *step[P, _, _]) UnwrapProc() P { return s.inner }

func (s *step[_, _, _]) Close(ctx context.Context) error { return s.inner.Close(ctx) }

func (s *step[_, Batch, Part]) ProcessBatch(ctx context.Context, batch Batch) (results []Batch, err error) {
	told, _ := ctx.Value(outlookKey{}).(outlook)
	final, within := told.final, told
	if s.failures != nil {
		all := s.failures()
		own := all.Steps[s.path]
		final, within = final || own.Final, outlook{told.final || own.FinalWithin, all.BranchesRead}
	}
	if within != told {
		ctx = context.WithValue(ctx, outlookKey{}, within)
	}

	batch, unreadable := s.reader.prepare(batch)
	defer s.reader.parseAhead(batch)()
	skips := unreadable.has
	switch {
	case !slices.ContainsFunc(batch, flagged[Part]):
		results, err = s.inner.ProcessBatch(ctx, batch)
	case s.Manner == shape.Handles:
		results, err = skipping(ctx, batch, skips, func(ctx context.Context, batch Batch) ([]Batch, error) {
			return s.inner.ProcessBatch(ctx, handled(batch))
		})
	case s.Manner == shape.Forgets, s.Manner == shape.Works && final:
		skips = failed[Part]
		fallthrough
	default:
		results, err = skipping(ctx, batch, skips, s.keeping)
	}
	s.reader.checkBuilt(results)
	if s.Notes != "" && !within.branchesRead {
		s.flagNoted(results)
	}
	return results, err
}

// skipping runs a processor on each stretch of messages between those that it skips. That keeps their order, by which a
// branch matches its results with its messages.
func skipping[Batch ~[]Part, Part any](
	ctx context.Context, batch Batch, skips func(Part) bool, process func(context.Context, Batch) ([]Batch, error),
) ([]Batch, error) {
	var joined Batch
	var results []Batch
	for len(batch) > 0 {
		n := slices.IndexFunc(batch, skips)
		if n < 0 {
			n = len(batch)
		}
		if n == 0 {
			joined, batch = append(joined, batch[0]), batch[1:]
			continue
		}
		made, err := process(ctx, batch[:n:n])
		if err != nil {
			return nil, err
		}
		// What the processor has divided stays divided.
		for i, piece := range made {
			if i > 0 && len(joined) > 0 {
				results, joined = append(results, joined), nil
			}
			joined = append(joined, piece...)
		}
		batch = batch[n:]
	}
	if len(joined) > 0 {
		results = append(results, joined)
	}
	return results, nil
}

// keeping runs the processor. If that makes a batch into fewer messages, these take on the gravest flag of the batch.
func (s *step[_, Batch, Part]) keeping(ctx context.Context, batch Batch) ([]Batch, error) {
	worst := slices.IndexFunc(batch, failed[Part])
	wasHandled := worst < 0
	if wasHandled {
		worst = slices.IndexFunc(batch, flagged[Part])
	}
	if !s.Collapses || worst < 0 {
		return s.inner.ProcessBatch(ctx, batch)
	}
	message := batch[worst]
	flag := message.ErrorGet()
	results, err := s.inner.ProcessBatch(ctx, batch)
	if len(results) == 0 && err == nil && !wasHandled {
		return []Batch{{message}}, nil
	}
	for i, result := range results {
		if wasHandled && slices.ContainsFunc(result, failed[Part]) {
			continue // The processor has itself failed.
		}
		for _, made := range result {
			made.ErrorSet(flag)
		}
		if wasHandled {
			results[i] = handled(result)
		}
	}
	return results, err
}

// flagNoted flags each message in which a workflow has noted a failed branch.
func (s *step[_, Batch, _]) flagNoted(results []Batch) {
	for _, message := range slices.Concat(results...) {
		body, err := message.AsStructured()
		if err != nil {
			continue // The workflow has flagged it for that.
		}
		branches := gabs.Wrap(body).Path(s.Notes + ".failed").ChildrenMap()
		if len(branches) == 0 {
			continue
		}
		var causes []string
		for _, name := range slices.Sorted(maps.Keys(branches)) {
			causes = append(causes, fmt.Sprintf("%s: %v", name, branches[name].Data()))
		}
		message.ErrorSet(fmt.Errorf("workflow branches failed: %s", strings.Join(causes, "; ")))
	}
}

var hiddenSteps = []string{shape.MarkHandled, shape.Raise, shape.EndLoop, shape.ReadJSON}

// hiddenStep is one of the processors that shape.Amended adds. It has no metrics.
type hiddenStep[Batch ~[]Part, Part part[Part]] struct{ name string }

func (h hiddenStep[Batch, Part]) ProcessBatch(ctx context.Context, batch Batch) ([]Batch, error) {
	switch h.name {
	case shape.MarkHandled:
		return []Batch{handled(batch)}, nil
	case shape.ReadJSON:
		batch, _ = reader[Batch, Part]{Reading: shape.Reading{JSON: true}}.prepare(batch) // The branch, or Raise, reports a failure.
		return []Batch{batch}, nil
	}
	told, _ := ctx.Value(outlookKey{}).(outlook)
	if i := slices.IndexFunc(batch, failed[Part]); i >= 0 && (h.name == shape.Raise || told.final) {
		return nil, batch[i].ErrorGet()
	}
	return []Batch{batch}, nil
}

func (hiddenStep[_, _]) Close(context.Context) error { return nil }
