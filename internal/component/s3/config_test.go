package s3

import (
	"strings"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/component/aws"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	nowhere = "endpoint: http://127.0.0.1:1, bucket: lake"
	key     = "credentials: { id: the-id, secret: the-secret }"
)

// parse takes the inside of a YAML flow mapping.
func parse(t *testing.T, config string) *service.ParsedConfig {
	t.Helper()
	conf, err := spec().ParseYAML("{ "+config+" }", nil)
	require.NoError(t, err)
	return conf
}

func TestLintAndTheStartRefuseTheSameConfigs(t *testing.T) {
	const valid, table = nowhere + ", " + key + ", ", "format: parquet, schema: "
	for config, want := range map[string]string{
		key + ", bucket: lake, endpoint: localhost":                                                                                      "endpoint: must be http://",
		key + ", bucket: lake, endpoint: 'http://a:the-secret@localhost'":                                                                "endpoint: must be http://",
		key + ", bucket: lake, endpoint: 'http://localhost/lake'":                                                                        "endpoint: must be http://",
		nowhere + ", credentials: { profile: a, from_ec2_role: true }":                                                                   "give only one",
		valid + "path: /orders/":                                                                                                         "path: starts with a slash",
		valid + "path: /":                                                                                                                "path: starts with a slash",
		valid + "server_side_encryption: kms":                                                                                            "must be AES256, aws:kms or",
		valid + "server_side_encryption: AES256, kms_key_id: a":                                                                          "kms_key_id: would be ignored",
		valid + "compression: zstd":                                                                                                      "none or gzip",
		valid + "format: parquet":                                                                                                        "schema: is required",
		valid + "schema: [ { name: a, type: UTF8 } ]":                                                                                    "set format to parquet",
		valid + table + "[ { name: a, type: TEXT } ]":                                                                                    "schema.0: type: must be",
		valid + table + "[ { name: a, type: DECIMAL } ]":                                                                                 "schema.0: precision: must be from 1 to 38",
		valid + table + "[ { name: a, type: DECIMAL, precision: 2, scale: 3 } ]":                                                         "scale: must be from 0 to 2",
		valid + table + "[ { name: a, type: DOUBLE, scale: 2 } ]":                                                                        "only to a DECIMAL",
		valid + table + "[ { name: a, type: UTF8 }, { name: A, type: UTF8 } ]":                                                           "schema.1: name",
		valid + table + "[ { type: UTF8 } ]":                                                                                             "schema.0: name: is empty",
		valid + table + "[ { name: a, type: LIST } ]":                                                                                    "element: is required",
		valid + table + "[ { name: a, type: LIST, element: UTF8 } ]":                                                                     "element: type: is required",
		valid + table + "[ { name: a, type: LIST, element: { type: TEXT } } ]":                                                           "element: type: must be",
		valid + table + "[ { name: a, type: LIST, element: { type: UTF8, name: b } } ]":                                                  "an element has none",
		valid + table + "[ { name: a, type: LIST, element: { type: UTF8, optinal: true } } ]":                                            "element: optinal: is none of",
		valid + table + "[ { name: a, type: STRUCT, fields: [ { name: 007, type: UTF8 } ] } ]":                                           "fields.0: name: must be in quotes",
		valid + table + "[ { name: a, type: LIST, element: { type: UTF8, optional: [] } } ]":                                             "schema.0: element: ",
		valid + table + "[ { name: a, type: LIST, fields: [ { name: b, type: UTF8 } ] } ]":                                               "only to a STRUCT",
		valid + table + "[ { name: a, type: UTF8, element: { type: UTF8 } } ]":                                                           "only to a LIST",
		valid + table + "[ { name: a, type: STRUCT } ]":                                                                                  "fields: is required",
		valid + table + "[ { name: a, type: STRUCT, fields: [ { type: UTF8 } ] } ]":                                                      "schema.0: fields.0: name",
		valid + table + "[ { name: a, type: STRUCT, fields: [ { name: b, type: DECIMAL } ] } ]":                                          "fields.0: precision",
		valid + table + "[ { name: a, " + strings.Repeat("type: LIST, element: { ", 33) + "type: UTF8" + strings.Repeat(" }", 34) + " ]": "more than 32",
		valid + table + "[ { name: a, type: UTF8 } ], id_column: a":                                                                      "schema.0: name",
	} {
		for _, linting := range []bool{false, true} {
			r := &fields.Reader{Conf: parse(t, config), Linting: linting}
			readSettings(r)
			require.ErrorContains(t, r.Err, want, config)
			assert.NotContains(t, r.Err.Error(), "the-secret")
		}
	}
}

// The test only looks at each source, and asks none for a key.
func TestOnlyFromEC2RoleCanReachAMetadataAddress(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"} {
		t.Setenv(name, "")
	}
	for config, want := range map[string]credentials.Provider{
		"{}":                      &credentials.EnvAWS{},
		"{ id: a, secret: b }":    &credentials.Static{},
		"{ id: a }":               &credentials.Static{},
		"{ profile: a }":          &credentials.FileAWSCredentials{},
		"{ from_ec2_role: true }": &credentials.IAM{},
	} {
		assert.IsType(t, want, aws.ReadCredentials(&fields.Reader{Conf: parse(t, nowhere+", credentials: "+config)}), config)
	}
	_, _, _, err := newOutput(parse(t, nowhere), service.MockResources())
	assert.ErrorContains(t, err, "credentials: there are none")
}
