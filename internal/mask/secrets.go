package mask

import (
	"encoding/base64"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// secretWord is how the name of a secret ends, whether it names a field, a header, a parameter or a variable.
const secretWord = `(?i:pass(?:word|wd|phrase)(?:_hash)?|[_.-](?:pass|pwd)|secret|token|credentials?|authorization|cookie|signature|` +
	`(?:api|access|secret|private|account)[_.-]?key|webhook(?:_url)?)`

var (
	secretName = regexp.MustCompile(secretWord + `$`)
	// A field named key is usually the key of a record, but a variable so named is seldom that.
	secretVariable = regexp.MustCompile(`(?:` + secretWord + `|_KEY|_AUTH)$`)
	// To mask "postgres" or "true" wherever it stands would spoil the text, and give the secret away too.
	commonWord = regexp.MustCompile(`^(?:.{0,5}|[a-z]{0,11})$`)
)

var logins = forms{
	// A password may hold a slash or an at sign that nobody has escaped. The first choices pass over the form that our own
	// advice gives, and over a host and port.
	newForm("@", `://(?:user:password@|[^\s/:@"]*:\d+[/,?;)]|((?:[^\s/:@"]*:[^\s"]*|[^\s/?#"]*))@)`),
	newForm("@", `(?:user:password|([^\s"'=/]+:[^\s"]*))@(?:tcp|unix)\(`), // MySQL's DSN
	newForm("=", `(?:`+secretWord+`|[?&;](?i:key|sig|pass|pwd|auth))=('[^']*'|[^\s&;"')]+)`),
	newForm("uthorization", `uthorization\W{1,6}(?i:basic|bearer) ([\w.~+/=-]+)`),
}

// NamesASecret reports whether a name, such as a property's, is that of a password, a token or the like.
func NamesASecret(name string) bool { return secretName.MatchString(name) }

// variables are the values of the environment's secrets, with the longest first.
var variables struct {
	sync.RWMutex
	values []string
}

// Variable has the value of an environment variable masked from now on, if its name says that it is a secret.
// A config can put it anywhere, as in a mapping or in the path of a URL.
func Variable(name, value string) {
	if !secretVariable.MatchString(name) {
		return
	}
	decoded, _ := base64.StdEncoding.DecodeString(value) // This is what ${NAME|base64decode} gives.
	variables.Lock()
	defer variables.Unlock()
	for _, secret := range []string{strings.TrimSpace(value), strings.TrimSpace(string(decoded))} {
		if !commonWord.MatchString(secret) && !slices.Contains(variables.values, secret) {
			variables.values = append(variables.values, secret)
		}
	}
	slices.SortFunc(variables.values, func(a, b string) int { return len(b) - len(a) })
}

// Environment does that for each of the process's variables.
func Environment() {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		Variable(name, value)
	}
}

// Secrets masks the logins in a text, and the values of secret variables.
func Secrets(text string) string { return replaceSecrets(text, hidden) }

func replaceSecrets(text, mark string) string {
	variables.RLock()
	for _, secret := range variables.values {
		text = strings.ReplaceAll(text, secret, mark)
	}
	variables.RUnlock()
	return logins.apply(text, mark)
}
