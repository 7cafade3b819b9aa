package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"

	"github.com/minio/minio-go/v7"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
)

// poison is the error of a message that can never be written as it is.
func poison(batch service.MessageBatch, i int, cause error) error {
	return failure.Error{Kind: failure.Invalid, Err: fmt.Errorf("cannot write %s: %w", describe(batch, i), cause)}
}

func describe(batch service.MessageBatch, i int) string {
	if id, _ := batch[i].MetaGet(convert.MetaMessageID); id != "" {
		return fmt.Sprintf("message %q", id)
	}
	return fmt.Sprintf("message %d of %d", i+1, len(batch))
}

// advice has the cause and the fix for each error code that a user can mend.
var advice = map[string]string{
	minio.NoSuchBucket:                   "the bucket does not exist: create it, or mend its name",
	minio.AccessDenied:                   mayNotWrite,
	minio.InvalidAccessKeyID:             "the server does not know the key: check credentials.id",
	minio.SignatureDoesNotMatch:          "the server does not accept the key's secret: check credentials.secret",
	minio.AuthorizationHeaderMalformed:   wrongRegion,
	"PermanentRedirect":                  wrongRegion,
	"TemporaryRedirect":                  wrongRegion,
	"IllegalLocationConstraintException": wrongRegion,
	"KMS.NotFoundException":              "the server does not know the KMS key: check kms_key_id, and that the key is in the bucket's region",
	"ExpiredToken":                       "the session token has expired: renew it, or use a profile or from_ec2_role",
	"RequestTimeTooSkewed":               "this machine's clock is far from the server's: set it",
	minio.EntityTooLarge:                 "the object is too large for one upload: make the batches smaller",
}

const (
	wrongRegion = "the bucket is in another region: give the endpoint of its region, and check region"
	mayNotWrite = "the login may not write there: grant it s3:PutObject. If the bucket's policy demands encryption, " +
		"set server_side_encryption or kms_key_id to match it, and grant kms:GenerateDataKey on the key"
)

var (
	errorCode  = regexp.MustCompile(`^(?:KMS\.)?[A-Za-z]{1,64}$`)
	regionName = regexp.MustCompile(`^[a-z0-9-]{1,32}$`)
	urlInText  = regexp.MustCompile(`https?://\S+`)
)

// explain rewords an error of minio-go, and says what kind of failure it is.
//
// Its own text is not safe to log. A URL holds the object's name, which may be made of the payload,
// and a server's message may quote that name or the key. Nearly every failure is an outage, a missing
// bucket or right included: it would fail any message, so it must dead-letter none.
func (b *bucket) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	kind, cause := failure.Outage, ""
	response, answered := errors.AsType[minio.ErrorResponse](err)
	request, sent := errors.AsType[*url.Error](err)
	switch {
	case answered:
		cause = fmt.Sprintf("the server answered with status %d", response.StatusCode)
		if known, ok := advice[response.Code]; ok {
			cause = known
		}
		if cause == wrongRegion && regionName.MatchString(response.Region) {
			cause += "; the server says that it is in " + response.Region
		}
		if errorCode.MatchString(response.Code) {
			cause += " (" + response.Code + ")"
		}
		if response.Code == minio.EntityTooLarge || response.Code == "KeyTooLongError" {
			kind = failure.Ordinary
		}
	case errors.Is(err, context.DeadlineExceeded):
		cause = "the server did not answer in time: check it, or for a slow upload raise timeout"
	case sent:
		cause = urlInText.ReplaceAllString(request.Err.Error(), "")
	default:
		cause = urlInText.ReplaceAllString(err.Error(), "")
	}
	return failure.Error{Kind: kind, Err: fmt.Errorf("%s at %s: %s", b, b.host(), cause)}
}
