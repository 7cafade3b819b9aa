package xml

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

// placeChildren gives the parts of an element, with each child in fields at its place. What the layout has and
// fields lack is left out. An array's further items follow its last place, and new keys follow all others.
func (w *writer) placeChildren(parts []part, keys []string, fields map[string]any, isMixed bool) []part {
	var places, used map[string]int
	if slices.ContainsFunc(parts, part.isChild) {
		places, used = map[string]int{}, map[string]int{}
	}
	end := len(parts)
	for i, p := range parts {
		if p.isChild() {
			places[p.text]++
			end = i + 1
		}
	}

	placed := make([]part, 0, len(parts)+len(keys))
	// gap is the white space before the latest child, which comes and goes with that child.
	var gap []part
	add := func(name string, items []any, leaf *layout) {
		for _, item := range items {
			child := part{kind: childPart, text: name, value: item, leaf: leaf}
			placed, leaf = append(append(placed, gap...), child), nil
		}
	}
	for i, p := range parts[:end] {
		if !p.isChild() {
			placed = append(placed, p)
			continue
		}
		gap = nil
		if !isMixed && i > 0 && parts[i-1].isSpace() {
			gap, placed = parts[i-1:i], placed[:len(placed)-1]
		}
		items := itemsOf(fields, p.text)
		items = items[min(used[p.text], len(items)):]
		if used[p.text]++; used[p.text] < places[p.text] {
			items = items[:min(1, len(items))]
		}
		add(p.text, items, p.leaf)
	}
	for _, key := range keys {
		if isElement(key) && places[key] == 0 {
			add(key, itemsOf(fields, key), nil)
		}
	}
	placed = append(placed, parts[end:]...)
	w.putInOrder(placed)
	return placed
}

// itemsOf gives one value for each element that a key stands for.
func itemsOf(fields map[string]any, key string) []any {
	value, present := fields[key]
	if items, repeats := value.([]any); repeats || !present {
		return items
	}
	return []any{value}
}

// putInOrder moves the children that the parameter order names ahead of the others.
func (w *writer) putInOrder(parts []part) {
	if len(w.rank) == 0 {
		return
	}
	children := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !p.isChild() })
	slices.SortStableFunc(children, func(a, b part) int { return cmp.Compare(w.rank[a.text], w.rank[b.text]) })
	for i := range parts {
		if parts[i].isChild() {
			parts[i], children = children[0], children[1:]
		}
	}
}

// placeText fills in the text of an element's parts. Each stretch between children that had text takes one of
// the pieces, and the last takes all that are left.
func placeText(parts []part, pieces []string) []part {
	length := 0
	for _, p := range parts {
		length += p.length
	}
	text := strings.Join(pieces, "")
	// The white space around a value is not for another value to inherit.
	if len(text) != length && !slices.ContainsFunc(parts, part.isChild) {
		parts = slices.DeleteFunc(parts, part.isSpace)
	}
	if length == 0 && text != "" {
		return slices.Insert(parts, 0, part{kind: textPart, text: text})
	}

	var stretches [][]part
	from := 0
	for i := range len(parts) + 1 {
		if i == len(parts) || parts[i].isChild() {
			if slices.ContainsFunc(parts[from:i], part.holdsText) {
				stretches = append(stretches, parts[from:i])
			}
			from = i + 1
		}
	}
	for i, stretch := range stretches[:min(len(stretches), len(pieces))] {
		if i < len(stretches)-1 {
			spread(pieces[i], stretch)
		} else {
			spread(strings.Join(pieces[i:], ""), stretch)
		}
	}
	return parts
}

// spread divides text where CDATA or comments divided it before.
func spread(text string, stretch []part) {
	var last *part
	for i := range stretch {
		if !stretch[i].holdsText() {
			continue
		}
		last = &stretch[i]
		cut := min(last.length, len(text))
		for cut < len(text) && !utf8.RuneStart(text[cut]) {
			cut++
		}
		last.text, text = text[:cut], text[cut:]
	}
	last.text += text
}
