// Package mask takes secrets, and the values of messages, out of text that is about to be shown. It is applied where
// text leaves the process, so that errors stay whole for the patterns that classify them, and for dead letters.
package mask

import (
	"regexp"
	"strings"
)

// hidden stands for what has been taken out of a text.
const hidden = "***"

// Relayed goes before the words of a subprocess, which may be anything. All that follows it is masked.
const Relayed = "subprocess reported: "

// Text masks the secrets in a text, and the values that any error in it quotes.
func Text(text string) string { return Secrets(quotations.apply(text, hidden)) }

// form is one way in which something private appears in a text.
type form struct {
	// cue is in every text that the pattern matches. It spares nearly every text the pattern.
	cue string
	// Of each match, the pattern's first group is masked.
	pattern *regexp.Regexp
}

// newForm compiles a pattern in which a dot also matches the end of a line, since a value may have several.
func newForm(cue, pattern string) form { return form{cue, regexp.MustCompile("(?s)" + pattern)} }

type forms []form

func (all forms) apply(text, mark string) string {
	for _, f := range all {
		if strings.Contains(text, f.cue) {
			text = maskGroups(text, mark, f.pattern.FindAllStringSubmatchIndex(text, -1))
		}
	}
	return text
}

// maskGroups masks the first group of each match that has one.
func maskGroups(text, mark string, matches [][]int) string {
	if len(matches) == 0 {
		return text
	}
	var masked strings.Builder
	kept := 0
	for _, match := range matches {
		if start, end := match[2], match[3]; start < end {
			masked.WriteString(text[kept:start])
			masked.WriteString(mark)
			kept = end
		}
	}
	masked.WriteString(text[kept:])
	return masked.String()
}
