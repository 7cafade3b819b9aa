package protobuf

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// rootPath is the path of the schema itself, which a registry does not keep.
const rootPath = "(the schema)"

// compiled is a schema with all that it imports.
type compiled struct {
	file  protoreflect.FileDescriptor
	files *protoregistry.Files
	types *dynamicpb.Types
	// showsEntries is true if the schema declares a message for the entries of each map, as a descriptor does.
	showsEntries bool
}

func compile(source schema.Source) (c compiled, err error) {
	root, showsEntries, err := parse(rootPath, source.Text)
	if err != nil {
		return c, err
	}
	resolve := func(path string) (protocompile.SearchResult, error) {
		if path == rootPath {
			return protocompile.SearchResult{Proto: root}, nil
		}
		return imported(path, source.References)
	}
	compiler := protocompile.Compiler{Resolver: protocompile.ResolverFunc(resolve), MaxParallelism: 1}
	linked, err := compiler.Compile(context.Background(), rootPath)
	if err != nil {
		return c, invalid(err)
	}
	// This makes the checks that parse leaves out, such as that no two fields share a number.
	c.files = new(protoregistry.Files)
	if c.file, err = register(c.files, linked[0]); err != nil {
		return c, invalid(err)
	}
	c.types, c.showsEntries = dynamicpb.NewTypes(c.files), showsEntries
	return c, nil
}

func invalid(err error) error { return fmt.Errorf("the Protobuf schema is invalid: %w", err) }

// imported finds an import among the references or the built-in files. It never reads a file.
func imported(path string, references []schema.Reference) (protocompile.SearchResult, error) {
	standard := protocompile.WithStandardImports(protocompile.CompositeResolver{})
	if found, err := standard.FindFileByPath(path); err == nil {
		return found, nil
	}
	text, found := builtIn(path)
	// The code for decimals relies on our own definition.
	if i := slices.IndexFunc(references, func(r schema.Reference) bool { return r.Name == path }); i >= 0 && path != decimalPath {
		text, found = references[i].Text, true
	}
	if !found {
		return protocompile.SearchResult{}, fmt.Errorf("the import %q is not among its references in the registry, and no file is read: register it as one", path)
	}
	file, _, err := parse(path, text)
	return protocompile.SearchResult{Proto: file}, err
}

// parse reads a schema's text. Some registries give a descriptor in base64 instead, if that is what a client registered.
func parse(path, text string) (file *descriptorpb.FileDescriptorProto, showsEntries bool, err error) {
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
		file = new(descriptorpb.FileDescriptorProto)
		if proto.Unmarshal(raw, file) != nil {
			return nil, false, invalid(errors.New("it is base64, but not of a descriptor"))
		}
		file.Name = &path
		return file, true, nil
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return nil, false, invalid(err)
	}
	// The parser's own checks would refuse what adoptEntries handles.
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, false, invalid(err)
	}
	file = result.FileDescriptorProto()
	return file, adoptEntries(file.GetMessageType()), settleOptions(file)
}

// adoptEntries makes maps of messages that say "option map_entry = true", and reports whether there are any. No compiler
// allows that, but Confluent's registry prints the maps of a descriptor so.
func adoptEntries(messages []*descriptorpb.DescriptorProto) (found bool) {
	for _, message := range messages {
		for i, option := range message.GetOptions().GetUninterpretedOption() {
			if name := option.GetName(); len(name) == 1 && name[0].GetNamePart() == "map_entry" && option.GetIdentifierValue() == "true" {
				message.Options.UninterpretedOption = slices.Delete(message.Options.UninterpretedOption, i, i+1)
				message.Options.MapEntry, found = new(true), true
				break
			}
		}
		found = adoptEntries(message.GetNestedType()) || found
	}
	return found
}

// register builds a linked file anew, after its imports.
func register(files *protoregistry.Files, linked protoreflect.FileDescriptor) (protoreflect.FileDescriptor, error) {
	if file, err := files.FindFileByPath(linked.Path()); err == nil {
		return file, nil
	}
	for i := range linked.Imports().Len() {
		if _, err := register(files, linked.Imports().Get(i).FileDescriptor); err != nil {
			return nil, err
		}
	}
	file, err := protodesc.NewFile(protodesc.ToFileDescriptorProto(linked), files)
	if err != nil {
		return nil, err
	}
	return file, files.RegisterFile(file)
}
