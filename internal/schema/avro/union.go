package avro

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A union's value is plain, or else tagged: an object whose one key names the branch, as in {"long": 5}. A plain value
// goes to the branch that holds it exactly and is of the kind that suits it best. If two of one kind do, it is ambiguous.
// A decoded value is tagged only where a plain one would not lead back to its branch.

// branch is a type as a union sees it.
type branch struct {
	node node
	name string
	kind kind
}

// kind groups the types that have an equal claim on a plain value.
type kind uint8

const (
	kindNull kind = iota
	kindBoolean
	kindInt
	kindLong
	kindDecimal
	kindDouble
	kindFloat
	kindString
	kindEnum
	kindUUID
	kindTimestamp
	kindDate
	kindClock
	kindFixed
	kindBytes
	kindArray
	kindRecord
	kindMap = kindRecord
)

func (k kind) isNumber() bool { return kindInt <= k && k <= kindFloat }

// class is what a value is in Bloblang.
type class uint8

const (
	classNull class = iota
	classBool
	classNumber
	classFloat
	classText
	classBytes
	classTime
	classArray
	classObject
	classes
)

func (c class) isNumber() bool { return c == classNumber || c == classFloat }

func classOf(value any) class {
	switch value.(type) {
	case nil:
		return classNull
	case bool:
		return classBool
	case float64, float32:
		return classFloat
	case string:
		return classText
	case []byte:
		return classBytes
	case time.Time:
		return classTime
	case []any:
		return classArray
	case map[string]any:
		return classObject
	}
	return classNumber
}

// suits has, for each class of value, the kinds that may take it, with the best first.
var suits = [classes][]kind{
	classNull:   {kindNull},
	classBool:   {kindBoolean},
	classNumber: {kindInt, kindLong, kindDecimal, kindDouble, kindFloat, kindTimestamp, kindDate, kindClock},
	classFloat:  {kindDouble, kindFloat, kindInt, kindLong, kindDecimal, kindTimestamp, kindDate, kindClock},
	classText: {
		kindEnum, kindString, kindUUID, kindTimestamp, kindDate, kindClock,
		kindInt, kindLong, kindDecimal, kindDouble, kindFloat, kindBoolean, kindFixed, kindBytes,
	},
	classBytes:  {kindFixed, kindBytes, kindString},
	classTime:   {kindTimestamp, kindDate, kindString},
	classArray:  {kindArray},
	classObject: {kindRecord},
}

type union struct {
	branches []branch
	// candidates has, for each class of value, the indexes of the branches that may take it, with the best first.
	candidates [classes][]int
	// tags gives a branch's index by its name, and by its name without the namespace unless another has the same.
	tags map[string]int
	// only is the index of the one branch other than null, or else none.
	only int
}

const none = -1

func newUnion(branches []branch) *union {
	u := &union{branches: branches, tags: map[string]int{}, only: none}
	for class, kinds := range suits {
		for _, kind := range kinds {
			for i, b := range branches {
				if b.kind == kind {
					u.candidates[class] = append(u.candidates[class], i)
				}
			}
		}
	}
	short := map[string][]int{}
	for i, b := range branches {
		name := b.name[strings.LastIndexByte(b.name, '.')+1:]
		u.tags[b.name], short[name] = i, append(short[name], i)
		if b.kind != kindNull && len(branches)-len(u.candidates[classNull]) == 1 {
			u.only = i
		}
	}
	for name, indexes := range short {
		if len(indexes) == 1 {
			u.tags[name] = indexes[0]
		}
	}
	return u
}

// tagOf gives the branch that a value names, and the value within. It gives none for a value that is not tagged.
func (u *union) tagOf(value any) (index int, inner any) {
	if object, _ := value.(map[string]any); len(object) == 1 {
		for name, inner := range object {
			if index, ok := u.tags[name]; ok {
				return index, inner
			}
		}
	}
	return none, nil
}

func (u *union) encode(e *encoder, value any) error {
	index, inner := u.tagOf(value)
	if index == none {
		_, err := u.encodePlain(e, value)
		return err
	}
	asTagged := u.try(e, index, inner, true)
	if asTagged == nil || e.wasted > mostWasted {
		return asTagged
	}
	// It may be a record or a map that only looks tagged.
	if _, err := u.encodePlain(e, value); err == nil || errors.Is(err, errAmbiguous) {
		return err
	}
	return asTagged
}

// mostWasted bounds the work on branches that are tried and not taken, which nested unions could double at each level.
// A byte counts for one, and a value for workOfValue.
const mostWasted, workOfValue = 64 << 20, 256

var (
	errAmbiguous = errors.New("fits several branches of its union")
	errTooHard   = errors.New(`has too many unions whose branches must be tried: name the branches, as in {"Name": value}`)
)

// try writes a branch, and takes it back if it fails or is not to be kept.
func (u *union) try(e *encoder, index int, value any, keep bool) error {
	if e.wasted > mostWasted {
		return errTooHard
	}
	start, visited := len(e.out), e.visited
	e.long(int64(index))
	err := e.encode(u.branches[index].node, value)
	if err != nil || !keep {
		// Scalars do not nest, so a long array of them wastes no more than a few times its own work.
		if classOf(value) >= classArray {
			e.wasted += len(e.out) - start + workOfValue*(e.visited-visited)
		}
		e.out = e.out[:start]
	}
	return err
}

func (u *union) encodePlain(e *encoder, value any) (chosen int, _ error) {
	candidates := u.candidates[classOf(value)]
	if len(candidates) == 1 {
		return candidates[0], u.try(e, candidates[0], value, true)
	}
	if u.only != none { // Its own error says more than ours.
		return u.only, u.try(e, u.only, value, true)
	}
	chosen = none
	var failures []error
	for _, i := range candidates {
		if chosen != none && u.branches[i].kind != u.branches[chosen].kind {
			break
		}
		if !u.branches[i].mayHold(value) {
			continue
		}
		switch err := u.try(e, i, value, chosen == none); {
		case e.wasted > mostWasted:
			return none, errTooHard
		case errors.Is(err, errAmbiguous) || errors.Is(err, errTooDeep):
			return none, err // The value may well be meant for this branch, so it must not go to another.
		case err != nil:
			failures = append(failures, err)
		case chosen != none:
			first, second := u.branches[chosen].name, u.branches[i].name
			return none, fmt.Errorf("%w, %s and %s: name one, as in {%q: value}", errAmbiguous, first, second, first)
		default:
			chosen = i
		}
	}
	switch {
	case chosen != none:
		return chosen, nil
	case len(failures) == 1:
		return none, failures[0]
	}
	return none, u.noBranch()
}

func (u *union) noBranch() error {
	const mostNamed = 8
	var names []string
	for _, b := range u.branches[:min(len(u.branches), mostNamed)] {
		names = append(names, b.name)
	}
	return fmt.Errorf(`fits no branch of its union exactly (%s): name one, as in {"NAME": value}, to learn why`, strings.Join(names, ", "))
}

// mayHold spares the trial of a record whose fields have other names.
func (b branch) mayHold(value any) bool {
	r, isRecord := b.node.(*record)
	object, _ := value.(map[string]any)
	return !isRecord || r.hasShapeOf(object)
}

func (u *union) decode(d *decoder) any {
	index := int(d.within(0, int64(len(u.branches)-1)))
	if d.err != nil {
		return nil
	}
	b := u.branches[index]
	value := b.node.decode(d)
	if d.err != nil || u.leadsBack(value, index) || !d.reserve(1, sizeOfObject+sizeOfMember) {
		return value
	}
	return map[string]any{b.name: value}
}

// leadsBack reports whether a decoded value would be encoded to the same branch, even after it has been JSON. A number may
// go to another branch that holds the same number.
func (u *union) leadsBack(value any, index int) bool {
	if tag, _ := u.tagOf(value); tag != none {
		return false
	}
	class := classOf(value)
	switch {
	case u.only != none || class == classNull || class == classArray:
		return true
	case class == classObject: // This goes by names alone, so that all values of one record look alike.
		return !slices.ContainsFunc(u.candidates[class], func(i int) bool { return i != index && u.branches[i].mayHold(value) })
	case class.isNumber() && u.branches[index].kind.isNumber():
		return true
	case class == classBytes:
		if chosen, _ := u.encodePlain(new(encoder), value); chosen != index {
			return false
		}
		value = base64.StdEncoding.EncodeToString(value.([]byte))
	case class == classText && u.branches[index].kind == kindString && u.candidates[class][0] == index:
		return true
	}
	chosen, err := u.encodePlain(new(encoder), value)
	return chosen == index && err == nil
}
