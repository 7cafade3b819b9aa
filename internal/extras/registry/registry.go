// Package registry adds the processors schema_registry_encode and schema_registry_decode. They are only in the binary,
// since Redpanda Connect has processors of the same names.
package registry

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/client/schemas"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/oauth"
)

const (
	fieldURL      = "url"
	fieldBasic    = "basic_auth"
	fieldBearer   = "bearer_token"
	fieldTLS      = "tls"
	fieldTimeout  = "timeout"
	fieldProtobuf = "protobuf"
)

const (
	metaID = "schema_id"
	// valueHeader is where newer clients of Confluent's may name a value's schema, in place of the payload's first bytes.
	valueHeader = "__value_schema_id"
)

// specOf puts a processor's own fields between the registry's address and its logins.
func specOf(own ...*service.ConfigField) *service.ConfigSpec {
	address := service.NewStringField(fieldURL).Description("The base URL of a registry that has Confluent's API.").
		Example("https://registry.example.com:8081").Example("http://localhost:8080/apis/ccompat/v7")
	return service.NewConfigSpec().Categories("Parsing", "Integration").Field(address).Fields(own...).Fields(fields.ScrubbingNumbers([]*service.ConfigField{
		service.NewObjectField(fieldBasic,
			service.NewBoolField("enabled").Description("Whether to log in with a name and a password.").Example(true).Default(false),
			service.NewStringField("username").Description("The name, or Confluent Cloud's API key.").Example("orders").Default(""),
			service.NewStringField("password").Description("The password, or the API key's secret.").Example("${REGISTRY_PASSWORD}").Default("").Secret(),
		).Description("HTTP's basic login."),
		oauth.Field().Advanced(),
		service.NewStringField(fieldBearer).Description("A fixed token to log in with.").Example("${REGISTRY_TOKEN}").Default("").Secret().Advanced(),
		service.NewTLSToggledField(fieldTLS).Description("TLS settings, which an `https://` URL uses whatever `enabled` says."),
		service.NewStringField(fieldTimeout).Description("How long to wait for each answer of the registry.").Example("30s").Default("10s").Advanced(),
	})...)
}

// readRegistry holds the rules of the fields that both processors have.
func readRegistry(r *fields.Reader, maxAgeField string) schemas.Config {
	config := schemas.Config{
		Timeout: r.Duration(fieldTimeout, time.Millisecond), MaxAge: r.Duration(maxAgeField, time.Second), Formats: formats(),
	}
	// The text is not quoted, since a URL may hold a password.
	address, err := url.Parse(strings.TrimSpace(r.Text(fieldURL)))
	if err != nil {
		address = new(url.URL)
	}
	// A password with a / ? or # in it would leave its start to be taken for the host, and its end with an @ in the rest.
	r.AtStart().Require((address.Scheme == "http" || address.Scheme == "https") && address.Hostname() != "" &&
		address.RawQuery+address.Fragment == "" && !strings.ContainsAny(address.Host+address.Path, "@,"),
		fieldURL, "must be one https:// or http:// URL with no query, and with any password in basic_auth")
	config.URL, config.Basic, address.User = address, address.User, nil
	config.TLS = connection.ReadTLSFor(r, address.Scheme != "http")
	readLogin(r, &config)
	r.AtStart().Check(fieldBasic, fields.ScrubberFault())
	return config
}

func readLogin(r *fields.Reader, config *schemas.Config) {
	const onlyOne = "is a second login: give only one of basic_auth, oauth2, bearer_token and a password in url"
	name, password := r.Text(fieldBasic+".username"), r.Text(fieldBasic+".password")
	if r.Flag(fieldBasic + ".enabled") {
		r.Require(config.Basic == nil, fieldBasic, onlyOne)
		r.AtStart().Require(name != "" && !strings.Contains(name, ":"), fieldBasic, "needs a username, with no colon in it")
		config.Basic = url.UserPassword(name, password)
	} else {
		r.Require(name+password == "", fieldBasic, "has settings that would be ignored: set basic_auth.enabled")
	}
	if source := oauth.Read(r, config.Timeout); source != nil {
		r.Require(config.Basic == nil, oauth.Name, onlyOne)
		config.Tokens = source
	}
	if token := strings.TrimSpace(r.Text(fieldBearer)); token != "" {
		r.Require(config.Basic == nil && config.Tokens == nil, fieldBearer, onlyOne)
		r.AtStart().Require(oauth.WellFormed(token), fieldBearer, "has a character that no token has: leave out the word Bearer")
		config.Tokens = fixedToken(token)
	}
}

type fixedToken string

func (t fixedToken) Token(context.Context) (string, error) { return string(t), nil }
func (fixedToken) Refused(string)                          {}

// failures counts those of one batch. Benthos logs a flag only at the level debug, and most inputs retry in silence.
type failures struct {
	first error
	count int
}

func (f *failures) flag(msg *service.Message, err error) {
	msg.SetError(err)
	f.first, f.count = cmp.Or(f.first, err), f.count+1
}

func (f *failures) report(log *service.Logger) {
	if f.count == 1 {
		log.Errorf("A message failed: %v", f.first)
	} else if f.count > 1 {
		log.Errorf("%d messages failed, the first because: %v", f.count, f.first)
	}
}

// invalid is the error of a message that is itself at fault.
func invalid(format string, args ...any) error {
	return failure.Error{Kind: failure.Invalid, Err: fmt.Errorf(format, args...)}
}

// configured is the error of a schema that the config itself names. No message can be the cause, so all wait for it.
func configured(err error) error { return failure.Error{Kind: failure.Unreached, Err: err} }

// deleteMeta spares a message that lacks the key a copy of its metadata.
func deleteMeta(msg *service.Message, key string) {
	if _, ok := msg.MetaGetMut(key); ok {
		msg.MetaDelete(key)
	}
}
