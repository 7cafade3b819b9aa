package jndi

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	// An escaped backslash is matched too, so that it cannot start a pair.
	surrogatePair = regexp.MustCompile(`\\\\|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
)

// readProperties gives the library one logical line at a time. On its own it
// misreads continuations after CRLF or inside a key, and surrogate pairs, and
// its errors quote the file.
func readProperties(file []byte) (map[string]string, error) {
	text, err := decodeText(file)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	result := map[string]string{}
	lines := lineEnd.Split(text, -1)
	for i := 0; i < len(lines); i++ {
		number, line := i+1, trimIndent(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var logical strings.Builder
		for ; continues(line); line = trimIndent(lines[i]) {
			logical.WriteString(line[:len(line)-1])
			if i++; i == len(lines) {
				line = ""
				break
			}
		}
		line = logical.String() + line
		if strings.IndexAny(line, "=:") == 0 {
			return nil, fmt.Errorf("line %d has no key: end the line before it with a backslash to continue that", number)
		}
		entry, err := loader.LoadBytes([]byte(surrogatePair.ReplaceAllStringFunc(line, joinSurrogates)))
		if err != nil {
			return nil, fmt.Errorf(`line %d has a malformed \u escape: write a backslash as \\`, number)
		}
		for key, value := range entry.Map() {
			result[canonicalKey(key)] = value
		}
	}
	for key := range result {
		if strings.HasSuffix(key, "/ClassName") || strings.Contains(key, "/RefAddr/") {
			return nil, errBindings
		}
	}
	return result, nil
}

func trimIndent(line string) string { return strings.TrimLeft(line, " \t\f") }

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

func joinSurrogates(escapes string) string {
	if escapes == `\\` {
		return escapes
	}
	// The pattern has checked the digits.
	high, _ := strconv.ParseUint(escapes[2:6], 16, 16)
	low, _ := strconv.ParseUint(escapes[8:], 16, 16)
	return string(utf16.DecodeRune(rune(high), rune(low)))
}

// decodeText reads UTF-16 by its byte order mark, UTF-8 if the bytes are valid
// as that, and otherwise Java's traditional ISO-8859-1.
func decodeText(file []byte) (string, error) {
	withoutMark := unicode.UTF8
	if !utf8.Valid(file) {
		file, withoutMark = bytes.TrimPrefix(file, []byte("\ufeff")), charmap.ISO8859_1
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(withoutMark.NewDecoder()), file) // these replace bad input
	text := strings.TrimLeft(string(decoded), "\ufeff")
	if strings.ContainsRune(text, 0) {
		return "", errors.New("the file is binary, or UTF-16 without a byte order mark: save it as UTF-8")
	}
	return text, nil
}

// canonicalKey gives Qpid's connectionfactory. and Artemis's connectionFactory.
// one spelling, so that either overrides the other.
func canonicalKey(key string) string {
	for _, prefix := range []string{factoryPrefix, qpidDefaultPrefix, qpidPropertyPrefix} {
		if len(key) >= len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
			return prefix + key[len(prefix):]
		}
	}
	return key
}
