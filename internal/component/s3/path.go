package s3

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// maxPathBytes leaves room for a unique name within the 1,024 bytes that S3 allows.
const maxPathBytes = 950

// object is the part of a batch that goes to one directory.
type object struct {
	directory string // It is empty, or ends in a slash.
	name      string // It is empty if the path leaves the name to us.
	messages  []int  // These are indexes in the batch.
	content   []byte
}

// pathPart is a stretch of the path. It is Optional if it is the value of a partition.
type pathPart = *fields.Interpolated

// readPath gives no parts for lint, or after a problem.
func readPath(r *fields.Reader) (parts []pathPart) {
	template := r.Interpolated(fieldPath)
	if template == nil {
		return nil
	}
	if text, static := template.Static(); static {
		r.Check(fieldPath, checkPath(text))
	}
	if r.Check(fieldPath, checkNames(r.Text(fieldPath))); r.Linting {
		return nil
	}
	for _, s := range splitValues(r.Text(fieldPath)) {
		part := r.InterpolatedPart(fieldPath, s.text)
		if part == nil {
			return nil
		}
		part.Optional, parts = s.isValue, append(parts, part)
	}
	return parts
}

// checkPath refuses what a server, a proxy or a reader might resolve to some other place. So a value
// from a message cannot lead out of the directory that the config puts before it.
func checkPath(text string) error {
	switch rooted := "/" + text; {
	case len(text) > maxPathBytes:
		return fmt.Errorf("is longer than %d bytes", maxPathBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isUnsafe):
		return errors.New("has a control character or a backslash, or is not UTF-8")
	case path.Clean(rooted) != rooted && path.Clean(rooted)+"/" != rooted, rooted == "//":
		return errors.New("starts with a slash, or has a part that is empty, . or ..: write it as in orders/2026/")
	}
	return nil
}

// isUnsafe also takes in the two characters that XML lacks, in which a server lists its objects.
func isUnsafe(c rune) bool {
	return c < ' ' || c == '\x7f' || c == '\\' || c == '\uFFFE' || c == '\uFFFF'
}

// pathsIn gives a function that works out the path of each message of a batch.
func pathsIn(parts []pathPart, batch service.MessageBatch) func(i int) (string, error) {
	texts := make([]*fields.Texts, len(parts))
	for n, part := range parts {
		texts[n] = part.In(batch)
	}
	return func(i int) (whole string, _ error) {
		for n, part := range parts {
			text, present, err := texts[n].Lookup(i)
			switch {
			case err != nil:
				return "", err
			case !present:
				text = nullPartition
			case part.Optional && text == "":
				return "", errEmptyValue
			case part.Optional:
				text = escapeValue(text)
			}
			whole += text
		}
		return whole, nil
	}
}

// divide sorts the messages of a batch into one object for each directory.
func divide(parts []pathPart, batch service.MessageBatch) (objects []*object, err error) {
	pathOf, byDirectory := pathsIn(parts, batch), map[string]*object{}
	for i := range batch {
		text, err := pathOf(i)
		if err != nil {
			return nil, poison(batch, i, err)
		}
		directory, name := path.Split(text)
		o := byDirectory[directory]
		if o == nil {
			if err := checkPath(text); err != nil {
				return nil, poison(batch, i, fmt.Errorf("its path %w", err))
			}
			o = &object{directory: directory, name: name}
			objects, byDirectory[directory] = append(objects, o), o
		}
		o.messages = append(o.messages, i)
	}
	return objects, nil
}

// uniqueName sorts by time. Its 130 random bits keep replicas, restarts and retries apart, whatever their clocks say.
func uniqueName() string {
	return time.Now().UTC().Format("20060102T150405Z") + "-" + strings.ToLower(rand.Text())
}

// withUniqueSuffix keeps the extensions last, since readers go by them.
func withUniqueSuffix(name string) string {
	if stem, extensions, found := strings.Cut(name, "."); found {
		return stem + "-" + uniqueName() + "." + extensions
	}
	return name + "-" + uniqueName()
}
