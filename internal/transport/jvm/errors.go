package jvm

import (
	"errors"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// mistake is the class of a failure that the helper itself has found. Its text quotes no value.
const mistake = "Mistake"

// cause is one exception of a chain.
type cause struct {
	// class is the exception's own, and standard the nearest of the JDK or JMS. Both lack their package.
	class, standard string
	code, text      string
}

// causes is an exception and what led to it, in the client's own words. It may hold secrets.
type causes []cause

func readCauses(f *fields) (chain causes) {
	for range f.int8() {
		chain = append(chain, cause{class: f.string(), standard: f.string(), code: f.string(), text: f.string()})
	}
	return chain
}

// has reports whether any of the exceptions is of one of these standard classes.
func (cs causes) has(classes ...string) bool {
	return slices.ContainsFunc(cs, func(c cause) bool { return slices.Contains(classes, c.standard) })
}

// Quote gives the first line of each cause, with no secret blanked.
func (cs causes) Quote() string {
	var all strings.Builder
	for _, c := range cs {
		line, _, _ := strings.Cut(c.text, "\n")
		all.WriteString(c.code + " " + line + "\n")
	}
	return all.String()
}

// exception is a failure in the helper as an error, whose text is fit for a log.
type exception struct {
	causes
	known provider.JavaCause
	text  string
}

var _ transport.Quoter = (*exception)(nil)

func (e *exception) Error() string { return e.text }

// Is lets callers see the transport's sentinels in an exception.
func (e *exception) Is(target error) bool {
	switch target {
	case transport.ErrTransactionTooLarge:
		return e.known.TooLarge
	case transport.ErrJavaSetup:
		return e.known.Setup
	}
	return false
}

// unexplained reports whether neither the exception's class nor its words show a cause.
func (e *exception) unexplained() bool { return e.known == provider.JavaCause{} && !answered(e) }

// threw reports whether err is an exception with one of these standard classes among its causes.
func threw(err error, classes ...string) bool {
	e, ok := errors.AsType[*exception](err)
	return ok && e.has(classes...)
}

// answered reports whether a failure is the broker's own refusal, which shows that the broker is there.
func answered(err error) bool {
	return threw(err, "JMSSecurityException", "InvalidDestinationException", "InvalidClientIDException", "ResourceAllocationException")
}

// explain words a chain of causes on one line, with advice where there is any.
func (s secrets) explain(chain causes) *exception {
	e := &exception{causes: chain, known: provider.ExplainJava(chain.Quote())}
	switch {
	case e.known.Advice != "":
	case chain.has("UnsupportedClassVersionError"):
		e.known = provider.JavaCause{Setup: true, Advice: "the jars need a newer Java: name one in java.command"}
	case chain.has("NoClassDefFoundError"):
		e.known = provider.JavaCause{Setup: true, Advice: "add the jar that has that class to java.classpath, which needs the JMS API and all that the client depends on"}
	}
	var parts []string
	for _, c := range chain {
		if c.class == mistake {
			parts, s = append(parts, c.text), s.withValueOf(c.text)
			continue
		}
		text := transport.Headline(s.scrub(c.text))
		if text != "" && len(parts) > 0 && strings.Contains(parts[len(parts)-1], text) {
			continue // Many an exception only repeats its cause.
		}
		if code := s.scrub(c.code); !strings.Contains(text, code) {
			text += " (" + code + ")"
		}
		parts = append(parts, strings.TrimSuffix(c.class+": "+text, ": "))
	}
	if e.text = strings.Join(parts, "; caused by "); e.known.Advice != "" {
		e.text += "; " + e.known.Advice
	}
	return e
}
