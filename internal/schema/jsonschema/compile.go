package jsonschema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// deepestSchema bounds the compiler, which follows each $ref as it meets it.
const deepestSchema = 2000

// A compiler makes nodes of a schema of any draft, and of all that it refers to.
type compiler struct {
	documents documents
	targets   map[target]*node
	// declared has the names of all properties. Any other key of a payload is data.
	declared map[string]bool
	nodes    int
	// err is the first fault in the schema. The nodes must not be used if there is one.
	err error
}

func (c *compiler) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// compile fills a node, to which a $ref may already point.
func (c *compiler) compile(n *node, p place, depth int) *node {
	if c.nodes++; depth > deepestSchema {
		c.fail(errors.New("the JSON Schema is nested too deeply"))
		return n
	}
	switch content := p.content.(type) {
	case bool:
		if !content {
			n.rules = []rule{func(*checking, any) breach { return breach{err: errNotAllowed} }}
		}
	case map[string]any:
		k := keywords{c, p.in, depth, p.in.heeded(content), n}
		// The cheap rules come first, so that an alternative which does not fit is given up early.
		k.refuseUncheckable()
		k.forAnyType()
		k.forNumbers()
		k.forStrings()
		k.forObjects()
		k.forArrays()
		k.ref()
		k.combinations()
	default:
		c.fail(errors.New("the JSON Schema is invalid: it has something other than an object or a boolean where a schema must be"))
	}
	return n
}

var (
	errNotAllowed = errors.New("is not allowed by the schema")
	errNone       = errors.New("is none of the values or alternatives that the schema allows")
	errNotOne     = errors.New("fits none of the schema's alternatives, or more than one")
)

func breaks(keyword string) error { return errors.New("breaks the schema's " + keyword) }

// keywords compiles one object of a schema. It passes over annotations and keywords of no draft, as the drafts say. As in
// the later drafts, format is an annotation.
type keywords struct {
	*compiler
	in      *resource
	depth   int
	written map[string]any
	node    *node
}

// get gives a keyword's value, which must be a T if the keyword is there.
func get[T any](k keywords, keyword string) (value T, ok bool) {
	content, present := k.written[keyword]
	if value, ok = content.(T); present && !ok {
		k.invalid(keyword)
	}
	return value, ok
}

func (k keywords) invalid(keyword string) {
	k.fail(fmt.Errorf("the JSON Schema is invalid: its %s has a value that no draft allows", keyword))
}

// add adds a rule for the values that are a T.
func add[T any](k keywords, check func(*checking, T) breach) {
	k.node.rules = append(k.node.rules, func(c *checking, value any) breach {
		if typed, ok := value.(T); ok {
			return check(c, typed)
		}
		return breach{}
	})
}

// demand adds a rule for the values that are a T, which needs no other schema.
func demand[T any](k keywords, refusal error, fits func(T) bool) {
	add(k, func(_ *checking, value T) breach { return unless(fits(value), refusal) })
}

func unless(fits bool, refusal error) breach {
	if fits {
		return breach{}
	}
	return breach{err: refusal}
}

// addForAll adds a rule for every value. Since null is no T, add would leave that out.
func (k keywords) addForAll(check rule) { k.node.rules = append(k.node.rules, check) }

func (k keywords) part(content any) *node { return k.compile(new(node), k.in.at(content), k.depth+1) }

// subschema gives nil if the keyword is not there.
func (k keywords) subschema(keyword string) *node {
	if content, ok := k.written[keyword]; ok {
		return k.part(content)
	}
	return nil
}

func (k keywords) subschemas(keyword string) (nodes []*node) {
	list, _ := get[[]any](k, keyword)
	for _, content := range list {
		nodes = append(nodes, k.part(content))
	}
	return nodes
}

// inPlace notes that a schema, if there is one, applies to the value itself.
func (k keywords) inPlace(n *node) *node {
	if n != nil {
		k.node.inPlace = append(k.node.inPlace, n)
	}
	return n
}

// uncheckable lists the keywords of the later drafts that have no rule.
func uncheckable() []string {
	return []string{"unevaluatedProperties", "unevaluatedItems", "minContains", "maxContains", "$dynamicRef", "$recursiveRef"}
}

func (k keywords) refuseUncheckable() {
	for _, keyword := range uncheckable() {
		if _, ok := k.written[keyword]; ok {
			k.fail(fmt.Errorf("the JSON Schema has the keyword %s, which cannot be checked: say it in the keywords of draft 7", keyword))
		}
	}
}

func (k keywords) ref() {
	ref, ok := get[string](k, "$ref")
	if !ok {
		return
	}
	to, err := k.documents.targetOf(k.in, ref)
	if err != nil {
		k.fail(err)
		return
	}
	if k.targets[to] == nil {
		p, ok := to.find()
		if !ok {
			k.fail(fmt.Errorf("the $ref %q names a part that its schema does not have", ref))
			return
		}
		k.targets[to] = new(node)
		k.compile(k.targets[to], p, k.depth+1)
	}
	k.apply(k.targets[to])
}

func (k keywords) apply(n *node) {
	k.inPlace(n)
	k.addForAll(func(c *checking, value any) breach { return c.check(n, value) })
}

func (k keywords) combinations() {
	for _, n := range k.subschemas("allOf") {
		k.apply(n)
	}
	k.alternatives("anyOf", errNone)
	k.alternatives("oneOf", errNotOne)
	if not := k.inPlace(k.subschema("not")); not != nil {
		refusal := breaks("not")
		k.addForAll(func(c *checking, value any) breach { return unless(c.check(not, value).found(), refusal) })
	}
	if condition := k.inPlace(k.subschema("if")); condition != nil {
		branches := map[string]*node{"then": k.inPlace(k.subschema("then")), "else": k.inPlace(k.subschema("else"))}
		k.addForAll(func(c *checking, value any) (b breach) {
			keyword := "then"
			if c.check(condition, value).found() {
				keyword = "else"
			}
			if branch := branches[keyword]; branch != nil {
				if b = c.check(branch, value); b.found() && b.depth == 0 {
					b.err = breaks(keyword)
				}
			}
			return b
		})
	}
}

// alternatives blames a part of the value if it can. The alternative that fails deepest is likely the one that was meant.
func (k keywords) alternatives(keyword string, refusal error) {
	if _, ok := k.written[keyword]; !ok {
		return
	}
	nodes, onlyOne := k.subschemas(keyword), keyword == "oneOf"
	k.node.inPlace = append(k.node.inPlace, nodes...)
	k.addForAll(func(c *checking, value any) breach {
		deepest, fitted := breach{err: refusal}, false
		for _, n := range nodes {
			switch b := c.check(n, value); {
			case b.found():
				if b.depth > deepest.depth {
					deepest = b
				}
			case !onlyOne:
				return breach{}
			case fitted:
				return breach{err: refusal}
			default:
				fitted = true
			}
		}
		if fitted {
			return breach{}
		}
		return deepest
	})
}

func sortedKeys(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }
