package selector

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Dialect says how one broker wants selectors written. The zero Dialect leaves
// the text as it is.
type Dialect struct {
	// Identifiers gives the broker's own names, keyed by JMS name.
	Identifiers map[string]Rename
	// ReplacesValues says that the broker itself replaces the Values of those, wherever they stand.
	ReplacesValues bool
	// RepairActiveMQ rewrites what the selector engine of Artemis and Classic
	// gets wrong. The result leans on that engine's habits: send it to no other
	// but Broker-J's, which descends from it.
	RepairActiveMQ bool
	// NullIsUnequal says that the engine finds a = 1 false, and not unknown, where a is null. RepairActiveMQ then guards
	// its negation.
	NullIsUnequal bool
	// Unseen lists the identifiers that the engine takes for null on every message.
	Unseen []string
	// QuotedIdentifiers says that the engine reads "name" as an identifier.
	QuotedIdentifiers bool
}

// Rename is a broker's name for an identifier.
type Rename struct {
	Name string
	// Values, if set, maps every string that the identifier can hold to the
	// broker's word for it.
	Values map[string]string
}

// Render writes the selector for a broker, or returns an *Error if that broker
// cannot express it. Text that needs no repair is kept byte for byte.
//
// A broker may discard a durable subscription's backlog when the text of its
// selector changes. So the output must stay the same from release to release,
// and a subscription shared with a Java client must not use RepairActiveMQ.
func (s *Selector) Render(d Dialect) (string, error) {
	if s.root == nil {
		return "", nil
	}
	r := &renderer{Dialect: d, text: s.text, edits: map[int]edit{}}
	r.rename(s.root)
	text := r.edited(s.tokens)
	if d.RepairActiveMQ {
		if repaired := r.condition(s.root, true); r.repaired {
			text = repaired
		}
	}
	r.refuseMangled(s.tokens, text)
	if r.err != nil {
		return "", r.err
	}
	return text, nil
}

type renderer struct {
	Dialect
	text     string
	edits    map[int]edit // by the offset at which each starts
	repaired bool         // the engine would get the text as written wrong
	operands int          // how many comparisons enclose the condition being written
	err      error
}

// refuseMangled fails on a literal that the broker would turn into its own word, although it is compared with another
// identifier than the one whose Values have it. The other uses are gone from the rendered text.
func (r *renderer) refuseMangled(tokens []token, rendered string) {
	for _, rename := range r.Identifiers {
		for value := range rename.Values {
			i := slices.IndexFunc(tokens, func(t token) bool { return r.text[t.start:t.end] == quote(value) })
			if r.ReplacesValues && i >= 0 && strings.Contains(rendered, quote(value)) {
				r.fail(tokens[i], "this broker replaces the literal "+quote(value)+" wherever it stands: match it with LIKE "+quote(value+"%"))
			}
		}
	}
}

// edit replaces a token and a number of those that follow it.
type edit struct {
	text      string
	following int
}

func (r *renderer) fail(at token, reason string) {
	if r.err == nil {
		r.err = errorAt(r.text, at.start, reason)
	}
}

// rename collects the edits that Dialect.Identifiers asks for.
func (r *renderer) rename(n *node) {
	if n.form == formIdentifier {
		r.edits[n.token.start] = edit{text: r.identifier(n)}
	}
	for _, arg := range n.args {
		r.rename(arg)
		if r.values(arg) == nil {
			continue
		}
		if n.form == formLike {
			e := edit{text: r.likeAsIn(n), following: 1}
			if n.pattern.escape != noEscape {
				e.following += 2
			}
			r.edits[n.token.start] = e
		}
		if n.form != formCompare && n.form != formIn {
			continue
		}
		for _, other := range n.args {
			if other.class() == classString {
				r.edits[other.token.start] = edit{text: r.stringFor(arg, other.value.s)}
			} else if other.form == formIdentifier && other.token.text != arg.token.text {
				r.fail(other.token, "this broker can compare "+arg.token.text+" only with string literals")
			}
		}
	}
}

func (r *renderer) edited(tokens []token) string {
	var b strings.Builder
	copied := 0
	for i, t := range tokens {
		if e, ok := r.edits[t.start]; ok {
			b.WriteString(r.text[copied:t.start])
			b.WriteString(e.text)
			copied = tokens[i+e.following].end
		}
	}
	return b.String() + r.text[copied:]
}

var plainIdentifier = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)

func (r *renderer) identifier(n *node) string {
	if slices.Contains(r.Unseen, n.token.text) {
		r.fail(n.token, "this broker's selectors cannot see "+n.token.text+": have the sender put it in a property too")
	}
	name := cmp.Or(r.Identifiers[n.token.text].Name, n.token.text)
	reserved := strings.EqualFold(name, "XPATH") || strings.EqualFold(name, "XQUERY")
	if !r.RepairActiveMQ || plainIdentifier.MatchString(name) && !reserved {
		return name
	}
	if !r.QuotedIdentifiers {
		r.fail(n.token, "this broker reads only ASCII identifiers other than XPATH and XQUERY: rename the property")
	}
	return `"` + name + `"`
}

func (r *renderer) values(n *node) map[string]string {
	if n.form != formIdentifier {
		return nil
	}
	return r.Identifiers[n.token.text].Values
}

// stringFor writes a literal that is compared with subject.
func (r *renderer) stringFor(subject *node, s string) string {
	values := r.values(subject)
	if word, ok := values[s]; ok {
		return quote(word)
	}
	// The broker's own word matches nothing in JMS, and must not start to.
	for slices.Contains(slices.Collect(maps.Values(values)), s) {
		s += "?"
	}
	return quote(s)
}

// likeAsIn lists the broker's words for the values that a pattern matches.
func (r *renderer) likeAsIn(n *node) string {
	values := r.values(n.args[0])
	var words []string
	for _, s := range slices.Sorted(maps.Keys(values)) {
		if n.pattern.matches(s) {
			words = append(words, quote(values[s]))
		}
	}
	return "IN (" + cmp.Or(strings.Join(words, ", "), "'?'") + ")"
}

func quote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}
