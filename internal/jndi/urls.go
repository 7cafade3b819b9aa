package jndi

import (
	"errors"
	"strings"
)

// AddURL adds the brokers of one entry of the urls field. That may be any URI that a connection factory could
// have, or a Service Bus connection string. Unlike a factory's, these brokers may each have a login of their own.
func (c *Config) AddURL(url string) error {
	addresses, err := parseURI(strings.TrimSpace(url))
	if err != nil {
		return err
	}
	for _, address := range addresses {
		b, err := address.broker(nil, nil)
		if err != nil {
			return err
		}
		b.Endpoint.Login, b.Settings.Login = b.Settings.Login, Login{}
		if err := c.add(b); err != nil {
			return err
		}
	}
	c.tidy()
	return nil
}

// isConnectionString reports whether a URI is in the form that Azure's portal shows.
func isConnectionString(uri string) bool {
	return strings.HasPrefix(strings.ToLower(uri), "endpoint=sb://")
}

// parseConnectionString reads Endpoint=sb://HOST/;SharedAccessKeyName=NAME;SharedAccessKey=KEY. Its values are not encoded.
func parseConnectionString(text string) (address, error) {
	endpoint, rest, _ := strings.Cut(text[len("Endpoint="):], ";")
	a, err := parseBroker(endpoint, "")
	if err != nil {
		return address{}, err
	}
	for part := range strings.SplitSeq(rest, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		switch strings.ToLower(name) {
		case "":
		case "sharedaccesskeyname":
			a.options = append(a.options, option{label: name, name: "username", value: value})
		case "sharedaccesskey":
			a.options = append(a.options, option{label: name, name: "password", value: value})
		case "entitypath", "transporttype", "operationtimeout":
			a.options = append(a.options, option{label: name, name: name, value: value})
		default:
			return address{}, errors.New("a connection string must log in by SharedAccessKeyName and SharedAccessKey, and hold no other kind of login")
		}
	}
	return a, nil
}
