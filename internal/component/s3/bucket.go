package s3

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/benthos-jms/benthos-jms/internal/component/aws"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	// triesPerRequest hides a passing fault. A longer one is the input's to wait out, or a fallback's to take.
	triesPerRequest = 3
	// inspectTimeout reports a silent server sooner than the long timeout of an upload would.
	inspectTimeout = 10 * time.Second
)

// bucket is one bucket of an S3 server. Its errors hold no secret and no object's name.
type bucket struct {
	name      string
	client    *minio.Client
	transport *http.Transport
	timeout   time.Duration
	// encryption is nil if uploads ask for none.
	encryption encrypt.ServerSide
}

// readBucket does not connect to the server. For lint, or after a problem, the bucket has no client.
func readBucket(r *fields.Reader) *bucket {
	b := &bucket{name: r.Text(fieldBucket), timeout: r.Duration(fieldTimeout, time.Millisecond), encryption: readEncryption(r)}
	r.AtStart().Check(fieldBucket, s3utils.CheckValidBucketName(b.name))
	endpoint, err := url.Parse(r.Text(fieldEndpoint))
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || endpoint.Host == "" ||
		endpoint.User != nil || strings.Trim(endpoint.Path, "/")+endpoint.RawQuery != "" {
		// An unset variable leaves the field empty for lint. The value is not quoted, as it may hold a secret.
		r.Require(r.Linting && r.Text(fieldEndpoint) == "", fieldEndpoint,
			"must be http:// or https:// and a host, with no login, bucket or path, as in https://s3.eu-west-1.amazonaws.com")
	} else {
		r.Check(fieldEndpoint, checkEndpoint(endpoint, b.name, r.Text(fieldRegion)))
	}
	source := aws.ReadCredentials(r)
	if r.Linting || r.Err != nil {
		return b
	}

	options := minio.Options{
		Creds: aws.Keys(source), Secure: endpoint.Scheme == "https", Region: r.Text(fieldRegion), MaxRetries: triesPerRequest,
	}
	if r.Flag(fieldPathStyle) {
		options.BucketLookup = minio.BucketLookupPath
	}
	b.transport = http.DefaultTransport.(*http.Transport).Clone()
	b.transport.MaxIdleConnsPerHost = b.transport.MaxIdleConns
	if config := fields.Read(r, fieldTLS, r.Conf.FieldTLS); config != nil {
		r.Require(options.Secure, fieldTLS, "has settings that an http:// endpoint would ignore: use https://")
		b.transport.TLSClientConfig = config
	}
	options.Transport = oneTryAtATime{b.transport}
	b.client, err = clientOf(endpoint, b.name, options)
	r.Check(fieldEndpoint, err)
	if _, isProfile := source.(*credentials.FileAWSCredentials); isProfile && r.Err == nil {
		// Any other failure to get the key may pass, and is left to Connect.
		if _, err := options.Creds.GetWithContext(b.client.CredContext()); errors.Is(err, aws.ErrEmptyLogin) {
			r.Check(aws.Credentials, err)
		}
	}
	return b
}

func (b *bucket) String() string { return "s3://" + b.name }

// host names the server, and has no login in it.
func (b *bucket) host() string { return b.client.EndpointURL().Host }

// inspect finds out what it can without writing: that the server answers, knows the key and has the bucket.
// A login that may only write is told nothing of the bucket, which is no error.
func (b *bucket) inspect(ctx context.Context) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	// The answer to a HEAD has no body, so it would not tell a wrong key from a missing right.
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{MaxKeys: 1, Recursive: true}) {
		err = object.Err
		break
	}
	if err == nil {
		err = ctx.Err() // The listing ends in silence if it is cancelled.
	}
	if minio.ToErrorResponse(err).Code == minio.AccessDenied {
		return false, nil
	}
	return err == nil, b.explain(err)
}

// put writes an object, over any that has its name.
func (b *bucket) put(ctx context.Context, name string, content []byte, contentType string) error {
	return b.explain(b.upload(ctx, name, content, minio.PutObjectOptions{ContentType: contentType}))
}

var (
	errNameTaken    = errors.New("an object has that name")
	errNoConditions = errors.New("the server has no conditional writes")
)

// putIfAbsent asks the server to write an object only if none has its name. Some servers ignore the
// condition, so ask refusesOverwrites first.
func (b *bucket) putIfAbsent(ctx context.Context, name string, content []byte, contentType string) error {
	options := minio.PutObjectOptions{ContentType: contentType}
	options.SetMatchETagExcept("*")
	err := b.upload(ctx, name, content, options)
	switch minio.ToErrorResponse(err).StatusCode {
	case http.StatusPreconditionFailed, http.StatusConflict: // The second means that another write of the name is under way.
		return errNameTaken
	case http.StatusNotImplemented:
		return errNoConditions
	}
	return b.explain(err)
}

// refusesOverwrites tries putIfAbsent twice on an empty object. Readers of a lake pass over a name that
// starts with an underscore.
func (b *bucket) refusesOverwrites(ctx context.Context, directory string) (bool, error) {
	name := directory + "_probe-" + uniqueName()
	err := b.putIfAbsent(ctx, name, nil, "")
	if err == nil {
		err = b.putIfAbsent(ctx, name, nil, "")
	}
	if err != nil && !errors.Is(err, errNameTaken) && !errors.Is(err, errNoConditions) {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	_ = b.client.RemoveObject(ctx, b.name, name, minio.RemoveObjectOptions{}) // A login that may not delete leaves it behind.
	return errors.Is(err, errNameTaken), nil
}

func (b *bucket) upload(ctx context.Context, name string, content []byte, options minio.PutObjectOptions) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	// One request leaves no parts behind after a crash, and its digest lets the server check every byte.
	options.DisableMultipart, options.SendContentMd5 = true, true
	// The digest is signed, so the body need not be. Over http:// minio-go would sign it as it streams, and that signer
	// can crash the process if a redirect closes it in the middle of a read.
	options.DisableContentSha256 = true
	options.ServerSideEncryption = b.encryption
	_, err := b.client.PutObject(ctx, b.name, name, bytes.NewReader(content), int64(len(content)), options)
	return err
}

func (b *bucket) close() { b.transport.CloseIdleConnections() }
