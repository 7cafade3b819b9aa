package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/redpanda-data/benthos/v4/public/service"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
	bearer "github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/benthos-jms/benthos-jms/internal/client/kafka"
	"github.com/benthos-jms/benthos-jms/internal/client/kerberos"
	"github.com/benthos-jms/benthos-jms/internal/component/aws"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/oauth"
)

const (
	fieldMechanism  = "mechanism"
	fieldUsername   = "username"
	fieldPassword   = "password"
	fieldToken      = "token"
	fieldExtensions = "extensions"
	fieldKerberos   = "kerberos"
	fieldKeytab     = fieldKerberos + ".keytab_file"
	fieldKrb5Conf   = fieldKerberos + ".config_file"
	fieldService    = fieldKerberos + ".service_name"
	fieldAWS        = "aws"

	mechanismPlain    = "PLAIN"
	mechanismSCRAM256 = "SCRAM-SHA-256"
	mechanismSCRAM512 = "SCRAM-SHA-512"
	mechanismOAuth    = "OAUTHBEARER"
	mechanismKerberos = "GSSAPI"
	mechanismIAM      = "AWS_MSK_IAM"
	mechanismNone     = "none"
)

func saslField() *service.ConfigField {
	return service.NewObjectListField(fieldSASL,
		service.NewStringAnnotatedEnumField(fieldMechanism, map[string]string{
			mechanismPlain:    "`username` and `password`, which is sent as it is, so use TLS.",
			mechanismSCRAM256: "`username` and `password`.",
			mechanismSCRAM512: "`username` and `password`.",
			mechanismOAuth:    "`oauth2` or `token`. A token is sent as it is, so use TLS.",
			mechanismKerberos: "Kerberos: `username`, with `kerberos.keytab_file` or `password`.",
			mechanismIAM:      "Amazon MSK's IAM, with `aws`. It is untested.",
			mechanismNone:     "No login.",
		}).Description("How to log in."),
		service.NewStringField(fieldUsername).Description("The user to log in as. For Kerberos it is a principal, whose `@REALM` is optional.").Example("app").Default(""),
		service.NewStringField(fieldPassword).Description("That user's password.").Example("${KAFKA_PASSWORD}").Default("").Secret(),
		service.NewStringField(fieldToken).Description("A fixed token for `OAUTHBEARER`, which cannot be renewed.").Example("${KAFKA_TOKEN}").Default("").Secret(),
		oauth.Field(),
		service.NewStringMapField(fieldExtensions).Description("Names and values to send with a token, as Confluent Cloud needs.").
			Example(map[string]any{"logicalCluster": "lkc-abc123", "identityPoolId": "pool-abc"}).Default(map[string]any{}).Secret(),
		service.NewObjectField(fieldKerberos,
			service.NewStringField("keytab_file").Description("A keytab with the user's AES keys. It is read again for each ticket.").
				Example("/run/secrets/app.keytab").Default(""),
			service.NewStringField("config_file").Description("The krb5.conf that lists the KDCs. It defaults to `KRB5_CONFIG`, or else `/etc/krb5.conf`.").
				Example("/config/krb5.conf").Default(""),
			service.NewStringField("service_name").Description("The first part of the brokers' principals, which are `SERVICE/HOST`.").
				Example("kafka-prod").Default("kafka"),
		).Description("The settings of `GSSAPI`."),
		service.NewObjectField(fieldAWS, aws.CredentialsField()).
			Description("The settings of `AWS_MSK_IAM`. The region is the one in a broker's name, or else `AWS_REGION`."),
	).Description("Logins, of which the first that the cluster supports is used.").
		Example([]any{map[string]any{fieldMechanism: mechanismSCRAM512, fieldUsername: "app", fieldPassword: "${KAFKA_PASSWORD}"}}).Default([]any{})
}

// readLogins connects to nothing. timeout bounds each wait for a token, a ticket or a key.
func readLogins(r *fields.Reader, timeout time.Duration) (logins []kafka.Login) {
	for _, conf := range fields.Read(r, fieldSASL, r.Conf.FieldObjectList) {
		own := &fields.Reader{Conf: conf, Linting: r.Linting}
		if login := readLogin(own, timeout); login.Mechanism != nil {
			logins = append(logins, login)
		}
		r.Check(fieldSASL, own.Err)
	}
	return logins
}

func readLogin(r *fields.Reader, timeout time.Duration) kafka.Login {
	mechanism := r.Choice(fieldMechanism, mechanismPlain, mechanismSCRAM256, mechanismSCRAM512, mechanismOAuth, mechanismKerberos, mechanismIAM, mechanismNone)
	switch mechanism {
	case mechanismOAuth:
		return readBearer(r, timeout)
	case mechanismKerberos:
		return readKerberos(r, timeout)
	case mechanismIAM:
		return readIAM(r, timeout)
	case mechanismNone:
		return kafka.Login{}
	}
	user, password := r.Text(fieldUsername), r.Text(fieldPassword)
	r.AtStart().Require(user != "" && password != "", fieldMechanism, "%s needs a username and a password", mechanism)
	login := kafka.Login{Advice: "check the username and password under sasl"}
	switch mechanism {
	case mechanismPlain:
		login.Mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case mechanismSCRAM256:
		login.Mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case mechanismSCRAM512:
		login.Mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	}
	return login
}

