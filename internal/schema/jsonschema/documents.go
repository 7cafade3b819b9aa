package jsonschema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// A draft is a version of JSON Schema. Those that we need not tell apart share one.
type draft int

const (
	draft4    draft = iota // It spells $id as id.
	draft7                 // It ignores whatever stands beside a $ref.
	unnamed                // It is draft 7, but heeds the later drafts' keywords too, since clients differ on which they assume.
	draft2019              // It heeds what stands beside a $ref.
)

func draftOf(document any) (draft, error) {
	keywords, _ := document.(map[string]any)
	name, _ := keywords["$schema"].(string)
	switch strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "http://"), "https://"), "#") {
	case "json-schema.org/draft-04/schema":
		return draft4, nil
	case "", "json-schema.org/schema":
		return unnamed, nil
	case "json-schema.org/draft-06/schema", "json-schema.org/draft-07/schema":
		return draft7, nil
	case "json-schema.org/draft/2019-09/schema", "json-schema.org/draft/2020-12/schema":
		return draft2019, nil
	}
	return 0, fmt.Errorf("the $schema %q is not supported: use draft 4, 6, 7, 2019-09 or 2020-12", name)
}

// A resource is a document, or a part of one that has an $id of its own. A $ref within it is relative to it.
type resource struct {
	url     *url.URL
	draft   draft
	content any
	anchors map[string]any
	// inner has the resources directly within this one, by their $id as it is written.
	inner map[string]*resource
}

// A place is a schema, and the resource that it lies in or is.
type place struct {
	content any
	in      *resource
}

// documents has all that a $ref may lead to, by URL and by the name that the registry gives it. Nothing is ever fetched.
type documents map[string]*resource

func readDocuments(source schema.Source) (documents, place, error) {
	d := documents{}
	for _, reference := range source.References {
		if _, err := d.read(reference.Name, reference.Text); err != nil {
			return nil, place{}, fmt.Errorf("reference %q: %w", reference.Name, err)
		}
	}
	root, err := d.read("", source.Text)
	return d, root, err
}

func (d documents) read(name, text string) (place, error) {
	content, err := parse([]byte(text))
	if err == nil {
		content, err = new(plainCopy).of(content, 0)
	}
	if part, ok := errors.AsType[*schema.FieldError](err); ok {
		return place{}, fmt.Errorf("a part of the JSON Schema %w", part.Err)
	} else if err != nil {
		return place{}, fmt.Errorf("the JSON Schema %w", err)
	}
	version, err := draftOf(content)
	if err != nil {
		return place{}, err
	}
	outside := &resource{url: &url.URL{Scheme: "registry", Path: "/"}, draft: version}
	r := d.add(outside, name, content)
	if id := r.idOf(content); id != "" {
		r = d.add(r, id, content)
		d[outside.absolute(name).String()] = r
	}
	d[strings.TrimSuffix(name, "#")] = r
	d.index(r, content)
	return place{content, r}, nil
}

func (d documents) add(outer *resource, id string, content any) *resource {
	r := &resource{url: outer.absolute(id), draft: outer.draft, content: content, anchors: map[string]any{}, inner: map[string]*resource{}}
	d[r.url.String()] = r
	return r
}

// absolute resolves an address, and leaves its fragment out. One that is no URL stands for itself.
func (r *resource) absolute(address string) *url.URL {
	address, _, _ = strings.Cut(address, "#")
	resolved, err := r.url.Parse(address)
	if err != nil {
		return &url.URL{Opaque: address}
	}
	return resolved
}

func (r *resource) idKeyword() string {
	if r.draft == draft4 {
		return "id"
	}
	return "$id"
}

// idOf gives the address with which a schema begins a resource, if it does.
func (r *resource) idOf(content any) string {
	keywords, _ := content.(map[string]any)
	id, _ := keywords[r.idKeyword()].(string)
	address, _, _ := strings.Cut(id, "#")
	return address
}

// isOnlyRef reports whether a schema has a $ref that overrides its other keywords.
func (r *resource) isOnlyRef(content any) bool {
	_, hasRef := childOf(content, "$ref")
	return hasRef && r.draft < draft2019
}

// heeded gives the keywords of a schema, without those that its draft ignores.
func (r *resource) heeded(keywords map[string]any) map[string]any {
	if r.isOnlyRef(keywords) {
		return map[string]any{"$ref": keywords["$ref"]}
	}
	if r.draft < unnamed {
		keywords = maps.Clone(keywords)
		for _, later := range append(uncheckable(), "prefixItems", "dependentRequired", "dependentSchemas") {
			delete(keywords, later)
		}
	}
	return keywords
}

// index finds the anchors and resources in a part of a resource.
func (d documents) index(r *resource, part any) {
	visit := func(child any) {
		if id := r.idOf(child); id != "" && !r.isOnlyRef(child) {
			r.inner[id] = d.add(r, id, child)
		}
		d.index(r.at(child).in, child)
	}
	switch part := part.(type) {
	case []any:
		for _, item := range part {
			visit(item)
		}
	case map[string]any:
		id, _ := part[r.idKeyword()].(string)
		if _, anchor, _ := strings.Cut(id, "#"); anchor != "" {
			r.anchors[anchor] = part
		}
		if anchor, ok := part["$anchor"].(string); ok {
			r.anchors[anchor] = part
		}
		for key, child := range part {
			switch key {
			case "const", "enum", "default", "examples":
			case "properties", "definitions", "$defs": // Their keys are names, and no keywords.
				named, _ := child.(map[string]any)
				for _, child := range named {
					visit(child)
				}
			default:
				visit(child)
			}
		}
	}
}

// at gives the place of a direct part of the resource.
func (r *resource) at(content any) place {
	if inner, ok := r.inner[r.idOf(content)]; ok {
		return place{content, inner}
	}
	return place{content, r}
}

// A target is what a $ref names.
type target struct {
	in       *resource
	fragment string
}

func (d documents) targetOf(from *resource, ref string) (target, error) {
	address, fragment, _ := strings.Cut(ref, "#")
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	if address == "" {
		return target{from, fragment}, nil
	}
	for _, name := range []string{from.absolute(address).String(), address} {
		if r, ok := d[name]; ok {
			return target{r, fragment}, nil
		}
	}
	return target{}, fmt.Errorf("the $ref %q is not among the schema's references in the registry, and nothing else is fetched: register it as one", ref)
}

func (t target) find() (_ place, ok bool) {
	if t.fragment != "" && t.fragment[0] != '/' {
		content, ok := t.in.anchors[t.fragment]
		return place{content, t.in}, ok
	}
	p, unescape := place{t.in.content, t.in}, strings.NewReplacer("~1", "/", "~0", "~")
	for _, step := range strings.Split(t.fragment, "/")[1:] {
		child, ok := childOf(p.content, unescape.Replace(step))
		if !ok {
			return place{}, false
		}
		p = p.in.at(child)
	}
	return p, true
}

// childOf gives an object's member, or the item of an array whose index is spelled by the step.
func childOf(value any, step string) (child any, ok bool) {
	switch value := value.(type) {
	case map[string]any:
		child, ok = value[step]
	case []any:
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(value) {
			return value[i], true
		}
	}
	return child, ok
}
