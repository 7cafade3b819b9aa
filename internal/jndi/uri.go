package jndi

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// address is one broker of a URI, with the options that apply to it.
type address struct {
	Endpoint
	options           []option
	failover          bool // It is one of a failover: list.
	pathIsVirtualHost bool
}

// schemeAliases gives the entry of provider.Schemes for each other name that Java's clients have for it.
var schemeAliases = map[string]string{
	"amqp+nio": "amqp", "amqp+ssl": "amqps", "amqp+nio+ssl": "amqps",
	"nio": "tcp", "auto": "tcp", "auto+nio": "tcp",
	"nio+ssl": "ssl", "auto+ssl": "ssl", "auto+nio+ssl": "ssl",
	"stomp+nio": "stomp", "stomp+nio+ssl": "stomp+ssl",
	"sb": "amqps",
}

const listBrokersFix = "list the brokers, as in failover:(amqp://a:5672,amqp://b:5672)"

// SchemeError says that a URI is of no kind that can be dialled, whatever its host and its options.
type SchemeError struct{ error }

func refuseScheme(scheme string) error {
	switch scheme {
	case "ldap", "ldaps":
		return errLDAP
	case "file":
		return errors.New("file: names a .bindings directory or another properties file: for .bindings add the java block; " +
			"give a properties file as jndi.file; or " + plainFileFix)
	case "vm", "peer":
		return fmt.Errorf("%s:// is a broker inside a JVM: give it an AMQP port and use amqp://", scheme)
	case "discovery", "udp", "multicast", "jgroups", "zeroconf", "fanout":
		return fmt.Errorf("%s: finds or reaches brokers by discovery or broadcast, which is not supported: %s, or use the java block", scheme, listBrokersFix)
	case "remote", "remote+http", "remote+https", "http-remoting", "https-remoting":
		return fmt.Errorf("%s:// is the JNDI of WildFly or JBoss EAP: reach its broker by tcp://HOST:8080?httpUpgradeEnabled=true, "+
			"or use the java block", scheme)
	case "ws", "wss", "amqpws", "amqpwss", "http", "https":
		return fmt.Errorf("%s:// (WebSockets or HTTP) is not supported: use the broker's amqp:// or amqps:// port, or its own client in the java block", scheme)
	}
	// What looks like a scheme may be a user name, so it is not repeated.
	return errors.New("the scheme must be amqp://, amqps://, tcp://, ssl:// or failover:(...), or openwire://, core:// or stomp://, " +
		"each of which may end in +ssl; for another vendor's own protocol, use the java block in place of urls")
}

// These patterns split only where the next part plainly starts, so that the same
// characters are safe inside most passwords.
var (
	failoverPrefix = regexp.MustCompile(`^(?i:failover:(//)?)\s*`)
	closingBracket = regexp.MustCompile(`\)\s*(\?|$)`)
	nextBroker     = regexp.MustCompile(`\s*[,#]\s*([A-Za-z][A-Za-z+]*://|(?:discovery|failover|fanout|static):\()`)
	nextOption     = regexp.MustCompile(`;([A-Za-z][\w.-]*=|$)`)

	hostAndPort = regexp.MustCompile(`^(?:\[([^\]]+)\]|([\pL\d_.-]+))(?::(\d*))?(?:/([^/#]*))?$`)
	optionName  = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
)

const encodingFix = "percent-encode special characters in values (& is %26, % is %25, + is %2B)"

var errAuthority = errors.New("it is not of the form scheme://host:port; percent-encode any user name and password in it")

// parseURI reads one broker or a list of them. It avoids url.Parse, which
// cannot read lists and whose errors quote the URI.
func parseURI(uri string) ([]address, error) {
	if strings.Contains(uri, "${") {
		return nil, errVariable
	}
	if quoted(uri) {
		return nil, SchemeError{errQuoted}
	}
	if isConnectionString(uri) {
		a, err := parseConnectionString(uri)
		return []address{a}, err
	}
	list, common := failoverPrefix.ReplaceAllString(uri, ""), ""
	failover := len(list) < len(uri)
	if inner, ok := strings.CutPrefix(list, "("); ok {
		end := closingBracket.FindStringIndex(inner)
		if end == nil {
			return nil, errors.New("the list of brokers must end in ), or in )? and options")
		}
		list, common = inner[:end[0]], inner[end[1]:]
	}

	var addresses []address
	for _, part := range splitBefore(nextBroker, list) {
		a, err := parseBroker(strings.TrimSpace(part), common)
		if err != nil {
			return nil, err
		}
		a.failover = failover
		addresses = append(addresses, a)
	}
	return addresses, nil
}

// splitBefore drops each match of separator up to its first group.
func splitBefore(separator *regexp.Regexp, s string) []string {
	var parts []string
	start := 0
	for _, match := range separator.FindAllStringSubmatchIndex(s, -1) {
		parts = append(parts, s[start:match[0]])
		start = match[2]
	}
	return append(parts, s[start:])
}

