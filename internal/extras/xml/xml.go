// Package xml registers the Bloblang methods parse_xml and format_xml. Only cmd imports it, because
// Redpanda Connect has methods of these names. Ours take the same parameters, and give nearly the same shape.
package xml

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// In the structured form of a document, these mark the keys that are not elements.
const (
	attributePrefix = "-"
	textKey         = "#text"
	// mixedKey marks an object whose text includes that of its elements, and which therefore cannot be written.
	mixedKey = "#mixed"
	// layoutKey sorts after names, so that keys().index(0) still finds an element.
	layoutKey = "~layout"
)

// The limits of a document, which docs/xml.md states. A node is an element or an attribute, or a comment or
// the like that a layout keeps. Its few bytes of XML can take hundreds in memory, so the size alone would be a poor bound.
const (
	maxBytes = 32 << 20
	maxDepth = 200
	maxNodes = 1_000_000
	// maxMixedBytes bounds the text of mixed content, which each level of it repeats.
	maxMixedBytes = 4 * maxBytes
)

var (
	errTooLarge = fmt.Errorf("the XML is over the limit of %d MiB", maxBytes>>20)
	errTooDeep  = fmt.Errorf("the XML is over the limit of %d levels", maxDepth)
	errTooMixed = fmt.Errorf("the XML's mixed content is over the limit of %d MiB, counted once for each level", maxMixedBytes>>20)
	errTooMany  = fmt.Errorf("the XML is over the limit of %d elements and attributes", maxNodes)
)

func init() {
	bloblang.MustRegisterAdvancedMethod("parse_xml", bloblang.NewPluginSpec().
		Category("Parsing").
		Description("Parses an XML document into an object. An attribute's key starts with `-`, text beside attributes or "+
			"elements is under `#text`, an element that repeats becomes an array, and `xsi:nil` is null. A DTD is never read.").
		Param(bloblang.NewBoolParam("cast").Description("Turn text that spells a number or a boolean into one.").Default(false)).
		Param(bloblang.NewBoolParam("preserve_namespaces").
			Description("Keep prefixes, `xmlns` and each element's `~layout`, so that `format_xml` writes the same document.").Default(false)).
		Example("", `root = content().parse_xml(cast: true)`,
			[2]string{`<order id="7"><item>pen</item><item>ink</item></order>`, `{"order":{"-id":7,"item":["pen","ink"]}}`}),
		newParser)

	bloblang.MustRegisterMethodV2("format_xml", bloblang.NewPluginSpec().
		Category("Parsing").
		Description("Writes an object of the shape that `parse_xml` gives as XML, in UTF-8.").
		Param(bloblang.NewStringParam("indent").
			Description("The white space that indents each level. With none, a parsed element keeps its own, and others get four spaces.").Optional()).
		Param(bloblang.NewBoolParam("no_indent").Description("Write everything on one line.").Default(false)).
		Param(bloblang.NewStringParam("root_tag").
			Description("An element to put around the object. With none, an object that is not one element gets `doc`.").Default("")).
		Param(bloblang.NewAnyParam("order").
			Description("Names of elements, in the order in which to write them. Others follow as they were parsed, or alphabetically.").Default([]any{})).
		Example("", `root = this.format_xml(no_indent: true, order: [ "sku", "quantity" ])`,
			[2]string{`{"item":{"-id":7,"quantity":2,"sku":"pen"}}`, `<item id="7"><sku>pen</sku><quantity>2</quantity></item>`}),
		newFormatter)
}

// The methods check the type of their value themselves, because Benthos's own error would quote it.

func newParser(params *bloblang.ParsedParams) (bloblang.AdvancedMethod, error) {
	cast, castErr := params.GetBool("cast")
	namespaces, namespacesErr := params.GetBool("preserve_namespaces")
	if err := errors.Join(castErr, namespacesErr); err != nil {
		return nil, err
	}
	return func(ctx *bloblang.ExecContext, target *bloblang.ExecFunction) (any, error) {
		value, err := ctx.Exec(target)
		if err != nil {
			return nil, err
		}
		data, err := bloblang.ValueAsBytes(value)
		if err != nil {
			return nil, errors.New("parse_xml needs a string or bytes, such as content()")
		}
		if len(data) > maxBytes {
			return nil, errTooLarge
		}
		_, isBytes := value.([]byte)
		text, err := toUTF8(data, func() bool { return isBytes && inBytesMessage(ctx) })
		if err != nil {
			return nil, err
		}
		return (&parser{cast: cast, exact: namespaces}).parse(text)
	}, nil
}

func newFormatter(params *bloblang.ParsedParams) (bloblang.Method, error) {
	indent, indentErr := params.GetOptionalString("indent")
	oneLine, oneLineErr := params.GetBool("no_indent")
	root, rootErr := params.GetString("root_tag")
	order, orderErr := params.Get("order")
	if err := errors.Join(indentErr, oneLineErr, rootErr, orderErr); err != nil {
		return nil, err
	}
	style, err := newStyle(indent, oneLine, root, order)
	if err != nil {
		return nil, err
	}
	return func(value any) (any, error) {
		object, ok := value.(map[string]any)
		if !ok {
			return nil, errors.New("format_xml needs an object")
		}
		return style.format(object)
	}, nil
}
