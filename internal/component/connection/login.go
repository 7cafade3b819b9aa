package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/client/smallfile"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/jndi"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

const (
	fieldUsername         = "username"
	fieldPassword         = "password"
	fieldPasswordFile     = "password_file"
	fieldCredentialSource = "credential_source"
	fieldSASLMechanism    = "sasl_mechanism"
)

// The values of sasl_mechanism.
const (
	saslAuto      = "auto"
	SASLPlain     = "plain"
	SASLAnonymous = "anonymous"
	saslExternal  = "external"
	saslOAuth     = "xoauth2"
)

var errUnusedLogin = errors.New("anonymous and external send no user name or password, so remove those")

func loginFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldUsername).
			Description("The user to log in as. With none, the connection is anonymous, or its client certificate is the login.").
			Example("billing").Optional(),
		service.NewStringField(fieldPassword).
			Description("The user's password, or the token for `xoauth2`.").
			Example("${BROKER_PASSWORD}").Secret().Optional(),
		service.NewStringField(fieldPasswordFile).
			Description("A file that holds the password or token, less one final line ending. It is read again at each connect.").
			Example("/run/secrets/broker").Optional().Advanced(),
		service.NewStringField(fieldCredentialSource).
			Description("The name under which the program that embeds these plugins has registered its own source of logins.").
			Example("vault").Optional().Advanced(),
		service.NewStringAnnotatedEnumField(fieldSASLMechanism, map[string]string{
			saslAuto:      "`plain` with a user name. Otherwise `anonymous`, or `external` if there is a client certificate and the broker offers it first.",
			SASLPlain:     "A user name and a password.",
			SASLAnonymous: "No login.",
			saslExternal:  "The TLS client certificate is the login.",
			saslOAuth:     "The password is an OAuth 2 bearer token. AMQP only.",
		}).Description("How to log in. Only AMQP has SASL, and the other protocols do the like in their own ways.").Default(saslAuto).Advanced(),
	}
}

// login is what a config has to log in with, at one endpoint.
type login struct{ username, password, certificate bool }

// readLogin must run after the endpoints and TLS have been read. The factory came from the field that is named by source.
func (c *Settings) readLogin(r *fields.Reader, source string, factory jndi.Settings) {
	// SASL names are usually written in upper case, and Benthos's lint allows that.
	mechanism := strings.ToLower(r.Text(fieldSASLMechanism))
	r.AtStart().Require(slices.Contains([]string{saslAuto, SASLPlain, SASLAnonymous, saslExternal, saslOAuth}, mechanism),
		fieldSASLMechanism, "must be one of auto, plain, anonymous, external, xoauth2")
	c.Options.Username, c.Options.Password = r.Text(fieldUsername), r.Text(fieldPassword)
	c.Credentials = readCredentials(r)
	if mechanism != SASLAnonymous && mechanism != saslExternal {
		c.Options.Username, c.Options.Password = cmp.Or(c.Options.Username, factory.Username), cmp.Or(c.Options.Password, factory.Password)
	} else if c.Options.Username+c.Options.Password != "" || c.Credentials != nil {
		r.Check(fieldSASLMechanism, errUnusedLogin)
	}
	fromList := mechanism == saslAuto && len(factory.SASLMechanisms) > 0
	for _, e := range c.Endpoints {
		has := login{
			username:    c.Options.Username+e.Username+r.Text(fieldCredentialSource) != "",
			password:    c.Options.Password+e.Password != "" || c.Credentials != nil,
			certificate: e.Secure && c.Options.TLS != nil && len(c.Options.TLS.Certificates) > 0,
		}
		if fromList {
			mechanism = has.firstAllowed(factory.SASLMechanisms)
			r.AtStart().Require(mechanism != "", source, "saslMechanisms allows no login that the config has the user name, password or client certificate for")
		} else {
			r.AtStart().Check(fieldSASLMechanism, has.suits(mechanism))
		}
		r.Require(mechanism != saslOAuth || e.Protocol.Meets(provider.AMQP), fieldSASLMechanism,
			"%s has no xoauth2: use an AMQP URL, or give the token as the password of a plain login", e.Protocol)
	}
	if mechanism != saslAuto {
		c.Options.Mechanism = strings.ToUpper(mechanism)
	}
}

// suits returns an error if the mechanism needs a part that the login lacks, or would ignore a part that it has.
func (has login) suits(mechanism string) error {
	switch {
	case (mechanism == SASLAnonymous || mechanism == saslExternal) && (has.username || has.password):
		return errUnusedLogin
	case mechanism == saslExternal && !has.certificate:
		return errors.New("external needs TLS and a certificate in tls.client_certs")
	case mechanism == saslOAuth && !has.password:
		return errors.New("xoauth2 needs a token in password, password_file or credential_source")
	case !has.username && (mechanism == SASLPlain || mechanism == saslAuto && has.password):
		return errors.New("a plain login needs username")
	}
	return nil
}

// firstAllowed picks from a JNDI factory's list, or returns "".
func (has login) firstAllowed(allowed []string) string {
	for _, mechanism := range []string{SASLPlain, saslOAuth, saslExternal, SASLAnonymous} {
		offer := has
		if mechanism == saslExternal {
			offer.username, offer.password = false, false // Java passes over them too
		}
		if slices.Contains(allowed, strings.ToUpper(mechanism)) && offer.suits(mechanism) == nil {
			return mechanism
		}
	}
	return ""
}

// readCredentials returns nil unless the login is fetched anew for each connection.
func readCredentials(r *fields.Reader) dial.Credentials {
	path, name := r.Text(fieldPasswordFile), r.Text(fieldCredentialSource)
	given := slices.DeleteFunc([]string{r.Text(fieldPassword), path, name}, func(s string) bool { return s == "" })
	r.Require(len(given) <= 1, fieldPassword, "set only one of password, password_file and credential_source")
	switch {
	case path != "":
		return passwordFile(fileReader(r), path)
	case name == "":
		return nil
	}
	source := credentialSourceNamed(name)
	r.AtStart().Require(source != nil, fieldCredentialSource,
		"this program has registered none of that name with jms.RegisterCredentialSource")
	return func(ctx context.Context, url string) (username, password string, err error) {
		if username, password, err = source(ctx, url); err != nil {
			err = fmt.Errorf("%s %s: %w", fieldCredentialSource, name, err)
		}
		return username, password, err
	}
}

func passwordFile(readFile func(string) ([]byte, error), path string) dial.Credentials {
	return func(context.Context, string) (_, password string, err error) {
		content, err := readFile(path)
		password, cut := strings.CutSuffix(strings.TrimPrefix(string(content), "\ufeff"), "\n")
		if cut {
			password = strings.TrimSuffix(password, "\r")
		}
		if err == nil && password == "" {
			err = errors.New("the file is empty")
		}
		if err != nil {
			return "", "", fmt.Errorf("%s: %w", fieldPasswordFile, err)
		}
		return "", password, nil
	}
}

// fileReader reads through Benthos's file system, which a program may replace.
func fileReader(r *fields.Reader) func(path string) ([]byte, error) {
	files := r.Conf.Resources().FS()
	return func(path string) ([]byte, error) { return smallfile.Read(files.Open, path) }
}
