package shape

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var (
	readsFailure = regexp.MustCompile(`\berror(ed|_source_\w+)?\(\)`)
	importedFile = regexp.MustCompile(`(?m)^\s*(?:from|import)\s+"([^"]+)"`)
	// stringOrComment matches a string first, so that a # within one begins no comment.
	stringOrComment = regexp.MustCompile(`("(?:\\.|[^"\\\n])*")|(?m:(?:^|\s)#.*)`)
)

// Bloblang can stand in almost any field, so the walk searches the text of them all.

// asks reports whether any Bloblang within the node asks if its message has failed.
func (n node) asks(except ...string) bool { return n.mentions(readsFailure, except...) }

func (n node) mentions(pattern *regexp.Regexp, except ...string) bool {
	texts, _ := n.bloblang(except...)
	return slices.ContainsFunc(texts, pattern.MatchString)
}

// bloblang gives the texts within a node and the files that they import, all without their comments. It leaves out the
// fields with the given names, in which components are nested. It reports false if a file could not be read.
func (n node) bloblang(except ...string) (texts []string, whole bool) {
	read, whole := map[string]bool{}, true
	var add func(dir, text string)
	add = func(dir, text string) {
		text = stringOrComment.ReplaceAllString(text, "$1")
		texts = append(texts, text)
		for _, imported := range importedFile.FindAllStringSubmatch(text, -1) {
			file := imported[1]
			if !filepath.IsAbs(file) {
				file = filepath.Join(dir, file)
			}
			if read[file] {
				continue
			}
			if read[file] = true; !Rereadable(file) {
				whole = false
				continue
			}
			content, err := os.ReadFile(file)
			whole = whole && err == nil
			add(filepath.Dir(file), string(content))
		}
	}
	for _, text := range n.texts(except...) {
		add("", text)
	}
	return texts, whole
}
