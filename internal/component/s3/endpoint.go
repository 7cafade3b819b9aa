package s3

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// clientOf makes a client that sends each request to the endpoint, or to the bucket's name beneath it. It connects to nothing.
//
// Left alone, minio-go replaces a host of Amazon's with the dual-stack one that its own table has for the region, which
// a private DNS zone or a firewall may not cover. For a region that the table lacks it takes us-east-1.
func clientOf(endpoint *url.URL, bucket string, options minio.Options) (*minio.Client, error) {
	client, err := minio.New(endpoint.Host, &options)
	if err != nil {
		return nil, err
	}
	// Both calls do nothing for any other server.
	client.SetS3EnableDualstack(strings.Contains(endpoint.Host, "dualstack"))
	// The control endpoint of S3 Express takes no objects. It stands for the one of the bucket's zone.
	if !strings.Contains(bucket, ".") && !s3utils.IsAmazonExpressRegionalEndpoint(*endpoint) {
		// Despite its name, this only fixes the host. It does not work for a bucket with a dot.
		client.SetS3TransferAccelerate(endpoint.Host)
	}
	return client, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// checkEndpoint refuses an endpoint that clientOf cannot keep minio-go to. To sign a URL is the one way to ask it, and sends nothing.
func checkEndpoint(endpoint *url.URL, bucket, region string) error {
	if !s3utils.IsAmazonEndpoint(*endpoint) || !strings.Contains(bucket, ".") || s3utils.CheckValidBucketName(bucket) != nil {
		return nil
	}
	client, err := clientOf(endpoint, bucket, minio.Options{
		Creds: credentials.NewStaticV4("unused", "unused", ""), Secure: endpoint.Scheme == "https", BucketLookup: minio.BucketLookupPath,
		Region: cmp.Or(region, s3utils.GetRegionFromURL(*endpoint), "us-east-1"),
	})
	if err != nil {
		return err
	}
	signed, err := client.PresignedGetObject(context.Background(), bucket, "unused", time.Minute, nil)
	if err == nil && signed.Host != strings.TrimSuffix(endpoint.Host, ":"+defaultPorts[endpoint.Scheme]) {
		err = fmt.Errorf("requests for a bucket with a dot in its name would go to %s: give the endpoint of the bucket's region, "+
			"as in https://s3.eu-west-1.amazonaws.com, or use a bucket with no dot", signed.Host)
	}
	return err
}
