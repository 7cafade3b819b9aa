package claims

import (
	"hash/maphash"
	"math/bits"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// index finds the committed claim of an id. It holds some hundred thousand ids that come and go, for which Go's map
// takes over 60 bytes each. This takes 10, because a slot holds no id: the claim's own list confirms a match.
//
// It is a hash table with linear probing. The slots of a claim that has gone stay until the table is rebuilt.
type index struct {
	// A slot has a byte of its id's hash, which is 0 only if the slot is free, and the number of a claim. A pointer
	// in its place would have the garbage collector follow each, many times a second.
	tags    []uint8
	numbers []uint32
	used    int
	seed    maphash.Seed

	claims     map[uint32]*claim
	lastNumber uint32
	// ids adds up the lengths of the claims.
	ids int
}

// spareSlots keeps a small table from being rebuilt often.
const spareSlots = 64

func newIndex() index {
	x := index{seed: maphash.MakeSeed(), claims: map[uint32]*claim{}}
	x.rebuild()
	return x
}

// hash gives the slot at which the search for an id starts, and its tag.
func (x *index) hash(id sink.ID) (slot int, tag uint8) {
	hash := maphash.Comparable(x.seed, id)
	scaled, _ := bits.Mul64(hash, uint64(len(x.tags)))
	return int(scaled), uint8(hash) | 1
}

func (x *index) after(slot int) int {
	if slot+1 == len(x.tags) {
		return 0
	}
	return slot + 1
}

// of gives nil for an id that has no committed claim. Of several it gives the latest, since another replica may have
// forgotten the earlier sooner, and claimed the id again.
func (x *index) of(id sink.ID) (latest *claim) {
	for slot, tag := x.hash(id); x.tags[slot] != 0; slot = x.after(slot) {
		if x.tags[slot] != tag {
			continue
		}
		if c := x.claims[x.numbers[slot]]; c != nil && (latest == nil || c.offset > latest.offset) {
			if _, listed := c.find(id); listed {
				latest = c
			}
		}
	}
	return latest
}

func (x *index) add(c *claim) {
	x.lastNumber++
	for x.claims[x.lastNumber] != nil { // The numbers come round again.
		x.lastNumber++
	}
	c.number, x.claims[x.lastNumber] = x.lastNumber, c
	x.ids += len(c.IDs)
	if x.used+len(c.IDs) > len(x.tags)*3/4 {
		x.rebuild()
	} else {
		x.file(c)
	}
}

func (x *index) remove(c *claim) {
	if x.claims[c.number] == c {
		delete(x.claims, c.number)
		x.ids -= len(c.IDs)
	}
}

// rebuild leaves the table half full.
func (x *index) rebuild() {
	slots := 2*x.ids + spareSlots
	x.tags, x.numbers, x.used = make([]uint8, slots), make([]uint32, slots), 0
	for _, c := range x.claims {
		x.file(c)
	}
}

func (x *index) file(c *claim) {
	for _, id := range c.IDs {
		slot, tag := x.hash(id)
		for x.tags[slot] != 0 {
			slot = x.after(slot)
		}
		x.tags[slot], x.numbers[slot] = tag, c.number
	}
	x.used += len(c.IDs)
}
