package host

import (
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Benthos interpolates a missing value as the text null, which then cannot be told from a value that reads null.
// So this file rewrites the text of an interpolated field, to catch a missing value before it becomes text.

// MissingValue is in the text of the error that a guarded interpolation gives for a missing value.
const MissingValue = "a value in it is missing or null: give it a default with .or()"

// onMissing follows a Bloblang value. It passes on every value but null, and every error. Its label must differ from the user's own.
const onMissing = `.(jms_guarded -> jms_guarded.or(throw("` + MissingValue + `")))`

var (
	// An interpolation starts at ${!, and ${{!...}} stands for the text of one.
	interpolationStart = regexp.MustCompile(`(?s)\$\{\{!.*?\}\}|\$\{!`)
	// A token is a string, a comment, a method that makes text, a bracket with any trailing comma, or one character.
	token         = regexp.MustCompile(`(?s)\A(?:""".*?"""|"(?:\\.|[^"\\])*"|#[^\n]*|\.\s*(?:string|bytes|format_json)\(|\.format\(\)?|,\s*\)|.)`)
	conversion    = regexp.MustCompile(`\A\.\s*(?:string|bytes|format_json)\(`)
	objectLiteral = regexp.MustCompile(`\A\{\s*"[^"]*"\s*:`)
)

// eachMember follows a literal that becomes text as a whole, by the way in which it opens.
var eachMember = map[string]string{
	"[":      ".map_each(jms_member -> jms_member" + onMissing + ")",
	"object": ".map_each(jms_member -> jms_member.value" + onMissing + ")",
}

// GuardMissing rewrites an interpolated field so that a missing value fails it, also where a method such as string, or a
// literal array or object, would make text of that value. Any other value gives the same bytes as before. Whole reports that the field is one
// interpolation and nothing else.
func GuardMissing(field string) (guarded string, whole bool) { return guardEach(field, "") }

// guardEach also appends a method to each guarded interpolation.
func guardEach(field, method string) (guarded string, whole bool) {
	var out strings.Builder
	for rest := field; ; {
		start := interpolationStart.FindStringIndex(rest)
		if start == nil {
			return out.String() + rest, whole
		}
		opening := rest[:start[1]]
		out.WriteString(opening)
		if rest = rest[start[1]:]; start[1]-start[0] > len("${!") {
			continue
		}
		query, length := guardQuery(rest)
		out.WriteString(" (" + query + ")" + onMissing + method + " ")
		whole, rest = len(field) == len("${!")+length+len("}"), rest[length:]
	}
}

// guardQuery guards the conversions in the query that text starts with. The length is that of the original query, which
// ends at the brace that closes its interpolation.
func guardQuery(text string) (guarded string, length int) {
	var (
		out      strings.Builder
		brackets []string // those that are open
	)
	for length < len(text) {
		next := token.FindString(text[length:])
		inFormat := len(brackets) > 0 && brackets[len(brackets)-1] == ".format("
		switch last := next[len(next)-1]; {
		case conversion.MatchString(next):
			brackets = append(brackets, "(")
			out.WriteString(onMissing + next)
		case objectLiteral.MatchString(text[length:]):
			brackets = append(brackets, "object")
			out.WriteString(next)
		case next == ".format(":
			brackets = append(brackets, next)
			out.WriteString(next + "(")
		case next == "(" || next == "[" || next == "{":
			brackets = append(brackets, next)
			out.WriteString(next)
		case next == "," && inFormat:
			out.WriteString(")" + onMissing + ", (")
		case next == ")" || next == "]" || next == "}" || next[0] == ',' && last == ')':
			if len(brackets) == 0 {
				return out.String(), length
			}
			opened := brackets[len(brackets)-1]
			if brackets = brackets[:len(brackets)-1]; inFormat {
				out.WriteString(")" + onMissing)
			}
			out.WriteString(next)
			if rest := text[length+len(next):]; conversion.MatchString(rest) || len(brackets) == 0 && strings.HasPrefix(strings.TrimSpace(rest), "}") {
				out.WriteString(eachMember[opened])
			}
		default:
			out.WriteString(next)
		}
		length += len(next)
	}
	return out.String(), length
}

// Interpolation parses text as Benthos parses a component's own fields, with any functions that the program has added.
func Interpolation(res *service.Resources, text string) (*service.InterpolatedString, error) {
	mgr, ok := managerOf(service.NewInternalResources, res)
	if !ok {
		return nil, errUnknownBenthos
	}
	expression, err := mgr.BloblEnvironment().NewField(text)
	if err != nil {
		return nil, err
	}
	parsed := new(service.InterpolatedString)
	if !poke(parsed, "expr", expression) {
		return nil, errUnknownBenthos
	}
	return parsed, nil
}
