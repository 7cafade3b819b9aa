package jndi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const (
	initialFactoryKey = "java.naming.factory.initial"
	providerURLKey    = "java.naming.provider.url"
	factoryPrefix     = "connectionfactory."

	qpidDefaultPrefix  = "default.connectionfactory."
	qpidPropertyPrefix = "property.connectionfactory."

	classicNamesKey       = "connectionFactoryNames"
	classicURLKey         = "brokerURL"
	classicPropertyPrefix = "connection."
)

const plainFileFix = "set connectionfactory.NAME to the broker's AMQP address and queue.NAME to each queue, or use urls"

var (
	errLDAP     = fmt.Errorf("an LDAP directory needs Java: %w; or %s", ErrNeedsJava, plainFileFix)
	errBindings = fmt.Errorf("a .bindings file (the file system context) needs Java: %w; or %s", ErrNeedsJava, plainFileFix)

	// defaultFactories are the names under which the provider URL is bound.
	defaultFactories = []string{"ConnectionFactory", "QueueConnectionFactory", "TopicConnectionFactory", "XAConnectionFactory"}
)

// environment is the merged properties, from which connection factories are built.
type environment struct {
	properties map[string]string
	inline     map[string]bool
}

func (e environment) get(key string) string { return strings.TrimSpace(e.properties[key]) }

func (e environment) checkProvider() error {
	class, url := strings.ToLower(e.get(initialFactoryKey)), strings.ToLower(e.get(providerURLKey))
	switch {
	case strings.Contains(class, "ldap"), strings.HasPrefix(url, "ldap:"), strings.HasPrefix(url, "ldaps:"):
		return errLDAP
	case strings.Contains(class, "fscontext"), strings.HasSuffix(url, ".bindings"):
		return errBindings
	case quoted(class):
		return fmt.Errorf("%s: %w", initialFactoryKey, errQuoted)
	case class == "", strings.HasPrefix(class, "org.apache.qpid.jms."),
		strings.HasPrefix(class, "org.apache.activemq."), strings.HasPrefix(class, "org.apache.artemis."):
		return nil
	}
	return fmt.Errorf("%s is not that of Qpid JMS, Artemis or ActiveMQ Classic: %w; or remove it and %s", initialFactoryKey, ErrNeedsJava, plainFileFix)
}

