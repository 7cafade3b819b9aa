package jsonschema

import (
	"errors"
	"regexp"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

var (
	errMissing = errors.New("is missing")
	errNeeded  = errors.New("is missing, and another field needs it")
	errUnknown = errors.New("is not in the schema")
)

// inField and its like say of a breach in a part that it is one in the whole.
func (b breach) inField(name string) breach { return breach{schema.InField(name, b.err), b.depth + 1} }
func (b breach) inEntry() breach            { return breach{schema.InEntry(b.err), b.depth + 1} }
func (b breach) inItem(index int) breach    { return breach{schema.InItem(index, b.err), b.depth + 1} }

func (k keywords) forObjects() {
	lengths(k, "minProperties", "maxProperties", func(object map[string]any) int { return len(object) })
	if list, ok := get[[]any](k, "required"); ok {
		add(k, needs(k.names("required", list), errMissing))
	}
	if names := k.subschema("propertyNames"); names != nil {
		refusal := breaks("propertyNames")
		k.forEachMember(func(c *checking, key string, _ any) breach { return unless(!c.check(names, key).found(), refusal) })
	}
	k.properties()
	k.otherProperties()
	for _, keyword := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		k.dependencies(keyword)
	}
}

func needs(names []string, refusal error) func(*checking, map[string]any) breach {
	return func(_ *checking, object map[string]any) breach {
		for _, name := range names {
			if _, ok := object[name]; !ok {
				return breach{err: refusal}.inField(name)
			}
		}
		return breach{}
	}
}

func (k keywords) properties() {
	written, ok := get[map[string]any](k, "properties")
	if !ok {
		return
	}
	names := sortedKeys(written)
	nodes := make([]*node, len(names))
	for i, name := range names {
		nodes[i], k.declared[name] = k.part(written[name]), true
	}
	add(k, func(c *checking, object map[string]any) breach {
		// Scalars go first, since one such as "type" often rules out an alternative before its large parts are checked.
		for _, containers := range [...]bool{false, true} {
			for i, name := range names {
				if member, ok := object[name]; ok && isContainer(member) == containers {
					if b := c.check(nodes[i], member); b.found() {
						return b.inField(name)
					}
				}
			}
		}
		return breach{}
	})
}

func isContainer(value any) bool {
	switch value.(type) {
	case []any, map[string]any:
		return true
	}
	return false
}

// otherProperties compiles the keywords for keys that the schema does not spell out.
func (k keywords) otherProperties() {
	named, _ := get[map[string]any](k, "properties")
	written, _ := get[map[string]any](k, "patternProperties")
	var patterns []*regexp.Regexp
	for _, text := range sortedKeys(written) {
		pattern, n := k.pattern(text), k.part(written[text])
		patterns = append(patterns, pattern)
		k.forEachMember(func(c *checking, key string, member any) (b breach) {
			if pattern.MatchString(key) {
				b = c.checkEntry(n, member)
			}
			return b
		})
	}
	others, closed := k.subschema("additionalProperties"), k.written["additionalProperties"] == false
	if others == nil || len(others.rules) == 0 {
		return
	}
	k.forEachMember(func(c *checking, key string, member any) breach {
		if _, ok := named[key]; ok || slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(key) }) {
			return breach{}
		}
		if closed {
			return breach{err: errUnknown}.inField(key)
		}
		return c.checkEntry(others, member)
	})
}

// checkEntry does not name the member's key, which is data.
func (c *checking) checkEntry(n *node, member any) breach {
	if b := c.check(n, member); b.found() {
		return b.inEntry()
	}
	return breach{}
}

// forEachMember reports the breach of the least key, so that a value fails in the same way each time.
func (k keywords) forEachMember(check func(c *checking, key string, member any) breach) {
	add(k, func(c *checking, object map[string]any) (first breach) {
		var least string
		for key, member := range object {
			if !first.found() || key < least {
				if b := check(c, key, member); b.found() {
					first, least = b, key
				}
			}
		}
		return first
	})
}

func (k keywords) dependencies(keyword string) {
	written, _ := get[map[string]any](k, keyword)
	for _, name := range sortedKeys(written) {
		var consequence func(*checking, map[string]any) breach
		if list, ok := written[name].([]any); ok {
			consequence = needs(k.names(keyword, list), errNeeded)
		} else {
			n := k.inPlace(k.part(written[name]))
			consequence = func(c *checking, object map[string]any) breach { return c.check(n, object) }
		}
		add(k, func(c *checking, object map[string]any) (b breach) {
			if _, ok := object[name]; ok {
				b = consequence(c, object)
			}
			return b
		})
	}
}

func (k keywords) forArrays() {
	lengths(k, "minItems", "maxItems", func(items []any) int { return len(items) })
	k.items()
	if unique, _ := get[bool](k, "uniqueItems"); unique {
		demand(k, breaks("uniqueItems"), func(items []any) bool {
			seen := make(map[any]bool, len(items))
			for _, item := range items {
				seen[identityOf(item)] = true
			}
			return len(seen) == len(items)
		})
	}
	if wanted := k.subschema("contains"); wanted != nil {
		refusal := breaks("contains")
		add(k, func(c *checking, items []any) breach {
			return unless(slices.ContainsFunc(items, func(item any) bool { return !c.check(wanted, item).found() }), refusal)
		})
	}
}

// items knows that draft 2020-12 says prefixItems and items for what were items and additionalItems.
func (k keywords) items() {
	firstKeyword, restKeyword := "prefixItems", "items"
	if _, ok := k.written["items"].([]any); ok {
		firstKeyword, restKeyword = "items", "additionalItems"
	}
	first, rest := k.subschemas(firstKeyword), k.subschema(restKeyword)
	if len(first) == 0 && rest == nil {
		return
	}
	if k.written[restKeyword] == false {
		demand(k, errors.New("has more items than the schema lists"), func(items []any) bool { return len(items) <= len(first) })
	}
	add(k, func(c *checking, items []any) breach {
		for i, item := range items {
			n := rest
			if i < len(first) {
				n = first[i]
			} else if rest == nil {
				break
			}
			if b := c.check(n, item); b.found() {
				return b.inItem(i)
			}
		}
		return breach{}
	})
}