func readBearer(r *fields.Reader, timeout time.Duration) kafka.Login {
	// A token that comes from a file often ends in a newline.
	token, source, extensions := strings.TrimSpace(r.Text(fieldToken)), oauth.Read(r, timeout), readExtensions(r)
	r.Require(token == "" || source == nil, fieldToken, "give token or oauth2, not both")
	if source == nil {
		r.AtStart().Require(token != "", fieldMechanism, "OAUTHBEARER needs oauth2 or a token")
		r.AtStart().Require(oauth.WellFormed(token), fieldToken, "must be the token alone, in ASCII with no spaces")
		return kafka.Login{
			Mechanism: bearer.Auth{Token: token, Extensions: extensions}.AsMechanism(),
			Advice:    "the token may have expired, and only oauth2 gets new ones. Otherwise check its audience and issuer, and extensions",
		}
	}
	var sent atomic.Pointer[string]
	return kafka.Login{
		Mechanism: bearer.Oauth(func(ctx context.Context) (bearer.Auth, error) {
			token, err := source.Token(ctx)
			if err == nil {
				sent.Store(&token)
			}
			return bearer.Auth{Token: token, Extensions: extensions}, err
		}),
		Advice: "check that the cluster expects the issuer, audience and scopes of the tokens from oauth2, and check extensions",
		Refused: func(string) {
			if token := sent.Load(); token != nil {
				source.Refused(*token)
			}
		},
	}
}

// readExtensions keeps to the grammar of RFC 7628, outside which Kafka refuses the whole login.
func readExtensions(r *fields.Reader) map[string]string {
	extensions := fields.Read(r, fieldExtensions, r.Conf.FieldStringMap)
	for name, value := range extensions {
		notLetter := func(c byte) bool { return c|0x20 < 'a' || c|0x20 > 'z' }
		r.Require(name != "" && name != "auth" && !slices.ContainsFunc([]byte(name), notLetter), fieldExtensions,
			"%q is not allowed: a name has only letters, as in logicalCluster with no extension_ before it, and is not auth", name)
		r.AtStart().Require(oauth.WellFormed(strings.ReplaceAll(value, " ", "_")), fieldExtensions, "the value of %q must be ASCII text, and not empty", name)
	}
	return extensions
}

func readKerberos(r *fields.Reader, timeout time.Duration) kafka.Login {
	config := kerberos.Config{
		Principal: r.Text(fieldUsername), Password: r.Text(fieldPassword), KeytabFile: r.Text(fieldKeytab), Service: r.Text(fieldService),
		ConfigFile: cmp.Or(r.Text(fieldKrb5Conf), os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"), Timeout: timeout,
	}
	r.Require(config.Password == "" || config.KeytabFile == "", fieldPassword, "give password or %s, not both", fieldKeytab)
	r.AtStart().Require(config.Principal != "" && config.Password+config.KeytabFile != "", fieldMechanism,
		"GSSAPI needs a username, and %s or a password", fieldKeytab)
	r.AtStart().Require(config.Service != "" && !strings.ContainsAny(config.Service, "/@"), fieldService, "must be a name such as kafka, with no host or realm")
	if r.Linting || r.Err != nil {
		return kafka.Login{}
	}
	login, err := kerberos.New(config)
	r.Check(fieldKerberos, err)
	return kafka.Login{
		Mechanism: login, Refused: login.Refused,
		Advice: "check kerberos.service_name and this machine's clock, and that the cluster has its latest key and a rule for this user's realm",
	}
}

func readIAM(r *fields.Reader, timeout time.Duration) kafka.Login {
	own := &fields.Reader{Conf: r.Conf.Namespace(fieldAWS), Linting: r.Linting}
	keys := aws.Keys(aws.ReadCredentials(own))
	r.Check(fieldAWS, own.Err)
	// Requests for a key are rare, and without idle connections there is nothing to close.
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: timeout}}
	return kafka.Login{
		Mechanism: msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			key, err := keys.GetWithContext(&credentials.CredContext{Client: client, Context: ctx})
			if err != nil {
				err = fmt.Errorf("aws.credentials gives no key: %w", err)
			}
			return msk.Auth{AccessKey: key.AccessKeyID, SecretKey: key.SecretAccessKey, SessionToken: key.SessionToken, UserAgent: "benthos-jms"}, err
		}),
		Advice:  "check aws.credentials, and that their policy allows kafka-cluster:Connect",
		Refused: func(string) { keys.Expire() },
	}
}
