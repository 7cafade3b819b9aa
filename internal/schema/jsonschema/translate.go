package jsonschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
)

// deepestSchema bounds the translation, which follows each $ref as it meets it.
const deepestSchema = 2000

// A translator rewrites a schema of any draft, and all that it refers to, as one document of draft 7. It copies only the
// keywords that it knows, and every $ref that it writes is to its own definitions, so gojsonschema has nothing to fetch.
type translator struct {
	documents   documents
	targets     map[target]*definition
	definitions map[string]any
	declared    map[string]bool
	recursive   bool
}

// A definition is the translation of a target. Its node has no keywords until it is complete.
type definition struct {
	name string
	node node
}

func newTranslator(d documents) *translator {
	return &translator{documents: d, targets: map[target]*definition{}, definitions: map[string]any{}, declared: map[string]bool{}}
}

func (t *translator) translate(p place, depth int) (*node, error) {
	if depth > deepestSchema {
		return nil, errors.New("the JSON Schema is nested too deeply")
	}
	n := &node{keywords: map[string]any{}}
	written, ok := p.content.(map[string]any)
	if !ok {
		allowed, ok := p.content.(bool)
		if !ok {
			return nil, errors.New("the JSON Schema is invalid: it has something other than an object or a boolean where a schema must be")
		}
		if !allowed {
			n.require(false)
		}
		return n, nil
	}
	if p.in.isOnlyRef(written) {
		written = map[string]any{"$ref": written["$ref"]}
	}
	r := rewriting{t, p.in, depth, written, n}
	for _, keyword := range slices.Sorted(maps.Keys(written)) {
		if err := r.keyword(keyword, written[keyword]); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// rewriting is the translation of one object of a schema.
type rewriting struct {
	*translator
	in      *resource
	depth   int
	written map[string]any
	node    *node
}

// keyword passes over annotations and keywords of no draft, as the drafts say. As in the later drafts, format is an annotation.
func (r rewriting) keyword(keyword string, value any) (err error) {
	n := r.node
	switch keyword {
	case "type", "required", "multipleOf", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems",
		"minProperties", "maxProperties":
		n.keywords[keyword] = value
	case "pattern":
		n.keywords[keyword] = value
		_, err = compilePattern(fmt.Sprint(value))
	case "exclusiveMinimum":
		r.exclusive(keyword, "minimum")
	case "exclusiveMaximum":
		r.exclusive(keyword, "maximum")
	case "const":
		n.require(exactly(value))
	case "enum":
		n.require(oneAmong(value))
	case "$ref":
		err = r.ref(value)
	case "not", "if", "then", "else":
		n.keywords[keyword], err = r.subschema(value, n.addInPlace)
	case "allOf", "anyOf", "oneOf":
		var list []any
		if list, err = r.list(keyword, value, n.addInPlace); keyword == "allOf" {
			n.require(list...)
		} else {
			n.keywords[keyword] = list
		}
	case "dependencies", "dependentRequired", "dependentSchemas":
		err = r.dependencies(keyword, value)
	case "properties", "patternProperties":
		err = r.properties(keyword, value)
	case "additionalProperties":
		n.keywords[keyword], err = r.subschema(value, func(child *node) { n.others = child })
	case "propertyNames":
		n.keywords[keyword], err = r.subschema(value, func(*node) {})
	case "contains", "additionalItems":
		n.keywords[keyword], err = r.subschema(value, n.addForItems)
	case "items", "prefixItems":
		err = r.items(keyword, value)
	case "unevaluatedProperties", "unevaluatedItems", "minContains", "maxContains", "$dynamicRef", "$recursiveRef":
		err = fmt.Errorf("the JSON Schema has the keyword %s, which cannot be checked: say it in the keywords of draft 7", keyword)
	}
	return err
}

// subschema gives the translation of a part, and hands its node to note.
func (r rewriting) subschema(content any, note func(*node)) (any, error) {
	n, err := r.translate(r.in.at(content), r.depth+1)
	if err != nil {
		return nil, err
	}
	note(n)
	if _, ok := content.(bool); ok {
		return content, nil // For false, gojsonschema then names the property or item that is not allowed.
	}
	return n.keywords, nil
}

func (r rewriting) list(keyword string, value any, note func(*node)) (list []any, err error) {
	written, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("the JSON Schema is invalid: %s is not an array", keyword)
	}
	list = make([]any, len(written))
	for i, content := range written {
		if list[i], err = r.subschema(content, note); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// exclusive also takes draft 4's spelling, in which it is a flag on the bound.
func (r rewriting) exclusive(keyword, bound string) {
	if flag, ok := r.written[keyword].(bool); !ok {
		r.node.keywords[keyword] = r.written[keyword]
	} else if flag {
		r.node.keywords[keyword] = r.written[bound]
	}
}

func (r rewriting) ref(value any) error {
	ref, ok := value.(string)
	if !ok {
		return errors.New("the JSON Schema is invalid: a $ref is not a string")
	}
	to, err := r.documents.targetOf(r.in, ref)
	if err != nil {
		return err
	}
	d, met := r.targets[to]
	if !met {
		p, ok := to.find()
		if !ok {
			return fmt.Errorf("the $ref %q names a part that its schema does not have", ref)
		}
		d = &definition{name: strconv.Itoa(len(r.targets))}
		r.targets[to] = d
		n, err := r.translate(p, r.depth+1)
		if err != nil {
			return err
		}
		d.node, r.definitions[d.name] = *n, n.keywords
	}
	r.recursive = r.recursive || d.node.keywords == nil
	r.node.addInPlace(&d.node)
	r.node.require(map[string]any{"$ref": "#/definitions/" + d.name})
	return nil
}

func (r rewriting) dependencies(keyword string, value any) (err error) {
	written, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("the JSON Schema is invalid: %s is not an object", keyword)
	}
	translated := maps.Clone(written)
	for name, content := range written {
		if _, names := content.([]any); !names {
			if translated[name], err = r.subschema(content, r.node.addInPlace); err != nil {
				return err
			}
		}
	}
	r.node.require(map[string]any{"dependencies": translated})
	return nil
}

func (r rewriting) properties(keyword string, value any) (err error) {
	written, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("the JSON Schema is invalid: %s is not an object", keyword)
	}
	n, translated := r.node, map[string]any{}
	for name, content := range written {
		var child *node
		if translated[name], err = r.subschema(content, func(c *node) { child = c }); err != nil {
			return err
		}
		if keyword == "properties" {
			r.declared[name] = true
			n.addProperty(name, child)
			continue
		}
		pattern, err := compilePattern(name)
		if err != nil {
			return err
		}
		n.patterns = append(n.patterns, patterned{pattern, child})
	}
	n.keywords[keyword] = translated
	return nil
}

// items knows that draft 2020-12 says prefixItems and items for what were items and additionalItems.
func (r rewriting) items(keyword string, value any) (err error) {
	n := r.node
	prefix, _ := r.written["prefixItems"].([]any)
	switch _, positional := value.([]any); {
	case keyword == "prefixItems" && positional && len(prefix) == 0:
	case keyword == "prefixItems" || positional:
		n.keywords["items"], err = r.list(keyword, value, func(child *node) { n.positions = append(n.positions, child) })
	case len(prefix) > 0:
		n.keywords["additionalItems"], err = r.subschema(value, n.addForItems)
	default:
		n.keywords["items"], err = r.subschema(value, n.addForItems)
	}
	return err
}

func compilePattern(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("the JSON Schema has a pattern that is not in Go's syntax, which has no look-ahead or back-reference: %w", err)
	}
	return compiled, nil
}

