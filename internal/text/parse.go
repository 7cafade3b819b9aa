package text

import (
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf8"
)

// maxDepth is deeper than documents go. It bounds the recursion.
const maxDepth = 200

// ParseJSON gives what a json.Decoder with UseNumber gives for one document, about twice as fast. It declines whatever
// is invalid or very deep. The caller then leaves that to encoding/json, which so remains the only source of errors.
func ParseJSON(raw []byte) (value any, ok bool) { return parse(raw, nil) }

// Recycler parses documents of which each is done with before the next, and makes its objects from those of the last.
// They are most of a document's memory.
type Recycler struct {
	objects []map[string]any
	used    int
}

// ParseJSON is like the function, but its result holds only until the next call.
func (r *Recycler) ParseJSON(raw []byte) (value any, ok bool) {
	r.used = 0
	return parse(raw, r)
}

// object gives an empty one. A large one is never kept, since a small one made of it would be slow to clear and to range over.
func (r *Recycler) object(size int) map[string]any {
	if r == nil || size > usualMembers {
		return make(map[string]any, size)
	}
	if r.used == len(r.objects) {
		r.objects = append(r.objects, map[string]any{})
	}
	object := r.objects[r.used]
	r.used++
	clear(object)
	return object
}

func parse(raw []byte, recycler *Recycler) (value any, ok bool) {
	p := parser{raw: raw, recycler: recycler}
	if value, ok = p.value(0); !ok {
		return nil, false
	}
	if !p.atEnd() || !utf8.Valid(raw) {
		return nil, false
	}
	return value, true
}

// ValidJSON is json.Valid, but much faster for a valid document with long strings.
func ValidJSON(raw []byte) bool {
	p := parser{raw: raw, discards: true}
	_, ok := p.value(0)
	return ok && p.atEnd() || json.Valid(raw)
}

type parser struct {
	raw []byte
	at  int
	// discards is set if no value is wanted.
	discards bool
	recycler *Recycler // It may be nil.
}

func (p *parser) atEnd() bool { return p.peek() == 0 && p.at == len(p.raw) }

// peek skips white space, and gives the byte after it, or zero at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.raw); p.at++ {
		if b := p.raw[p.at]; b > ' ' || b != ' ' && b != '\n' && b != '\t' && b != '\r' {
			return b
		}
	}
	return 0
}

// take skips white space, and then a byte if that is the one given.
func (p *parser) take(b byte) bool {
	if p.peek() != b {
		return false
	}
	p.at++
	return true
}

func (p *parser) value(depth int) (any, bool) {
	switch p.peek() {
	case '{':
		return p.object(depth + 1)
	case '[':
		return p.array(depth + 1)
	case '"':
		content, ok := p.quoted()
		if p.discards {
			return nil, ok
		}
		return string(content), ok
	case 't':
		return true, p.word("true")
	case 'f':
		return false, p.word("false")
	case 'n':
		return nil, p.word("null")
	}
	return p.number()
}

func (p *parser) word(word string) bool {
	start := p.at
	p.at = min(start+len(word), len(p.raw))
	return string(p.raw[start:p.at]) == word
}

// object gathers the members first, so that the map is made at its full size.
func (p *parser) object(depth int) (any, bool) {
	members := make([]member, 0, usualMembers)
	p.at++
	for first := true; !p.take('}'); first = false {
		if depth > maxDepth || !first && !p.take(',') || p.peek() != '"' {
			return nil, false
		}
		name, ok := p.quoted()
		if !ok || !p.take(':') {
			return nil, false
		}
		value, ok := p.value(depth)
		if !ok {
			return nil, false
		}
		if !p.discards {
			members = append(members, member{Name(name), value})
		}
	}
	if p.discards {
		return nil, true
	}
	object := p.recycler.object(len(members))
	for _, m := range members {
		object[m.name] = m.value
	}
	return object, true
}

// So many members of an object, or items of an array, are gathered on the stack.
const usualMembers, usualItems = 8, 32

type member struct {
	name  string
	value any
}

func (p *parser) array(depth int) (any, bool) {
	items := make([]any, 0, usualItems)
	p.at++
	for first := true; !p.take(']'); first = false {
		if depth > maxDepth || !first && !p.take(',') {
			return nil, false
		}
		item, ok := p.value(depth)
		if !ok {
			return nil, false
		}
		if !p.discards {
			items = append(items, item)
		}
	}
	return append(slices.Grow([]any{}, len(items)), items...), true
}

func (p *parser) quoted() (content []byte, ok bool) {
	content, length := Unquote(p.raw[p.at:])
	p.at += length
	return content, length > 0
}

// smallNumbers spares the commonest numbers their two allocations.
var smallNumbers = func() (numbers [100]any) {
	for n := range numbers {
		numbers[n] = json.Number(strconv.Itoa(n))
	}
	return numbers
}()

func (p *parser) number() (any, bool) {
	spelled := p.raw[p.at:]
	spelled = spelled[:numberLength(spelled)]
	p.at += len(spelled)
	switch {
	case p.discards:
		return nil, len(spelled) > 0
	case len(spelled) == 1:
		return smallNumbers[spelled[0]-'0'], true
	case len(spelled) == 2 && spelled[0] != '-':
		return smallNumbers[10*(spelled[0]-'0')+spelled[1]-'0'], true
	}
	return json.Number(spelled), len(spelled) > 0
}

// numberLength measures the JSON number with which text begins. It gives zero if there is none.
func numberLength[Text ~string | ~[]byte](text Text) (at int) {
	takes := func(one, other byte) bool {
		found := at < len(text) && (text[at] == one || text[at] == other)
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	takes('-', '-')
	if !takes('0', '0') && !digits() || takes('.', '.') && !digits() {
		return 0
	}
	if takes('e', 'E') {
		if takes('+', '-'); !digits() {
			return 0
		}
	}
	return at
}
