// Package jndi reads the jndi.properties files of Qpid JMS, Artemis and ActiveMQ Classic, and every broker URI,
// whether it stands in such a file or in the urls field. Its errors name keys and options, never values.
package jndi

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/provider"
)

// Config is one connection factory, and the destinations defined beside it.
type Config struct {
	Endpoints []Endpoint // in the order written
	Settings
	// Ignored names the harmless options that have no effect here, sorted.
	Ignored []string
	// Failover is set where a URI asks a Java client to go wherever the broker sends it: by failover:, or ha=true.
	Failover bool
	// IgnoreBackups is set where an option turns off the backups that a broker announces.
	IgnoreBackups bool

	properties map[string]string
}

// Endpoint is one broker address.
type Endpoint struct {
	Host     string // an IPv6 address has no brackets
	Port     int
	TLS      bool
	Protocol provider.Protocol
	Upgrade  provider.HTTPUpgrade
	// Login is set only by AddURL. A factory has one for all its endpoints.
	Login Login
}

// Login is a user name and a password.
type Login struct{ Username, Password string }

// Address returns host:port, as net.Dial takes it.
func (e Endpoint) Address() string { return net.JoinHostPort(e.Host, strconv.Itoa(e.Port)) }

// Settings apply to every endpoint. A zero field was not set.
type Settings struct {
	Login
	ClientID    string
	VirtualHost string
	// VirtualHostIsPath is set where the virtual host was the path of the URI.
	VirtualHostIsPath bool
	ConnectTimeout    time.Duration
	IdleTimeout       time.Duration
	SASLMechanisms    []string // the only ones allowed, in upper case
	TLS               TLS
}

// Destination is what a JNDI name stands for.
type Destination struct {
	Name  string // the physical name
	Topic bool   // otherwise a queue
}

// Load reads a properties file, which may be nil, overridden by inline
// properties. factory may be empty if there is nothing to choose between.
func Load(file []byte, inline map[string]string, factory string) (*Config, error) {
	env, err := readEnvironment(file, inline)
	if err != nil {
		return nil, err
	}
	return env.choose(factory)
}

// LoadNames is Load for Lookup alone, so that there need be no factory.
func LoadNames(file []byte, inline map[string]string) (*Config, error) {
	env, err := readEnvironment(file, inline)
	return &Config{properties: env.properties}, err
}

func readEnvironment(file []byte, inline map[string]string) (environment, error) {
	properties, err := readProperties(file)
	if err != nil {
		return environment{}, err
	}
	env := environment{properties: properties, inline: map[string]bool{}}
	for key, value := range inline {
		key = canonicalKey(key)
		env.properties[key], env.inline[key] = value, true
	}
	return env, env.checkProvider()
}

// Lookup resolves a name defined by queue.NAME or topic.NAME, or one that
// starts with dynamicQueues/ or dynamicTopics/.
func (c *Config) Lookup(name string) (Destination, error) {
	queue, isQueue := c.properties["queue."+name]
	topic, isTopic := c.properties["topic."+name]
	if !isQueue && !isTopic {
		queue, isQueue = strings.CutPrefix(name, "dynamicQueues/")
		topic, isTopic = strings.CutPrefix(name, "dynamicTopics/")
	}
	d := Destination{Name: strings.TrimSpace(queue), Topic: isTopic}
	if isTopic {
		d.Name = strings.TrimSpace(topic)
	}

	var reason string
	switch {
	case isQueue && isTopic:
		reason = "is both a queue and a topic: remove one of the two"
	case !isQueue && !isTopic:
		reason = fmt.Sprintf("is not defined: add queue.%s or topic.%[1]s (defined: %v)", name, firstNames(namesAfter(c.properties, "queue.", "topic.")))
	case d.Name == "":
		reason = "has an empty physical name"
	case strings.Contains(d.Name, "${"):
		reason = "is unusable: " + errVariable.Error()
	case quoted(d.Name):
		reason = "is unusable: " + errQuoted.Error()
	case strings.Contains(d.Name, "?consumer."):
		reason = "has ActiveMQ Classic destination options, which only OpenWire honours: remove them"
	default:
		return d, nil
	}
	return Destination{}, fmt.Errorf("JNDI name %q %s", name, reason)
}

var (
	errVariable = errors.New("${...} is not expanded: set this key under jndi.properties, where environment variables are")
	errQuoted   = errors.New("quotes are part of the value in a properties file: remove them")
)

func quoted(value string) bool { return strings.IndexAny(value, `"'`) == 0 }

// firstNames shortens a list of names for an error.
func firstNames(names []string) []string {
	const most = 20
	if len(names) <= most {
		return names
	}
	return append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
}

// namesAfter returns the rest of each key that has one of the prefixes, sorted.
func namesAfter(properties map[string]string, prefixes ...string) []string {
	names := map[string]bool{}
	for key := range properties {
		for _, prefix := range prefixes {
			if name, ok := strings.CutPrefix(key, prefix); ok {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}
