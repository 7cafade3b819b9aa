package xml

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/text"
)

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// isDecimal spares most words the regular expression.
func isDecimal(word string) bool {
	whole, fraction, _ := strings.Cut(word, ".")
	if whole != "" && isDigits(whole) && isDigits(fraction) {
		return true
	}
	return word != "" && word[0] <= '9' && decimal.MatchString(word)
}

func isDigits(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return r < '0' || r > '9' })
}

// cast gives the boolean or the number that a word spells. What would lose digits stays text, as a long account number,
// the postcode 01067 and the phone number +4930123 do. With exact, so does all that would be written back otherwise.
func cast(word string, exact bool) any {
	switch word {
	case "true", "false":
		return word == "true"
	case "True", "TRUE", "False", "FALSE":
		if !exact {
			return word[0] == 'T'
		}
	}
	if !isDecimal(word) {
		return word
	}
	if !strings.ContainsAny(word, ".eE") {
		if whole, err := strconv.ParseInt(word, 10, 64); err == nil && strconv.FormatInt(whole, 10) == word {
			return whole
		}
		return word
	}
	switch number, same := text.Float(word); {
	case !same:
	case !exact:
		return number
	case json.Valid([]byte(word)):
		return json.Number(word)
	}
	return word
}
