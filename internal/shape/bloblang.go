package shape

import (
	"os"
	"path/filepath"
	"regexp"
)

var (
	readsFailure = regexp.MustCompile(`\berror(ed|_source_\w+)?\(\)`)
	importedFile = regexp.MustCompile(`(?m)^\s*(?:from|import)\s+"([^"]+)"`)
	// stringOrComment matches a string first, so that a # within one begins no comment.
	stringOrComment = regexp.MustCompile(`("(?:\\.|[^"\\\n])*")|(?m:(?:^|\s)#.*)`)
)

// asks reports whether any Bloblang within the node asks if its message has failed.
func (n node) asks(except ...string) bool { return n.says(readsFailure.MatchString, except...) }

// says tests the Bloblang within a node, without its comments, and with the files that it imports.
func (n node) says(matches func(string) bool, except ...string) bool {
	read := map[string]bool{}
	var search func(dir, text string) bool
	search = func(dir, text string) bool {
		if text = stringOrComment.ReplaceAllString(text, "$1"); matches(text) {
			return true
		}
		for _, imported := range importedFile.FindAllStringSubmatch(text, -1) {
			file := imported[1]
			if !filepath.IsAbs(file) {
				file = filepath.Join(dir, file)
			}
			if read[file] || !Rereadable(file) {
				continue
			}
			read[file] = true
			if content, err := os.ReadFile(file); err == nil && search(filepath.Dir(file), string(content)) {
				return true
			}
		}
		return false
	}
	return n.has(func(text string) bool { return search("", text) }, except...)
}