func parseBroker(uri, commonQuery string) (address, error) {
	scheme, rest, _ := strings.Cut(uri, ":")
	scheme = strings.ToLower(scheme)
	implied, known := provider.Schemes[cmp.Or(schemeAliases[scheme], scheme)]
	rest, slashes := strings.CutPrefix(rest, "//")
	if !known || !slashes {
		return address{}, SchemeError{refuseScheme(scheme)}
	}
	if rest == "" {
		return address{}, SchemeError{errAuthority}
	}

	a := address{Endpoint: Endpoint{Port: implied.Port, TLS: implied.TLS, Protocol: implied.Protocol}}
	authority, query, _ := strings.Cut(rest, "?")
	for _, q := range []string{commonQuery, query} {
		options, err := parseQuery(q, a.Protocol.Meets(provider.Core))
		if err != nil {
			return address{}, err
		}
		a.options = append(a.options, options...)
	}
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		if err := a.setUser(authority[:at]); err != nil {
			return address{}, err
		}
		authority = authority[at+1:]
	}
	err := a.setHost(authority)
	return a, err
}

func (a *address) setUser(userinfo string) error {
	names := []string{"username", "password"}
	for i, part := range strings.SplitN(userinfo, ":", len(names)) {
		value, err := url.PathUnescape(part)
		if err != nil {
			return errors.New("the login before @ is malformed: " + encodingFix)
		}
		a.options = append(a.options, option{label: names[i], name: names[i], value: value})
	}
	return nil
}

func (a *address) setHost(authority string) error {
	match := hostAndPort.FindStringSubmatch(authority)
	if match == nil {
		return errAuthority
	}
	ipv6, name, port := strings.Replace(match[1], "%25", "%", 1), match[2], match[3]
	if _, err := netip.ParseAddr(ipv6); ipv6 != "" && err != nil {
		return errors.New("the host in square brackets is not an IPv6 address")
	}
	a.Host = ipv6 + name
	if err := a.setPath(match[4]); err != nil {
		return err
	}
	if port == "" {
		return nil
	}
	n, err := strconv.ParseUint(port, 10, 16)
	if err != nil || n == 0 {
		return errors.New("the port must be from 1 to 65535")
	}
	a.Port = int(n)
	return nil
}

// setPath reads a path as RabbitMQ's clients do, and as CloudAMQP's console means it.
func (a *address) setPath(path string) error {
	virtualHost, err := url.PathUnescape(path)
	switch {
	case path == "":
		return nil
	case a.Protocol.Meets(provider.Core) || a.Protocol == provider.OpenWire || len(provider.DetectAMQP(a.Host, nil).AMQP.HostSuffixes) > 0:
		return errors.New("this kind of URL takes no path: remove it, and give a queue's name as destination")
	case err != nil:
		return errors.New("the virtual host after the port is malformed: " + encodingFix)
	}
	a.options = append(a.options, option{label: "vhost", name: "vhost", value: virtualHost})
	a.pathIsVirtualHost = true
	return nil
}

// broker applies the address's options, between those that they override and those that override them.
func (a address) broker(weak, strong []option) (broker, error) {
	b := broker{Endpoint: a.Endpoint, failover: a.failover}
	b.VirtualHostIsPath = a.pathIsVirtualHost
	for _, o := range slices.Concat(weak, a.options, strong) {
		if err := b.apply(o); err != nil {
			return broker{}, err
		}
	}
	if b.Upgrade.Enabled {
		if !b.Protocol.Meets(provider.Core) {
			return broker{}, errors.New("option httpUpgradeEnabled: only Core can follow an HTTP upgrade: use tcp:// or core://")
		}
		b.Protocol = provider.Core
	}
	return b, nil
}

// parseQuery decodes values as the Java clients do, so + is a space. Artemis
// also separates options with semicolons.
func parseQuery(query string, semicolons bool) ([]option, error) {
	query = strings.ReplaceAll(query, "&amp;", "&") // copied from XML
	if semicolons {
		query = strings.Join(splitBefore(nextOption, query), "&")
	}
	var options []option
	secret := ""
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		name, encoded, assigned := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.QueryUnescape(encoded)
		o := option{label: name, name: name, value: value}
		switch {
		case !assigned || !optionName.MatchString(name):
			return nil, errors.New("an option is not of the form name=value: " + encodingFix)
		case secret != "" && !familiar(o):
			// It may be the rest of the password, so it cannot be named.
			return nil, fmt.Errorf("an unknown option follows %s: move it in front, or %s", secret, encodingFix)
		case err != nil:
			return nil, fmt.Errorf("option %s is malformed: %s", name, encodingFix)
		case isSecret(o):
			secret = name
		}
		options = append(options, o)
	}
	return options, nil
}
