package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/smallfile"
)

// maxIncludes bounds how deeply files include each other, and so ends a cycle.
const maxIncludes = 5

// conf has the values of a krb5.conf by their path, such as "realms EXAMPLE.COM kdc", in the order of their reading.
//
// gokrb5 has a parser, but that skips included files, keeps only the last [realms], and fails on lines that are
// common, such as Red Hat's dns_canonicalize_hostname = fallback. This one interprets only what it is asked for.
type conf map[string][]string

// readConf reads a list of files, as KRB5_CONFIG has one.
func readConf(paths string) (conf, error) {
	c := conf{}
	for _, path := range filepath.SplitList(paths) {
		if err := c.include(path, 0); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c conf) include(path string, depth int) error {
	if depth > maxIncludes {
		return fmt.Errorf("%s: the files include each other", path)
	}
	content, err := smallfile.Read(os.Open, path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if slices.Contains(content, 0) {
		return fmt.Errorf("%s is not text in UTF-8", path)
	}
	var within []string // This has the section, and then the names of the open braces.
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		line = strings.TrimSpace(line)
		words := strings.Fields(line)
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, " \t*"), strings.TrimSpace(value)
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case !assigns && (words[0] == "include" || words[0] == "includedir"):
			target := strings.TrimSpace(line[len(words[0]):])
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path), target)
			}
			if words[0] == "include" {
				err = c.include(target, depth+1)
			} else {
				err = c.includeDir(target, depth+1)
			}
			if err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			within = []string{strings.TrimSpace(section)}
		case line[0] == '}' && len(within) > 1:
			within = within[:len(within)-1]
		case assigns && (value == "" || value[0] == '{'): // The brace may stand on the next line.
			if value != "" || len(within) == 1 && within[0] == "realms" {
				within = append(within, name)
			}
		case assigns:
			// None of the values that we use has a space, so what follows one is a comment.
			key := strings.Join(within, " ") + " " + name
			c[key] = append(c[key], strings.Trim(strings.Fields(value)[0], `"*`))
		}
	}
	return nil
}

// includeDir passes over the names that MIT Kerberos does, such as an editor's backups. Unlike that, it allows the
// directory to be missing, as it is when a host's krb5.conf alone is mounted in a container.
func (c conf) includeDir(dir string, depth int) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || strings.Trim(name, plain) != "" && !strings.HasSuffix(name, ".conf") {
			continue
		}
		// A link, such as Red Hat's crypto-policies, may lead out of what was mounted.
		if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := c.include(filepath.Join(dir, name), depth); err != nil {
			return err
		}
	}
	return nil
}

// first gives the value that counts, or "".
func (c conf) first(path string) string { return cmp.Or(c[path]...) }

// kdcs gives the addresses that are listed for a realm.
func (c conf) kdcs(realm string) (addresses []string, err error) {
	for _, address := range c["realms "+realm+" kdc"] {
		if strings.Contains(address, "://") {
			err = fmt.Errorf("krb5.conf reaches the realm %s only through an HTTPS proxy, which is not supported: list a KDC's own address", realm)
			continue
		}
		address = strings.TrimPrefix(strings.TrimPrefix(address, "tcp/"), "udp/")
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		addresses = append(addresses, address)
	}
	if len(addresses) > 0 {
		return addresses, nil
	}
	if err == nil && slices.Contains([]string{"false", "no", "n", "off", "nil", "0"}, strings.ToLower(c.first("libdefaults dns_lookup_kdc"))) {
		err = fmt.Errorf("krb5.conf lists no kdc for the realm %s, whose case matters, and dns_lookup_kdc is off", realm)
	}
	return nil, err
}

// realmOf gives the realm of a host, or "" if [domain_realm] does not say.
func (c conf) realmOf(host string) string {
	for ; host != ""; _, host, _ = strings.Cut(host, ".") {
		_, parent, _ := strings.Cut(host, ".")
		if realm := cmp.Or(c.first("domain_realm "+host), c.first("domain_realm ."+parent)); realm != "" {
			return realm
		}
	}
	return ""
}
