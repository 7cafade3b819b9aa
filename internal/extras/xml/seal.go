package xml

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A DOCTYPE or a processing instruction can make the reader of a document fetch a file. Whoever sends JSON could hide one
// in a layout, so each is followed there by a seal that only this process can make.

var (
	sealKey = []byte(rand.Text())

	plainDeclaration = regexp.MustCompile(`^<\?xml\s+version\s*=\s*("1\.0"|'1\.0')` +
		`(\s+encoding\s*=\s*("[\w.:-]+"|'[\w.:-]+'))?(\s+standalone\s*=\s*("(yes|no)"|'(yes|no)'))?\s*\?>$`)

	errForeignMarkup = errors.New(`"` + layoutKey + `" has a DOCTYPE or a processing instruction that this process has not parsed: ` +
		`delete that key, or parse and write the XML in one pipeline`)
)

// sealOf gives "" for markup that is harmless.
func sealOf(markup string) string {
	if strings.HasPrefix(markup, "<!--") || plainDeclaration.MatchString(markup) {
		return ""
	}
	mac := hmac.New(sha256.New, sealKey)
	mac.Write([]byte(markup))
	return fmt.Sprintf("<!--%.16x-->", mac.Sum(nil))
}

// checkSeal takes the seal of the markup that has just been read, if it needs one.
func (t *tokens) checkSeal(markup string) error {
	if want := sealOf(markup); want != "" {
		if t.next() != nil || !hmac.Equal(t.source, []byte(want)) {
			return errForeignMarkup
		}
	}
	return nil
}
