package jndi

import (
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// option is a URI option, or a key that sets a connection factory property.
type option struct {
	label string // as the user wrote it
	name  string
	value string
}

// wrappers are the prefixes by which the dialects route one option to a layer.
var wrappers = regexp.MustCompile(`^(failover\.|nested\.|jms\.|amqp\.|transport\.|socket\.|wireformat\.|provider\.|` +
	`default\.connectionfactory\.|javax\.net\.ssl\.|java\.naming\.)+`)

// key is the option's name in no particular dialect.
func (o option) key() string { return wrappers.ReplaceAllString(strings.ToLower(o.name), "") }

var (
	// securityWord finds the options that must never be ignored.
	securityWord = regexp.MustCompile(`(?i)ssl|tls|sasl|secur|auth|passw|pwd|passphrase|secret|token|credential|principal|` +
		`trust|cert|cipher|crypt|keystore|storetype|keyalias|private|apikey|verif|protocols|contextprotocol|crl|crcoptions|ocsp|revocation|` +
		`kerberos|krb|gssapi|jaas|login|sni(host|$)|proxy|socks|fips`)
	secretWord = regexp.MustCompile(`passw|pwd|passphrase|secret|token|credential`)

	// harmless lists the options that only sound like those. Some tune a client, some are an acceptor's, and the rest are
	// met already: we deserialize nothing, read no system properties, and never follow a redirect out of TLS.
	harmless = wordSet(`compresslargemessage defaultsslport useopenssl sslhandshaketimeout sslautoreload protocols needclientauth wantclientauth
		proxyprotocolenabled trustallpackages trustedpackages forcesslparameters allownonsecureredirects`)
)

// broker gathers the options of one endpoint.
type broker struct {
	Endpoint
	Settings
	ignored []string

	failover, ignoreBackups bool
}

// setter honours an option. errNoEffect lists it as ignored instead.
type setter func(b *broker, value string) error

var errNoEffect = errors.New("no effect")

// setters is keyed by option.key.
var setters = func() map[string]setter {
	table := map[string]setter{}
	add := func(keys string, set setter) {
		for key := range strings.FieldsSeq(keys) {
			table[key] = set
		}
	}
	add("username user security.principal", text(func(b *broker) *string { return &b.Username }))
	add("password security.credentials", secret(func(b *broker) *string { return &b.Password }))
	add("clientid", text(func(b *broker) *string { return &b.ClientID }))
	add("vhost", text(func(b *broker) *string { return &b.VirtualHost }))
	add("connecttimeout connectiontimeout connect-timeout-millis", millis(func(b *broker) *time.Duration { return &b.ConnectTimeout }))
	add("idletimeout maxinactivityduration connectionttl", millis(func(b *broker) *time.Duration { return &b.IdleTimeout }))
	add("saslmechanisms", setMechanisms)

	add("truststorelocation truststorepath truststore", text(func(b *broker) *string { return &b.Settings.TLS.TrustStore.Path }))
	add("truststorepassword", secret(func(b *broker) *string { return &b.Settings.TLS.TrustStore.Password }))
	add("keystorelocation keystorepath keystore", text(func(b *broker) *string { return &b.Settings.TLS.KeyStore.Path }))
	add("keystorepassword", secret(func(b *broker) *string { return &b.Settings.TLS.KeyStore.Password }))
	add("keystorekeypassword keypassword", secret(func(b *broker) *string { return &b.Settings.TLS.KeyPassword }))
	add("keyalias keystorealias", text(func(b *broker) *string { return &b.Settings.TLS.KeyAlias }))
	add("enabledprotocols", setProtocols)
	add("trustall", flag(func(b *broker, on bool) { b.Settings.TLS.TrustAll = on }))
	add("verifyhost verifyhostname", flag(func(b *broker, on bool) { b.Settings.TLS.SkipHostCheck = !on }))
	// No option turns off the TLS that a scheme asked for.
	add("sslenabled", flag(func(b *broker, on bool) { b.Endpoint.TLS = b.Endpoint.TLS || on }))

	add("httpupgradeenabled", flag(func(b *broker, on bool) { b.Upgrade.Enabled = on }))
	add("httpupgradeendpoint", text(func(b *broker) *string { return &b.Upgrade.Acceptor }))
	add("activemqservername", text(func(b *broker) *string { return &b.Upgrade.Server }))

	add("ha", flag(func(b *broker, on bool) { b.failover = b.failover || on }))
	add("updateurissupported", flag(func(b *broker, on bool) { b.ignoreBackups = !on }))
	add("amqpopenserverlistaction", func(b *broker, value string) error {
		b.ignoreBackups = strings.EqualFold(strings.TrimSpace(value), "ignore")
		return nil
	})

	add("sslprovider", only("remove it", "jdk", "openssl"))
	add("contextprotocol", only("set enabledProtocols instead", "tls", "tlsv1.2"))
	add("disabledprotocols", checkDisabledProtocols)
	add("storetype keystoretype truststoretype", only("convert the store to PKCS12, JKS or PEM", "jks", "pkcs12", "pem", "pemca"))
	add("keystoreprovider truststoreprovider", only("convert the store to PKCS12, JKS or PEM", "sun", "sunjsse", "jks", "pkcs12"))
	add("socksenabled usedefaultsslcontext", only("remove it, or use the java block", "false"))
	add("sasllayer", only("SASL is always used: remove it", "true"))
	add("security.authentication", only("remove it and set sasl_mechanism", "simple"))
	add("httpenabled useservlet", only("use a port that speaks Core or AMQP, or httpUpgradeEnabled for WildFly", "false"))
	add("queueprefix topicprefix", only("put the prefix in each physical name", "", "queue://", "topic://"))
	add("enable1xprefixes", only("put jms.queue. or jms.topic. in each physical name", "false"))
	return table
}()

func honoured(o option) bool { return setters[o.key()] != nil }
func isSecret(o option) bool { return secretWord.MatchString(o.key()) }

// familiar reports whether a name is surely an option's, not part of a value.
func familiar(o option) bool {
	key := o.key()
	return honoured(o) || known[key] || harmless[key] || len(key) < len(o.name)
}

func (b *broker) apply(o option) error {
	key, err := o.key(), errNoEffect
	if set := setters[key]; set != nil {
		err = set(b, o.value)
	} else if securityWord.MatchString(o.name) && !harmless[key] {
		err = errors.New("it looks like a security option and cannot be honoured: remove it, and use the tls or login fields if you need it")
	}
	switch {
	case err == nil:
	case !optionName.MatchString(o.label) && !honoured(o):
		// Such a name is usually the rest of a value whose line lost its backslash.
		return errors.New("a line is neither a known key nor a comment: a line that continues must end in a backslash, with no blank after it")
	case errors.Is(err, errNoEffect):
		b.ignored = append(b.ignored, o.label)
	default:
		return fmt.Errorf("option %s: %w", o.label, err)
	}
	return nil
}

func text(field func(*broker) *string) setter {
	return func(b *broker, value string) error {
		if strings.Contains(value, "${") {
			return errVariable
		}
		*field(b) = strings.TrimSpace(value)
		return nil
	}
}

// secret keeps every character, trailing blanks included, as Java does.
func secret(field func(*broker) *string) setter {
	return func(b *broker, value string) error {
		if masked.MatchString(value) {
			return errors.New("masked ENC(...) passwords cannot be decoded: give the password itself")
		}
		*field(b) = value
		return nil
	}
}

var masked = regexp.MustCompile(`^ENC\(-?[[:xdigit:]]{15,}\)$`)

func millis(field func(*broker) *time.Duration) setter {
	return func(b *broker, value string) error {
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 40)
		if err != nil {
			return errors.New("expected a number of milliseconds")
		}
		if n <= 0 {
			return errNoEffect
		}
		*field(b) = time.Duration(n) * time.Millisecond
		return nil
	}
}