// factories returns the names that the properties define outright, sorted.
func (e environment) factories() []string {
	names := namesAfter(e.properties, factoryPrefix)
	for name := range strings.SplitSeq(e.get(classicNamesKey), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (e environment) choose(name string) (*Config, error) {
	names := e.factories()
	switch {
	case name != "" && slices.Contains(names, name), slices.Contains(defaultFactories, name) && e.urlKey(name) != "":
		names = []string{name}
	case name != "":
		return nil, fmt.Errorf("connection factory %q is not defined (defined: %v)", name, firstNames(names))
	case len(names) == 0:
		names = defaultFactories[:1]
	}
	keys, err := e.sortKeys()
	if err != nil {
		return nil, err
	}

	// Classic files often give one factory several names.
	first, err := e.build(names[0], keys)
	for _, other := range names[1:] {
		if e.get(e.urlKey(other)) == e.get(e.urlKey(names[0])) && len(keys.own[other])+len(keys.own[names[0]]) == 0 {
			continue
		}
		config, otherErr := e.build(other, keys)
		if !reflect.DeepEqual(first, config) || !reflect.DeepEqual(err, otherErr) {
			return nil, fmt.Errorf("there are several connection factories: set jndi.connection_factory to one of %v", firstNames(names))
		}
	}
	return first, err
}

// urlKey returns the key that holds a factory's URI, if any does.
func (e environment) urlKey(name string) string {
	for _, key := range []string{factoryPrefix + name, classicPropertyPrefix + name + "." + classicURLKey, classicURLKey, providerURLKey} {
		if e.get(key) != "" {
			return key
		}
	}
	return ""
}

// optionKeys are the options that are keys of their own: those for every factory, and those for each by its name.
type optionKeys struct {
	shared []option
	own    map[string][]option
}

// sortKeys goes through the properties once, so that a file with many factories loads in linear time. It refuses a
// security option that belongs to no factory, since a misspelt factory name would otherwise switch it off unseen.
func (e environment) sortKeys() (optionKeys, error) {
	factories, longest := map[string]bool{}, 0
	for _, name := range append(e.factories(), defaultFactories...) {
		factories[name], longest = true, max(longest, len(name))
	}
	keys := optionKeys{own: map[string][]option{}}
	for _, key := range slices.Sorted(maps.Keys(e.properties)) {
		if isSharedOption(key) {
			keys.shared = append(keys.shared, option{label: key, name: key, value: e.properties[key]})
		}
		rest, specific := cutAnyPrefix(key, qpidPropertyPrefix, classicPropertyPrefix)
		if !specific {
			continue
		}
		owned := false
		// The names of factories and of options may both hold dots.
		for i := range min(len(rest), longest+1) {
			if name := rest[:i]; rest[i] == '.' && factories[name] {
				keys.own[name], owned = append(keys.own[name], option{label: key, name: rest[i+1:], value: e.properties[key]}), true
			}
		}
		if !owned && securityWord.MatchString(rest) {
			return optionKeys{}, fmt.Errorf("the key ending in %s belongs to no connection factory: correct its factory name or remove it", rest)
		}
	}
	return keys, nil
}

// options splits a factory's keys into those that its URI overrides and those that override its URI.
func (e environment) options(factory string, keys optionKeys) (weak, strong []option) {
	var inline []option
	for i, o := range slices.Concat(keys.shared, keys.own[factory]) {
		switch {
		case strings.TrimSpace(o.value) == "" && !honoured(o), o.name == classicURLKey:
			// An empty key asks for nothing, and may be the tail of a password.
		case e.inline[o.label]:
			inline = append(inline, o)
		case i < len(keys.shared):
			weak = append(weak, o)
		default:
			strong = append(strong, o)
		}
	}
	return weak, append(strong, inline...)
}

func isSharedOption(key string) bool {
	_, claimed := cutAnyPrefix(key, factoryPrefix, qpidPropertyPrefix, classicPropertyPrefix, "queue.", "topic.")
	return !claimed && key != initialFactoryKey && key != providerURLKey && key != classicNamesKey
}

func cutAnyPrefix(s string, prefixes ...string) (string, bool) {
	for _, prefix := range prefixes {
		if rest, ok := strings.CutPrefix(s, prefix); ok {
			return rest, true
		}
	}
	return s, false
}

func (e environment) build(factory string, keys optionKeys) (*Config, error) {
	key := e.urlKey(factory)
	if key == "" {
		return nil, errors.New("no broker address: set connectionfactory.NAME or " + providerURLKey)
	}
	addresses, err := parseURI(e.get(key))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}

	config := &Config{properties: e.properties}
	weak, strong := e.options(factory, keys)
	for _, address := range addresses {
		b, err := address.broker(weak, strong)
		if err != nil {
			return nil, err
		}
		if err := config.add(b); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	config.tidy()
	return config, nil
}

func (c *Config) tidy() {
	slices.Sort(c.Ignored)
	c.Ignored = slices.Compact(c.Ignored)
}

// add refuses brokers that differ in who we are or whom we trust, because one
// set of settings serves them all.
func (c *Config) add(b broker) error {
	if !b.Endpoint.TLS && (b.Settings.TLS.TrustStore.Path != "" || b.Settings.TLS.KeyStore.Path != "" || b.Settings.TLS.MinVersion != 0) {
		return errors.New("TLS options are set for a broker without TLS: use amqps://, ssl:// or sslEnabled=true, or remove them")
	}
	if len(c.Endpoints) > 0 {
		c.ConnectTimeout = cmp.Or(c.ConnectTimeout, b.ConnectTimeout)
		c.IdleTimeout = cmp.Or(c.IdleTimeout, b.IdleTimeout)
		b.ConnectTimeout, b.IdleTimeout = c.ConnectTimeout, c.IdleTimeout
		if !reflect.DeepEqual(c.Settings, b.Settings) {
			return errors.New("the brokers differ in their login, client id, virtual host or TLS options: give each the same, or put them after the closing bracket")
		}
	}
	c.Settings, c.Failover, c.IgnoreBackups = b.Settings, c.Failover || b.failover, c.IgnoreBackups || b.ignoreBackups
	c.Endpoints = append(c.Endpoints, b.Endpoint)
	c.Ignored = append(c.Ignored, b.ignored...)
	return nil
}
