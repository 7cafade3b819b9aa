package s3

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/host"
)

// Readers of a lake take a directory called name=value for a column, as Hive did. This file finds such values in a
// path's template, and spells them so that they read back as they were.

// nullPartition is Hive's spelling of NULL.
const nullPartition = "__HIVE_DEFAULT_PARTITION__"

// span is a stretch of a path's template.
type span struct {
	text    string
	isValue bool // It is all that follows the = in the name of a directory, and has an interpolation.
}

var (
	bloblangString = regexp.MustCompile(`"(?:\\.|[^"\\])*"`)
	// These two match an outline. The first finds a layout of a time with a slash, and the second a value put after a name=.
	slashInLayout = regexp.MustCompile(`\.(?:ts_format|ts_strftime|format_timestamp\w*)\(\s*(?:\w+:\s*)?"/`)
	nameThenValue = regexp.MustCompile(`="\s*\+|=%"\s*\.format\(`)
)

// outline reduces each string in an interpolation to what matters in a path: a slash, and an = that a value may follow.
func outline(interpolation string) string {
	return bloblangString.ReplaceAllStringFunc(interpolation, func(text string) string {
		kept := ""
		if strings.Contains(text, "/") {
			kept = "/"
		}
		if strings.HasSuffix(text, `="`) {
			kept += "="
		} else if strings.Contains(text, "=%") {
			kept += "=%"
		}
		return `"` + kept + `"`
	})
}

var errHiddenName = errors.New("makes a name=value directory within an interpolation, where the value cannot be escaped: " +
	"write the name and the slashes outside it, as in region=${! this.region }/")

// checkNames refuses a template that has a partition which splitValues cannot find.
func checkNames(template string) error {
	hidden := false
	for _, piece := range host.Pieces(template) {
		text := piece.Text
		if !piece.Plain {
			text = outline(text)
			hidden = hidden || nameThenValue.MatchString(text)
		}
		if hidden && strings.Contains(text, "/") { // With no slash it names a file, which is no partition.
			return errHiddenName
		}
	}
	return nil
}

// splitValues cuts a template before and after each value of a partition.
func splitValues(template string) (spans []span) {
	var (
		cut, at int  // These are where the last span ended, and where the piece starts.
		value   int  // This is where the value of the current directory starts, or 0 if it has none.
		varies  bool // That value has an interpolation.
	)
	for _, piece := range host.Pieces(template) {
		switch {
		case piece.Plain:
			for i, c := range piece.Text {
				if c == '=' && value == 0 {
					value, varies = at+i+1, false
				} else if c == '/' {
					if value > 0 && varies {
						spans, cut = append(spans, span{template[cut:value], false}, span{template[value : at+i], true}), at+i
					}
					value = 0
				}
			}
		case slashInLayout.MatchString(outline(piece.Text)): // It gives directories of its own, and not one value.
			value = 0
		default:
			varies = true
		}
		at += len(piece.Text)
	}
	return append(spans, span{template[cut:], false})
}

var errEmptyValue = errors.New(`its path has an empty value after a name=, which Spark cannot read: make it null or some text, as in .not_empty().catch(null)`)

// escapeValue escapes the characters that Hive and Spark do. No library has that set, and url.PathEscape will not do:
// Spark would read each byte of an escaped é as a character.
func escapeValue(value string) string {
	// Readers look for these words before they unescape. DuckDB 1.5 and older take null, in any case, for NULL.
	reserved := value == nullPartition || strings.EqualFold(value, "null")
	var escaped strings.Builder
	for i, c := range []byte(value) {
		// Spark passes over a directory whose name ends in ._COPYING_.
		if c < ' ' || strings.IndexByte("\"#%'*/:=?[\\]^{\x7f", c) >= 0 || reserved && i == 0 || value[i:] == "._COPYING_" {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}
