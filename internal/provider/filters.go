package provider

import (
	"regexp"
	"strings"
)

// These read what a broker with JSONOperations says of the queue that holds a durable subscription.

var coreNameEscapes = strings.NewReplacer(`\`, `\\`, ".", `\.`)

// QueueOf names that queue, for a client that does not speak AMQP.
func (t *Topics) QueueOf(clientID, name string) string {
	if t.OwnNames {
		clientID, name = coreNameEscapes.Replace(clientID), coreNameEscapes.Replace(name)
	}
	if clientID == "" {
		return name
	}
	return clientID + "." + name
}

var noLocalClause = regexp.MustCompile(`(^| AND )__AMQ_CID<>'.*'$`)

// SplitFilter parts the queue's filter into the selector and the noLocal flag that it was made from.
func SplitFilter(filter string) (selector string, noLocal bool) {
	selector = noLocalClause.ReplaceAllString(filter, "")
	return selector, selector != filter
}

// SameFilter reports whether two selectors differ at most in the words that the broker's own client renames.
func SameFilter(a, b string) bool {
	var pairs []string
	for name, rename := range artemisSelectors.Identifiers {
		pairs = append(pairs, name, rename.Name)
		for value, renamed := range rename.Values {
			pairs = append(pairs, "'"+value+"'", "'"+renamed+"'")
		}
	}
	renamer := strings.NewReplacer(pairs...)
	return renamer.Replace(a) == renamer.Replace(b)
}
