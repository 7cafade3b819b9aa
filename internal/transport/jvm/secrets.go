package jvm

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// secretWords are found in the keys whose values are blanked however short they are.
const secretWords = `(?i:pass|pwd|secret|token|credential|key)`

var (
	secretKey = regexp.MustCompile(secretWords)
	// secretPart finds a password within a URL, which a client may quote alone or in a URL of its own making.
	secretPart = regexp.MustCompile(`://[^/:@]*:([^/@]+)@|` + secretWords + `[\w.]*=([^&;,)\s]+)`)
)

// secrets is what must not reach a log. Any value of a property map may be one, and clients quote what they refuse.
type secrets struct {
	values   []string // The longest are first, so that no part of one is left showing.
	settings []transport.Setting
}

func secretsOf(opts transport.Options) secrets {
	java := opts.Java
	s := secrets{settings: slices.Concat(java.Setters, java.Keyed)}
	s.add("password", opts.Password)
	for _, setting := range s.settings {
		s.add(setting.Key, setting.Value)
	}
	for key, value := range java.SystemProperties {
		s.add(key, value)
	}
	if java.JNDI != nil {
		for key, value := range java.JNDI.Environment {
			s.add(key, value)
		}
	}
	for _, option := range java.Options {
		if key, value, ok := strings.Cut(option, "="); ok && secretKey.MatchString(key) {
			s.add(key, value)
		}
	}
	return s.with()
}

// add leaves out a value so plain that blanking it would only garble an error, such as true or IBM's reason 2538.
func (s *secrets) add(key, value string) {
	plain := len(value) <= 3 || value == "true" || value == "false" || len(value) <= 5 && strings.Trim(value, "0123456789") == ""
	if !plain || secretKey.MatchString(key) {
		s.values = append(s.values, value)
	}
	for _, match := range secretPart.FindAllStringSubmatch(value, -1) {
		part := match[1] + match[2]
		decoded, _ := url.QueryUnescape(part)
		s.values = append(s.values, part, decoded)
	}
}

// with gives a copy that has more values.
func (s secrets) with(values ...string) secrets {
	s.values = slices.DeleteFunc(slices.Concat(s.values, values), func(value string) bool { return value == "" })
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return s
}

// withValueOf adds the value, however plain, of the setting that one of the helper's own texts is about.
func (s secrets) withValueOf(text string) secrets {
	for _, setting := range s.settings {
		if strings.Contains(text, "_properties."+setting.Key+":") {
			s = s.with(setting.Value)
		}
	}
	return s
}

func (s secrets) scrub(text string) string {
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, "***")
	}
	return text
}

// withContentOf adds what a client might quote of a message that it refuses.
func (s secrets) withContentOf(m *message.Message) secrets {
	var values []string
	entries, _ := m.Body.Value.(message.Map)
	for _, e := range slices.Concat(m.Properties, entries) {
		if text, ok := e.Value.(string); ok && len(text) > 3 && text != m.To.Name {
			values = append(values, text)
		}
	}
	if len(m.Body.Data) > 3 {
		values = append(values, string(m.Body.Data))
	}
	return s.with(values...)
}
