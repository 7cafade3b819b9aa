package claims

import "github.com/benthos-jms/benthos-jms/internal/client/sink"

// index finds the committed claim of an id. It names a claim by its offset, because the garbage collector would
// otherwise follow a pointer for each of some hundred thousand ids, many times a second.
type index struct {
	offsets map[sink.ID]int64
	claims  map[int64]*claim
}

func newIndex() index { return index{offsets: map[sink.ID]int64{}, claims: map[int64]*claim{}} }

// of gives nil for an id that has no committed claim.
func (x index) of(id sink.ID) *claim {
	if offset, ok := x.offsets[id]; ok {
		return x.claims[offset]
	}
	return nil
}

func (x index) add(c *claim) {
	x.claims[c.offset] = c
	for _, id := range c.IDs {
		x.offsets[id] = c.offset
	}
}

func (x index) remove(c *claim) {
	delete(x.claims, c.offset)
	for _, id := range c.IDs {
		// Another replica may have forgotten c sooner, and claimed the id again.
		if x.offsets[id] == c.offset {
			delete(x.offsets, id)
		}
	}
}
