// Package aws reads the login of a component that signs its requests as Amazon's services demand.
package aws

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/ini.v1"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

// Credentials is the name of the field.
const Credentials = "credentials"

const (
	fieldKeyID       = "id"
	fieldSecret      = "secret"
	fieldToken       = "token"
	fieldProfile     = "profile"
	fieldFromEC2Role = "from_ec2_role"
)

// CredentialsField declares the field. It has secrets, so pass it through fields.ScrubbingNumbers.
func CredentialsField() *service.ConfigField {
	return service.NewObjectField(Credentials,
		service.NewStringField(fieldKeyID).Description("The access key's id.").Example("${AWS_ACCESS_KEY_ID}").Default(""),
		service.NewStringField(fieldSecret).Description("The access key's secret.").Example("${AWS_SECRET_ACCESS_KEY}").Default("").Secret(),
		service.NewStringField(fieldToken).Description("The session token of a temporary key.").Example("${AWS_SESSION_TOKEN}").Default("").Secret(),
		service.NewStringField(fieldProfile).Description("A profile in AWS's shared files, with a key, SSO or a `credential_process`. One with a `role_arn` is refused.").Example("lake").Default(""),
		service.NewBoolField(fieldFromEC2Role).
			Description("Whether to take the role of the EC2 instance, ECS task or EKS pod. Nothing else makes the component ask a cloud's metadata address.").
			Example(true).Default(false),
	).Description("How to log in: with a key, a profile or the machine's role. With none of them, the key is in `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`.")
}

// ReadCredentials gives exactly one source, and asks it nothing yet. There is no chain of fallbacks,
// which would end at the metadata address whenever a key was missing.
func ReadCredentials(r *fields.Reader) credentials.Provider {
	const prefix = Credentials + "."
	key := credentials.Value{
		AccessKeyID:     r.Text(prefix + fieldKeyID),
		SecretAccessKey: r.Text(prefix + fieldSecret),
		SessionToken:    r.Text(prefix + fieldToken),
		SignerType:      credentials.SignatureV4,
	}
	var sources []credentials.Provider
	if key.AccessKeyID+key.SecretAccessKey+key.SessionToken != "" {
		r.AtStart().Require(key.AccessKeyID != "" && key.SecretAccessKey != "", Credentials, "a key needs both id and secret")
		sources = append(sources, &credentials.Static{Value: key})
	}
	if profile := r.Text(prefix + fieldProfile); profile != "" {
		r.Require(r.Linting || !hasRole(profile), prefix+fieldProfile, "has a role_arn, which cannot be assumed: name a profile that has only %s", otherLogins)
		sources = append(sources, &credentials.FileAWSCredentials{Profile: profile})
	}
	if r.Flag(prefix + fieldFromEC2Role) {
		sources = append(sources, &credentials.IAM{})
	}
	r.Require(len(sources) <= 1, Credentials, "give only one of a key, profile and from_ec2_role")
	if len(sources) > 0 {
		return sources[0]
	}
	environment := &credentials.EnvAWS{}
	key, _ = environment.RetrieveWithCredContext(nil) // It only reads variables, and never fails.
	r.AtStart().Require(key.AccessKeyID != "" && key.SecretAccessKey != "", Credentials,
		"there are none: set id and secret, profile or from_ec2_role, or the variables AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	return environment
}

// hasRole reports whether a profile asks for a role. minio-go would pass over that, and sign as whoever was to assume it.
func hasRole(profile string) bool {
	home, _ := os.UserHomeDir()
	has := func(variable, stock, section string) bool {
		file, err := ini.Load(cmp.Or(os.Getenv(variable), filepath.Join(home, ".aws", stock)))
		return err == nil && file.Section(section).Key("role_arn").String() != "" // minio-go reports a file that it cannot read.
	}
	return has("AWS_SHARED_CREDENTIALS_FILE", "credentials", profile) || has("AWS_CONFIG_FILE", "config", "profile "+profile) ||
		profile == "default" && has("AWS_CONFIG_FILE", "config", profile)
}

const otherLogins = "a key or a credential_process, such as aws configure export-credentials --profile ROLE --format process, or use from_ec2_role"

// ErrEmptyLogin is the error of a source that gives no key.
var ErrEmptyLogin = errors.New("the login has no key: give the profile " + otherLogins)

// Keys caches the keys of a source. It fails where that gives an empty key, with which minio-go would send requests unsigned.
func Keys(source credentials.Provider) *credentials.Credentials {
	return credentials.New(&neverAnonymous{Provider: source})
}

type neverAnonymous struct {
	credentials.Provider
	empty bool // The source takes even an empty key for a good one, which it would not be asked for again.
}

func (n *neverAnonymous) IsExpired() bool { return n.empty || n.Provider.IsExpired() }

func (n *neverAnonymous) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	key, err := n.Provider.RetrieveWithCredContext(cc)
	if n.empty = err == nil && (key.AccessKeyID == "" || key.SecretAccessKey == ""); n.empty {
		err = ErrEmptyLogin
	}
	return key, err
}
