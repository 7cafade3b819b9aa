package fit

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/benthos-jms/benthos-jms/internal/client/database"
)

// Text is for a column of at most so many characters. It leaves a time for the dialect to spell.
func Text(length int) database.Rule {
	return func(v database.Value) (database.Value, error) {
		if _, ok := v.(time.Time); ok {
			return v, nil
		}
		text, ok := v.(string)
		if !ok {
			text = textOf(v)
			v = text
		}
		if len(text) > length && utf8.RuneCountInString(text) > length {
			return nil, fmt.Errorf("the text is longer than %d characters", length)
		}
		return v, nil
	}
}

func textOf(v database.Value) string {
	if text, ok := v.(string); ok {
		return text
	}
	return string(database.AppendText(nil, v))
}

// Padded is for a CHAR, in which trailing spaces mean nothing.
func Padded(length int) database.Rule {
	unpad := func(v database.Value) (database.Value, error) {
		if text, ok := v.(string); ok && len(text) > length {
			return strings.TrimRight(text, " "), nil
		}
		return v, nil
	}
	return Text(Unlimited).Then(unpad).Then(Text(length))
}

// Bytes is for a binary column, which also takes a string that is not UTF-8.
func Bytes(v database.Value) (database.Value, error) {
	if text, ok := v.(string); ok && !utf8.ValidString(text) {
		return []byte(text), nil
	}
	return v, nil
}
