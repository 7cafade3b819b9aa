package jndi

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	// A key ends at the first "=", ":" or blank that is not escaped.
	keyAndValue = regexp.MustCompile(`^((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?[ \t\f]*(.*)$`)
	// A run of \u escapes is one match, so that the halves of a surrogate pair stay together.
	escape         = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)
	controlEscapes = map[string]string{`\t`: "\t", `\n`: "\n", `\r`: "\r", `\f`: "\f"}
)

// readProperties reads a file whose meaning this package works out.
func readProperties(file []byte) (map[string]string, error) {
	properties, err := readJavaProperties(file, canonicalKey)
	if isBindings(properties) {
		return nil, errBindings
	}
	return properties, err
}

// readJavaProperties reads a file as java.util.Properties does. Go's usual library for this misreads
// continuations after CRLF or inside a key, and surrogate pairs, and its errors quote the file.
func readJavaProperties(file []byte, spell func(key string) string) (map[string]string, error) {
	text, err := decodeText(file)
	if err != nil {
		return nil, err
	}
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
		// Files that were joined into one each bring their own byte order mark.
		line = trimIndent(strings.TrimPrefix(logical.String()+line, "\ufeff"))
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		entry := keyAndValue.FindStringSubmatch(line)
		key, keyOK := unescape(entry[1])
		value, valueOK := unescape(entry[2])
		if !keyOK || !valueOK {
			return nil, fmt.Errorf(`line %d has a malformed \u escape: write a backslash as \\`, number)
		}
		if key == "" {
			return nil, fmt.Errorf("line %d has no key: end the line before it with a backslash to continue that", number)
		}
		result[spell(key)] = value
	}
	return result, nil
}

func trimIndent(line string) string { return strings.TrimLeft(line, " \t\f") }

func continues(line string) bool {
	return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
}

// unescape reports false if the text has a \u that four hex digits do not follow.
func unescape(text string) (plain string, ok bool) {
	ok = true
	plain = escape.ReplaceAllStringFunc(text, func(match string) string {
		if match[1] != 'u' {
			return cmp.Or(controlEscapes[match], match[1:])
		}
		ok = ok && match != `\u`
		units, _ := hex.DecodeString(strings.ReplaceAll(match, `\u`, "")) // The pattern has checked the digits.
		decoded, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(units)
		return string(decoded)
	})
	return plain, ok
}

// decodeText reads UTF-16 by its byte order mark, UTF-8 if the bytes are valid
// as that, and otherwise Java's traditional ISO-8859-1.
func decodeText(file []byte) (string, error) {
	withoutMark := unicode.UTF8
	if !utf8.Valid(file) {
		file, withoutMark = bytes.TrimLeft(file, "\ufeff"), charmap.ISO8859_1
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(withoutMark.NewDecoder()), file) // These decoders replace bad input, and never fail.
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
