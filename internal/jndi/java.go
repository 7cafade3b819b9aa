package jndi

import (
	"errors"
	"fmt"
	"maps"
	"strings"
)

// ErrNeedsJava marks settings that only Java's own JNDI can use.
var ErrNeedsJava = errors.New("add the java block with the vendor's jars, and Java's own JNDI will read the jndi field")

const fileContext = "com.sun.jndi.fscontext.RefFSContextFactory"

// JavaEnvironment merges a properties file, which may be nil, and inline properties for Java's own JNDI. It
// leaves their meaning to the context factory.
func JavaEnvironment(file []byte, inline map[string]string) (map[string]string, error) {
	properties, err := readJavaProperties(file, func(key string) string { return key })
	if err != nil {
		return nil, err
	}
	if isBindings(properties) {
		return nil, fmt.Errorf("a .bindings file is not a jndi.file: under jndi.properties, set %s to %s, and %s to the file:// URL of its directory",
			initialFactoryKey, fileContext, providerURLKey)
	}
	maps.Copy(properties, inline)
	if class, set := properties[initialFactoryKey]; set {
		// Java would take a trailing blank or a quote for a part of the class's name.
		if properties[initialFactoryKey] = strings.TrimSpace(class); quoted(class) {
			return nil, fmt.Errorf("%s: %w", initialFactoryKey, errQuoted)
		}
	}
	return properties, nil
}

// IsTopic reports whether an environment shows a name to be a topic's, as those of Qpid JMS, Artemis and Classic do.
func IsTopic(environment map[string]string, name string) bool {
	_, defined := environment["topic."+name]
	return defined || strings.HasPrefix(name, "dynamicTopics/")
}

// CheckJavaName refuses a name that is a URL. Java would ask the server that it names and not the configured context,
// and a name may come from a message.
func CheckJavaName(name string) error {
	first, _, _ := strings.Cut(name, "/")
	scheme, _, isURL := strings.Cut(first, ":")
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New("the name is empty")
	case isURL && scheme != "java" || strings.Contains(name, "://"):
		return errors.New("a jndi: name must not be a URL: set the server in " + providerURLKey)
	}
	return nil
}

func isBindings(properties map[string]string) bool {
	for key := range properties {
		if strings.HasSuffix(key, "/ClassName") || strings.Contains(key, "/RefAddr/") {
			return true
		}
	}
	return false
}
