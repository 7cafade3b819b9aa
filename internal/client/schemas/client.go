// Package schemas reads schemas from a registry that has Confluent's API, and keeps their codecs. It changes nothing
// there. Every error is a failure.Error, and holds no secret and nothing of a response's body but a schema.
package schemas

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/schema"
)

// These bound what a registry can make us hold.
const largestResponse, mostReferences = 16 << 20, 1000

// Tokens gives bearer tokens. Its errors are a failure.Error with no secret.
type Tokens interface {
	Token(context.Context) (string, error)
	// Refused says that the registry did not take a token.
	Refused(token string)
}

// Config says how to reach a registry, and what to make of its schemas.
type Config struct {
	// URL has no login in it.
	URL *url.URL
	TLS *tls.Config
	// At most one of Basic and Tokens is set.
	Basic  *url.Userinfo
	Tokens Tokens
	// Timeout bounds each request.
	Timeout time.Duration
	// MaxAge is how long a schema is used before the registry is asked again.
	MaxAge  time.Duration
	Formats map[sr.SchemaType]schema.Compile
	Options schema.Options
	Warnf   func(format string, args ...any)
}

// Key names a schema in one of three ways.
type Key struct {
	ID   int
	GUID string
	// Subject stands for its latest version.
	Subject string
}

func (k Key) String() string {
	switch {
	case k.Subject != "":
		return fmt.Sprintf("subject %q", k.Subject)
	case k.GUID != "":
		return "schema " + k.GUID
	}
	return fmt.Sprintf("schema %d", k.ID)
}

func (k Key) path() string {
	switch {
	case k.Subject != "":
		return "/subjects/" + url.PathEscape(k.Subject) + "/versions/latest"
	case k.GUID != "":
		return "/schemas/guids/" + url.PathEscape(k.GUID)
	}
	return fmt.Sprintf("/schemas/ids/%d", k.ID)
}

// Schema is one that has been compiled.
type Schema struct {
	schema.Codec
	// ID is zero if the schema was asked for by its GUID, and the registry gave no id.
	ID     int
	Format sr.SchemaType
	// Encrypts is set if a rule of the schema has its writers encrypt fields or the whole payload, which no codec does.
	Encrypts bool

	registered sr.Schema
}

type client struct {
	Config
	api       *sr.Client
	transport *http.Transport
}

func newClient(config Config) *client {
	c := &client{Config: config, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS, TLSHandshakeTimeout: config.Timeout, IdleConnTimeout: time.Minute,
	}}
	// It fails only for want of a URL or of an HTTP client.
	c.api, _ = sr.NewClient(sr.URLs(config.URL.String()), sr.UserAgent("benthos-jms"), sr.HTTPClient(&http.Client{
		Transport: c, Timeout: config.Timeout, CheckRedirect: c.checkRedirect,
	}))
	return c
}

// checkRedirect keeps to the registry's own scheme, host and port, since RoundTrip logs in wherever it is sent.
func (c *client) checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 5
	if next.URL.Scheme != c.URL.Scheme || next.URL.Host != c.URL.Host || len(earlier) > mostRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// RoundTrip logs in, and bounds the response.
