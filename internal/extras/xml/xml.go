// Package xml registers the Bloblang methods parse_xml and format_xml. Only cmd imports it, because
// Redpanda Connect has methods of these names. Ours take the same parameters, and give the same shape.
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
)

// The limits of a document, which docs/xml.md states. A node is an element or an attribute. Its few
// bytes of XML can take hundreds in memory, so the size alone would be a poor bound.
const (
	maxBytes = 32 << 20
	maxDepth = 200
	maxNodes = 1_000_000
)

var (
	errTooLarge = fmt.Errorf("the XML is over the limit of %d MiB", maxBytes>>20)
	errTooDeep  = fmt.Errorf("the XML is over the limit of %d levels", maxDepth)
	errTooMany  = fmt.Errorf("the XML is over the limit of %d elements and attributes", maxNodes)
)

func init() {
	bloblang.MustRegisterMethodV2("parse_xml", bloblang.NewPluginSpec().
		Category("Parsing").
		Description("Parses an XML document into an object. An attribute's key starts with `-`, text beside attributes or "+
			"elements is under `#text`, and an element that repeats becomes an array. A DTD is never read.").
		Param(bloblang.NewBoolParam("cast").Description("Turn text that spells a number or a boolean into one.").Default(false)).
		Param(bloblang.NewBoolParam("preserve_namespaces").Description("Keep prefixes and `xmlns` attributes.").Default(false)).
		Example("", `root = content().parse_xml(cast: true)`,
			[2]string{`<order id="7"><item>pen</item><item>ink</item></order>`, `{"order":{"-id":7,"item":["pen","ink"]}}`}),
		newParser)

	bloblang.MustRegisterMethodV2("format_xml", bloblang.NewPluginSpec().
		Category("Parsing").
		Description("Writes an object of the shape that `parse_xml` gives as XML, in UTF-8.").
		Param(bloblang.NewStringParam("indent").Description("The white space that indents each level.").Default("    ")).
		Param(bloblang.NewBoolParam("no_indent").Description("Write everything on one line.").Default(false)).
		Param(bloblang.NewStringParam("root_tag").
			Description("An element to put around the object. With none, an object that is not one element gets `doc`.").Default("")).
		Param(bloblang.NewAnyParam("order").
			Description("Names of elements, in the order in which to write them. Others follow alphabetically.").Default([]any{})).
		Example("", `root = this.format_xml(no_indent: true, order: [ "sku", "quantity" ])`,
			[2]string{`{"item":{"-id":7,"quantity":2,"sku":"pen"}}`, `<item id="7"><sku>pen</sku><quantity>2</quantity></item>`}),
		newFormatter)
}

// The methods check the type of their value themselves, because Benthos's own error would quote it.

func newParser(params *bloblang.ParsedParams) (bloblang.Method, error) {
	cast, castErr := params.GetBool("cast")
	namespaces, namespacesErr := params.GetBool("preserve_namespaces")
	if err := errors.Join(castErr, namespacesErr); err != nil {
		return nil, err
	}
	return func(value any) (any, error) {
		data, err := bloblang.ValueAsBytes(value)
		if err != nil {
			return nil, errors.New("parse_xml needs a string or bytes, such as content()")
		}
		return (&parser{cast: cast, namespaces: namespaces}).parse(data)
	}, nil
}

func newFormatter(params *bloblang.ParsedParams) (bloblang.Method, error) {
	indent, indentErr := params.GetString("indent")
	oneLine, oneLineErr := params.GetBool("no_indent")
	root, rootErr := params.GetString("root_tag")
	order, orderErr := params.Get("order")
	if err := errors.Join(indentErr, oneLineErr, rootErr, orderErr); err != nil {
		return nil, err
	}
	layout, err := newLayout(indent, oneLine, root, order)
	if err != nil {
		return nil, err
	}
	return func(value any) (any, error) {
		object, ok := value.(map[string]any)
		if !ok {
			return nil, errors.New("format_xml needs an object")
		}
		return layout.format(object)
	}, nil
}
