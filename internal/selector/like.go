package selector

import (
	"strings"
	"unicode/utf8"
)

const (
	noEscape rune = -1 - iota
	anyOne        // _
	anyRun        // %
)

// pattern is the right side of a LIKE.
type pattern struct {
	runes  []rune // characters and wildcards
	escape rune
}

// compilePattern treats an escape character that has nothing to escape as an
// ordinary one. JMS leaves that open, and it is what Artemis and Classic do.
func compilePattern(text string, escape rune) pattern {
	p := pattern{escape: escape}
	source := []rune(text)
	for i := 0; i < len(source); i++ {
		r := source[i]
		switch {
		case r == escape && i+1 < len(source) && strings.ContainsRune("_%"+string(escape), source[i+1]):
			i++
			r = source[i]
		case r == '_':
			r = anyOne
		case r == '%':
			r = anyRun
		}
		p.runes = append(p.runes, r)
	}
	return p
}

// matches reports whether a string fits the pattern. It backtracks only to the latest %, since that can
// absorb whatever an earlier one could. Its cost is at most the product of the two lengths.
func (p pattern) matches(s string) bool {
	next, retryNext, retryText := 0, -1, ""
	for {
		if next < len(p.runes) && p.runes[next] == anyRun {
			next++
			retryNext, retryText = next, s
			continue
		}
		if s == "" {
			return next == len(p.runes)
		}
		r, size := utf8.DecodeRuneInString(s)
		if next < len(p.runes) && (p.runes[next] == anyOne || p.runes[next] == r) {
			next, s = next+1, s[size:]
			continue
		}
		if retryNext < 0 {
			return false
		}
		_, size = utf8.DecodeRuneInString(retryText)
		retryText = retryText[size:]
		next, s = retryNext, retryText
	}
}

// String writes the pattern with ! as its escape character, if it has one.
func (p pattern) String() string {
	var b strings.Builder
	for _, r := range p.runes {
		switch {
		case r == anyOne:
			r = '_'
		case r == anyRun:
			r = '%'
		case p.escape != noEscape && strings.ContainsRune("_%!", r):
			b.WriteByte('!')
		}
		b.WriteRune(r)
	}
	if p.escape == noEscape {
		return quote(b.String())
	}
	return quote(b.String()) + " ESCAPE '!'"
}
