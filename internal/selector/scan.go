package selector

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd    tokenKind = iota
	tokenSymbol           // an operator, punctuation or keyword
	tokenIdentifier
	tokenString
	tokenNumber
)

type token struct {
	kind       tokenKind
	text       string // keywords in upper case, strings without their quoting
	start, end int    // byte offsets in the selector
}

var (
	keywordPattern = regexp.MustCompile(`^(NULL|TRUE|FALSE|NOT|AND|OR|BETWEEN|LIKE|IN|IS|ESCAPE)$`)
	symbolPattern  = regexp.MustCompile(`^(<>|<=|>=|[-+*/=<>(),])`)
	stringPattern  = regexp.MustCompile(`^'[^']*'('[^']*')*`)
	numberPattern  = regexp.MustCompile(`^(?i:` +
		`0x[\da-f_]*\.?[\da-f_]*p[-+]?[\d_]+[fd]?|0x[\da-f_]+l?|0b[01_]+l?|\d[\d_]*l|` +
		`(\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(e[-+]?[\d_]+)?[fd]?)`)
)

// hints name the JMS spelling of what people bring from other languages.
var hints = map[rune]string{
	'\'': "this string has no closing quote",
	'"':  "strings take single quotes",
	'!':  "write <> for not equal, and NOT for negation",
	'&':  "write AND",
	'|':  "write OR",
	'%':  "JMS has no remainder operator",
	'.':  "an identifier cannot contain a dot",
}

func scan(text string) ([]token, error) {
	var tokens []token
	for at := 0; at < len(text); {
		if strings.IndexByte(" \t\f\r\n", text[at]) >= 0 {
			at++
			continue
		}
		kind, word, size := scanToken(text[at:])
		if size == 0 {
			r, _ := utf8.DecodeRuneInString(text[at:])
			if hint, ok := hints[r]; ok {
				return nil, errorAt(text, at, hint)
			}
			return nil, errorAt(text, at, "unexpected character")
		}
		if !utf8.ValidString(word) {
			return nil, errorAt(text, at, "this string is not valid UTF-8")
		}
		tokens = append(tokens, token{kind, word, at, at + size})
		at += size
	}
	return append(tokens, token{start: len(text), end: len(text)}), nil
}

func scanToken(rest string) (kind tokenKind, text string, size int) {
	if s := stringPattern.FindString(rest); s != "" {
		return tokenString, strings.ReplaceAll(s[1:len(s)-1], "''", "'"), len(s)
	}
	if s := numberPattern.FindString(rest); s != "" {
		return tokenNumber, s, len(s)
	}
	if s := symbolPattern.FindString(rest); s != "" {
		return tokenSymbol, s, len(s)
	}
	word := rest
	for i, r := range rest {
		if !javaLetter(r) && (i == 0 || !unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc)) {
			word = rest[:i]
			break
		}
	}
	// The lengths differ when a letter outside ASCII folds into a keyword.
	if upper := strings.ToUpper(word); len(upper) == len(word) && keywordPattern.MatchString(upper) {
		return tokenSymbol, upper, len(word)
	}
	return tokenIdentifier, word, len(word)
}

func javaLetter(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Sc, unicode.Pc)
}

// parseNumber reads a Java numeric literal. It takes the sign too, because the
// smallest long has no positive counterpart.
func parseNumber(literal string, negative bool) (value, bool) {
	text, sign := strings.ToLower(literal), ""
	if negative {
		sign = "-"
	}
	hex := strings.HasPrefix(text, "0x")
	if strings.Contains(text, "p") || !hex && strings.ContainsAny(text, ".efd") {
		k, bits := kindDouble, 64
		if strings.HasSuffix(text, "f") {
			k, bits = kindFloat, 32
		}
		f, err := strconv.ParseFloat(sign+strings.TrimRight(text, "fd"), bits)
		return value{kind: k, f: f}, err == nil
	}

	digits, long := strings.CutSuffix(text, "l")
	i, err := strconv.ParseInt(sign+digits, 0, 64)
	if err != nil {
		// Hex, octal and binary literals may set the sign bit.
		u, err := strconv.ParseUint(digits, 0, 64)
		if err != nil || digits[0] != '0' {
			return value{}, false
		}
		i = int64(u)
		if negative {
			i = -i
		}
	}
	if long || i < math.MinInt32 || i > math.MaxInt32 {
		return value{kind: kindLong, i: i}, true
	}
	return value{kind: kindInt, i: i}, true
}
