package provider

import (
	"net/url"
	"strings"
)

// Escaping is how a name is written within an address.
type Escaping uint8

// The ways of escaping.
const (
	NoEscaping Escaping = iota
	// PercentEscaping is that of a segment of a URL's path.
	PercentEscaping
	// SlashEscaping is PercentEscaping in what the broker writes, though it reads only the slash that way.
	SlashEscaping
)

func (e Escaping) escape(name string) string {
	switch e {
	case PercentEscaping:
		return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	case SlashEscaping:
		return strings.ReplaceAll(name, "/", "%2F")
	}
	return name
}

func (e Escaping) unescape(name string) string {
	if e != NoEscaping {
		if plain, err := url.PathUnescape(name); err == nil {
			return plain
		}
	}
	return name
}
