package fields

import (
	"regexp"
	"strings"
)

var (
	// A message that has no id of its own may fall back on a unique one, which risks a repeat but never a loss.
	uniqueFallback = regexp.MustCompile(`(?:\||\.or\(|\.catch\()\s*(?:@jms_key\b|(?:uuid_v[47]|nanoid|ksuid|ulid)\()`)
	changingCall   = regexp.MustCompile(`[^.\w](batch_index|count|counter|now|timestamp_unix\w*|random_int|uuid_v[47]|nanoid|ksuid|ulid)\(`)
)

// RequireRepeatable refuses a field that tells repeats, if it visibly differs each time that a message is read. It takes
// the metadata that is known to do so.
func (r *Reader) RequireRepeatable(field string, metadata ...string) {
	const complaint = "uses %s, which does not depend on the message, so a repeat could pass or a new message be dropped: " +
		"make it of the message's own values, as in ${! @jms_message_id }"
	text := uniqueFallback.ReplaceAllString(r.Text(field), "")
	if call := changingCall.FindStringSubmatch(text); call != nil {
		r.Require(false, field, complaint, call[1]+"()")
	}
	for _, key := range metadata {
		r.Require(!strings.Contains(text, key), field, complaint, key)
	}
}
