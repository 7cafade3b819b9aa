package shape

import (
	"regexp"
	"slices"
	"strings"
)

// Where messages may be merged, a sink cannot tell which deliveries it has written, so it claims the identity of them all.

// usedUpKeys reports each step that could have a sink claim the identity of a message which it has not written.
func (w *walker) usedUpKeys() {
	for _, a := range w.arrivals {
		if a.origin.joinable() && a.output.keepsKeys() && !w.shape.Distinct {
			w.report(keyUsedUp, a.diverter, a.output.Site, a.input, a.output.Site)
		}
	}
}

// divertedBy notes that a component can keep a message from the outputs after it. If the Bloblang that
// decides reads only what the identity reads, then messages with one key all go the same way.
func (f flow) divertedBy(c component, bloblang string) flow {
	read, keyed := readBy(bloblang), readBy(f.identity)
	inKey := len(read) > 0 && !slices.ContainsFunc(read, func(value string) bool { return !slices.Contains(keyed, value) })
	if f.identity != "" && !inKey {
		first(&f.diverter, c)
	}
	return f
}

var (
	methodCall = regexp.MustCompile(`\.\w+\(`)
	reference  = regexp.MustCompile(`\bthis(\.[\w"]+|\.\()+|@\w+|\b\w+\([^()]*\)?`)
)

// readBy lists the fields, the metadata and the function calls in some Bloblang.
func readBy(bloblang string) []string {
	values := reference.FindAllString(methodCall.ReplaceAllString(strings.ReplaceAll(bloblang, "deleted()", ""), ".("), -1)
	for i, value := range values {
		values[i] = strings.TrimSuffix(value, ".(") // a method reads what it is called on
	}
	return values
}
