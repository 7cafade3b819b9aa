package s3

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldEncryption = "server_side_encryption"
	fieldKMSKey     = "kms_key_id"

	withS3Key, withKMS, withKMSTwice = "AES256", "aws:kms", "aws:kms:dsse"
)

func encryptionFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringField(fieldEncryption).
			Description("How the server must encrypt each object: `AES256`, `aws:kms` or `aws:kms:dsse`. If it is empty, the bucket's default applies.").
			Example(withKMS).Default(""),
		service.NewStringField(fieldKMSKey).
			Description("The id, alias or ARN of the KMS key to encrypt with. It implies `aws:kms`. The login needs `kms:GenerateDataKey` on that key.").
			Example("alias/lake").Default(""),
	}
}

// encryption is what each upload asks of the server. The types of minio-go lack aws:kms:dsse.
type encryption struct{ algorithm, key string }

// readEncryption gives nil if the config asks for none.
func readEncryption(r *fields.Reader) encrypt.ServerSide {
	e := encryption{r.Text(fieldEncryption), r.Text(fieldKMSKey)}
	if e == (encryption{}) {
		return nil
	}
	e.algorithm = cmp.Or(e.algorithm, withKMS)
	r.Require(slices.Contains([]string{withS3Key, withKMS, withKMSTwice}, e.algorithm), fieldEncryption,
		"must be %s, %s or %s", withS3Key, withKMS, withKMSTwice)
	r.Require(e.key == "" || e.algorithm != withS3Key, fieldKMSKey, "would be ignored with %s: set %s to %s", withS3Key, fieldEncryption, withKMS)
	return e
}

func (e encryption) Type() encrypt.Type {
	if e.algorithm == withS3Key {
		return encrypt.S3
	}
	return encrypt.KMS
}

func (e encryption) Marshal(header http.Header) {
	header.Set(encrypt.SseGenericHeader, e.algorithm)
	if e.key != "" {
		header.Set(encrypt.SseKmsKeyID, e.key)
	}
}
