package host

import (
	"context"
	"strconv"
)

// The parts of a split message are copies of it, and so have its id. They are numbered here, as the processor returns
// them, because only there is their order the same in every run. An output may get them in any order, and more than once.

// lineage says which part of a message this is. Parts that have yet to be numbered point to the same one.
type lineage struct {
	// idKey is the metadata that holds the message's id, and id is what that was at the latest split.
	idKey, id string
	// suffix has the part's number in each split since the message got that id, as in /2/1.
	suffix string
}

type lineageKey struct{}

// NumberParts gives the context for a message whose parts need ids of their own. Its id is in the metadata idKey.
func NumberParts(message context.Context, idKey string) context.Context {
	return context.WithValue(message, lineageKey{}, &lineage{idKey: idKey})
}

// PartID gives the id of a message whose metadata says id, unless its context is not from NumberParts. A message that
// was never split keeps that id, and so does a part to which the config has since given another.
func PartID(message context.Context, id string) (_ string, numbered bool) {
	l := lineageOf(message)
	if l == nil {
		return "", false
	}
	return id + l.suffixOf(id), true
}

func lineageOf(message context.Context) *lineage {
	l, _ := message.Value(lineageKey{}).(*lineage)
	return l
}

func (l *lineage) suffixOf(id string) string {
	if id != l.id {
		return ""
	}
	return l.suffix
}

// numbering stands around each processor, and numbers the parts into which that has split a message.
type numbering[P processor[Batch], Batch ~[]Part, Part part[Part]] struct{ inner P }

// UnwrapProc is how a workflow finds the branch in a resource.
func (n numbering[P, _, _]) UnwrapProc() P { return n.inner }

func (n numbering[_, _, _]) Close(ctx context.Context) error { return n.inner.Close(ctx) }

func (n numbering[_, Batch, _]) ProcessBatch(ctx context.Context, batch Batch) ([]Batch, error) {
	results, err := n.inner.ProcessBatch(ctx, batch)
	type tally struct{ parts, numbered int }
	var tallies map[*lineage]tally
	split := false
	for _, result := range results {
		for _, message := range result {
			if l := lineageOf(message.GetContext()); l != nil {
				if tallies == nil {
					tallies = make(map[*lineage]tally, len(batch))
				}
				parts := tallies[l].parts + 1
				tallies[l], split = tally{parts: parts}, split || parts > 1
			}
		}
	}
	if !split {
		return results, err
	}
	for _, result := range results {
		for i, message := range result {
			whole := lineageOf(message.GetContext())
			t := tallies[whole]
			if t.parts < 2 {
				continue
			}
			t.numbered++
			tallies[whole] = t
			id := message.MetaGetStr(whole.idKey)
			own := &lineage{idKey: whole.idKey, id: id, suffix: whole.suffixOf(id) + "/" + strconv.Itoa(t.numbered)}
			result[i] = message.WithContext(context.WithValue(message.GetContext(), lineageKey{}, own))
		}
	}
	return results, err
}