func (c *client) RoundTrip(request *http.Request) (response *http.Response, err error) {
	request = request.Clone(request.Context())
	var token string
	if c.Basic != nil {
		password, _ := c.Basic.Password()
		request.SetBasicAuth(c.Basic.Username(), password)
	} else if c.Tokens != nil {
		if token, err = c.Tokens.Token(request.Context()); err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if response, err = c.transport.RoundTrip(request); err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized && c.Tokens != nil {
		c.Tokens.Refused(token)
	}
	response.Body = http.MaxBytesReader(nil, response.Body, largestResponse)
	return response, nil
}

// registered is a schema as the registry gives it.
type registered struct {
	sr.SubjectSchema
	// Rules takes the place of the library's field, which lacks the rules for a whole payload.
	Rules struct{ DomainRules, EncodingRules []sr.SchemaRule } `json:"ruleSet"`
}

func (r registered) encrypts() bool {
	return slices.ContainsFunc(slices.Concat(r.Rules.DomainRules, r.Rules.EncodingRules), func(rule sr.SchemaRule) bool {
		return !rule.Disabled && strings.HasPrefix(rule.Type, "ENCRYPT")
	})
}

// fetch gives back the schema that is known if the registry still has the same.
func (c *client) fetch(ctx context.Context, key Key, known *Schema) (*Schema, error) {
	var found registered
	err := c.api.Do(ctx, http.MethodGet, key.path(), nil, &found)
	found.ID = cmp.Or(key.ID, found.ID)
	if err == nil && (found.Schema.Schema == "" || key.Subject != "" && found.ID <= 0) {
		err = errNoSchema
	}
	if isOddRefusal(err) && c.ping(ctx) == nil {
		return nil, failure.Error{Err: fmt.Errorf("the schema registry at %s is up, but refuses to look for %v", c.URL.Host, key)}
	}
	if err != nil {
		return nil, c.explain(key.String(), err)
	}
	if known != nil && known.ID == found.ID && known.registered.Schema == found.Schema.Schema &&
		slices.Equal(known.registered.References, found.References) && known.Encrypts == found.encrypts() {
		return known, nil
	}
	source := schema.Source{Text: found.Schema.Schema}
	if err := c.resolve(ctx, &source, cmp.Or(found.Subject, key.Subject), found.References, map[string]bool{}); err != nil {
		return nil, fmt.Errorf("cannot follow the references of %v: %w", key, err)
	}
	compile, supported := c.Formats[found.Type]
	if !supported {
		return nil, failure.Error{Err: fmt.Errorf("%v is of the type %v, which is not supported", key, found.Type)}
	}
	codec, err := compile(source, c.Options)
	if err != nil {
		return nil, failure.Error{Err: fmt.Errorf("%v cannot be used: %w", key, err)}
	}
	return &Schema{Codec: codec, ID: found.ID, Format: found.Type, Encrypts: found.encrypts(), registered: found.Schema}, nil
}

func (c *client) ping(ctx context.Context) error {
	_, err := c.api.SupportedTypes(ctx)
	return err
}

// resolve adds each of a subject's references to the source after its own. Of several with one name it takes the first,
// as Confluent's Java client does, so that both read the same bytes.
func (c *client) resolve(ctx context.Context, source *schema.Source, owner string, references []sr.SchemaReference, seen map[string]bool) error {
	for _, reference := range references {
		if seen[reference.Name] {
			continue
		}
		if seen[reference.Name] = true; len(seen) > mostReferences {
			return failure.Error{Err: fmt.Errorf("there are more than %d", mostReferences)}
		}
		if err := CheckSubject(reference.Subject); err != nil {
			return failure.Error{Err: fmt.Errorf("the subject of one %w", err)}
		}
		if contextOf(reference.Subject) == "" {
			reference.Subject = contextOf(owner) + reference.Subject
		}
		// A version that has been deleted softly still serves the schemas that refer to it.
		found, err := c.api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
		if err != nil {
			return c.explain(fmt.Sprintf("version %d of subject %q", reference.Version, reference.Subject), err)
		}
		if err := c.resolve(ctx, source, reference.Subject, found.References, seen); err != nil {
			return err
		}
		source.References = append(source.References, schema.Reference{Name: reference.Name, Text: found.Schema.Schema})
	}
	return nil
}

// contextOf gives the start of a subject such as :.eu:orders, which names its context. Each context has subjects of its own.
func contextOf(subject string) string {
	if !strings.HasPrefix(subject, ":.") {
		return ""
	}
	return subject[:2+strings.IndexByte(subject[1:], ':')]
}

// CheckSubject refuses a subject that cannot be one segment of a URL's path. Its error continues a sentence.
func CheckSubject(subject string) error {
	const longest = 1000
	switch {
	case subject == "" || subject == "." || subject == "..":
		return errors.New("is empty, or only dots")
	case len(subject) > longest:
		return fmt.Errorf("is longer than %d bytes", longest)
	case strings.ContainsFunc(subject, func(r rune) bool { return r < ' ' || r == '\ufffd' }):
		return errors.New("has a control character, or is not UTF-8")
	}
	return nil
}