// exactly gives a schema that only one value fits. It compares numbers by bounds, which gojsonschema keeps exact.
func exactly(value any) map[string]any {
	switch v := value.(type) {
	case json.Number:
		return map[string]any{"type": "number", "minimum": v, "maximum": v}
	case []any:
		items, length := make([]any, len(v)), json.Number(strconv.Itoa(len(v)))
		for i, item := range v {
			items[i] = exactly(item)
		}
		return map[string]any{"type": "array", "items": items, "minItems": length, "maxItems": length}
	case map[string]any:
		properties := map[string]any{}
		for name, member := range v {
			properties[name] = exactly(member)
		}
		return map[string]any{"type": "object", "properties": properties, "additionalProperties": false, "minProperties": json.Number(strconv.Itoa(len(v)))}
	}
	return map[string]any{"const": value}
}

// oneAmong translates an enum.
func oneAmong(value any) any {
	values, ok := value.([]any)
	if ok && len(values) == 0 {
		return false
	}
	if !slices.ContainsFunc(values, mayHoldNumber) {
		return map[string]any{"enum": value}
	}
	choices := make([]any, len(values))
	for i, v := range values {
		choices[i] = exactly(v)
	}
	return map[string]any{"anyOf": choices}
}

func mayHoldNumber(value any) bool {
	switch value.(type) {
	case nil, bool, string:
		return false
	}
	return true
}