func flag(set func(*broker, bool)) setter {
	return func(b *broker, value string) error {
		value = strings.ToLower(strings.TrimSpace(value))
		if value != "true" && value != "false" {
			return errors.New("expected true or false")
		}
		set(b, value == "true")
		return nil
	}
}

// only returns a setter that accepts just the values which ask for what we do anyway.
func only(fix string, values ...string) setter {
	return func(_ *broker, value string) error {
		if !slices.Contains(values, strings.ToLower(strings.TrimSpace(value))) {
			return errors.New("this value is not supported: " + fix)
		}
		return nil
	}
}

// supported returns the items of a comma-separated list that we have, in upper
// case. Such a list says what is allowed, so using less of it is safe.
func supported(list string, ours ...string) ([]string, error) {
	var items []string
	for item := range strings.SplitSeq(strings.ToUpper(list), ",") {
		item = strings.TrimSpace(item)
		if slices.Contains(ours, item) {
			items = append(items, item)
		}
	}
	if items == nil {
		return nil, fmt.Errorf("it must allow one of %v", ours)
	}
	return items, nil
}

func setMechanisms(b *broker, value string) (err error) {
	b.SASLMechanisms, err = supported(value, "PLAIN", "ANONYMOUS", "EXTERNAL", "XOAUTH2")
	return err
}

func setProtocols(b *broker, value string) error {
	names, err := supported(value, "TLSV1.2", "TLSV1.3")
	if err != nil {
		return err
	}
	versions := map[string]uint16{"TLSV1.2": tls.VersionTLS12, "TLSV1.3": tls.VersionTLS13}
	b.Settings.TLS.MinVersion, b.Settings.TLS.MaxVersion = versions[slices.Min(names)], versions[slices.Max(names)]
	return nil
}

// checkDisabledProtocols accepts a list of the versions that we never speak.
func checkDisabledProtocols(_ *broker, value string) error {
	if _, err := supported(value, "TLSV1.2", "TLSV1.3"); err == nil {
		return errors.New("list the versions that are allowed in enabledProtocols instead")
	}
	return nil
}
