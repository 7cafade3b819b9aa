package xml

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var decimal = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// cast gives the boolean or the number that text spells. What would lose digits stays text, as a long account number,
// the postcode 01067 and the phone number +4930123 do. With exact, so does all that would be written back otherwise.
func cast(text string, exact bool) any {
	switch text {
	case "true", "false":
		return text == "true"
	case "True", "TRUE", "False", "FALSE":
		if !exact {
			return text[0] == 'T'
		}
	}
	if !decimal.MatchString(text) {
		return text
	}
	if !strings.ContainsAny(text, ".eE") {
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(whole, 10) == text {
			return whole
		}
		return text
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || significantDigits(text) != significantDigits(strconv.FormatFloat(number, 'e', -1, 64)) {
		return text
	}
	switch {
	case !exact:
		return number
	case json.Valid([]byte(text)):
		return json.Number(text)
	}
	return text
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
}
