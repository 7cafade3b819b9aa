package protobuf

import (
	"embed"
	"io/fs"
)

// Confluent's clients register no reference for an import from confluent/ or google/type/, and take it that every reader has
// those files. These have the names and numbers of their fields.
//
//go:embed builtin
var builtInFiles embed.FS

const decimalPath = "confluent/type/decimal.proto"

func builtIn(path string) (text string, found bool) {
	content, err := fs.ReadFile(builtInFiles, "builtin/"+path)
	return string(content), err == nil
}
