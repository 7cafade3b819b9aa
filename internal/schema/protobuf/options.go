package protobuf

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

const (
	fieldMeta = "confluent.field_meta"
	metaPath  = "confluent/meta.proto"
)

// settleOptions lets a file compile whose custom options are not imported, since Confluent's registry does not look them
// up, and Kafka Connect uses field_meta without an import. Only that one bears on a value, so the others are removed.
func settleOptions(file *descriptorpb.FileDescriptorProto) error {
	usesMeta := false
	err := protorange.Range(file.ProtoReflect(), func(at protopath.Values) error {
		options, ok := at.Index(-1).Value.Interface().(protoreflect.Message)
		if !ok {
			return nil
		}
		unread := options.Descriptor().Fields().ByName("uninterpreted_option")
		if unread == nil || !options.Has(unread) {
			return nil
		}
		list, kept := options.Mutable(unread).List(), 0
		for i := range list.Len() {
			name := list.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption).GetName()[0]
			isMeta := strings.TrimPrefix(name.GetNamePart(), ".") == fieldMeta
			if isMeta { // Without the dot, a package such as io.confluent.shop would look for it in io.confluent.
				name.NamePart, usesMeta = new("."+fieldMeta), true
			}
			if isMeta || !name.GetIsExtension() {
				list.Set(kept, list.Get(i))
				kept++
			}
		}
		list.Truncate(kept)
		return nil
	})
	// A schema may have its own copy of the file, in another directory.
	isMetaFile := func(path string) bool { return path == "meta.proto" || strings.HasSuffix(path, metaPath) }
	if usesMeta && !slices.ContainsFunc(file.GetDependency(), isMetaFile) {
		file.Dependency = append(file.Dependency, metaPath)
	}
	return err
}
