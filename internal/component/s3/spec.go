package s3

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/component/aws"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
)

const (
	fieldEndpoint    = "endpoint"
	fieldBucket      = "bucket"
	fieldPath        = "path"
	fieldFormat      = "format"
	fieldCompression = "compression"
	fieldSchema      = "schema"
	fieldIDColumn    = "id_column"
	fieldRegion      = "region"
	fieldPathStyle   = "force_path_style_urls"
	fieldTLS         = "tls"
	fieldTimeout     = "timeout"
	fieldMaxInFlight = "max_in_flight"

	maxBatchesInFlight = 1024
)

// spec describes the fields of s3_output. Their rules are in readSettings.
func spec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Writes each batch to an S3 bucket as one object of JSON lines or Parquet, at least once.").
		Description("A batch succeeds only when the server has confirmed its object, and no object is ever overwritten. "+
			"A message that does not fit the format or the schema fails its batch before anything is written, so a `jms_input` can move it alone.").
		Fields(
			service.NewStringField(fieldEndpoint).
				Description("The URL of the S3 server.").
				Example("https://s3.eu-west-1.amazonaws.com").Example("http://localhost:9000"),
			service.NewStringField(fieldBucket).Description("The bucket, which must exist.").Example("lake"),
			service.NewInterpolatedStringField(fieldPath).
				Description("Where in the bucket to write. A path that is empty or ends in `/` is a directory, and each object in it gets a name that never repeats. "+
					"Any other path also names the object, by the batch's first message, and gains a suffix if that name is taken. "+
					"A batch whose messages have different directories becomes one object in each. "+
					"In a directory written as `name=value`, the value is escaped as Hive does it, and a missing one is written as Hive's NULL.").
				Example("orders/").Example(`orders/region=${! this.region }/`).Default(""),
			service.NewStringAnnotatedEnumField(fieldFormat, map[string]string{
				formatJSONLines: "Each message is a JSON document, and becomes one line.",
				formatParquet:   "Each message is a JSON object, and becomes one row of `schema`.",
			}).Description("What the objects hold.").Default(formatJSONLines),
			service.NewStringEnumField(fieldCompression, "auto", "none", "gzip", "snappy", "zstd").
				Description("How to compress. JSON lines take `none`, which is their `auto`, or `gzip`. For Parquet, `auto` is `snappy`.").
				Default("auto"),
			schemaField(),
			service.NewStringField(fieldIDColumn).
				Description("The name of a text column to add, by which readers can tell repeats. It holds the `jms_message_id` metadata, or null where there is none.").
				Example("message_id").Default(""),
			service.NewStringField(fieldRegion).
				Description("The bucket's region. If it is empty, it comes from `endpoint` or from the server.").
				Example("eu-west-1").Default(""),
			service.NewBoolField(fieldPathStyle).
				Description("Whether the bucket goes in the URL's path even for Amazon, Google and Alibaba. For other servers it always does.").
				Example(true).Default(false).Advanced(),
		).
		Fields(fields.ScrubbingNumbers([]*service.ConfigField{
			aws.CredentialsField(),
			service.NewTLSField(fieldTLS).Description("TLS settings for an `https://` endpoint."),
		})...).
		Fields(encryptionFields()...).
		Fields(
			service.NewDurationField(fieldTimeout).
				Description("How long the upload of one object may take.").
				Example("10m").Default("2m").Advanced(),
			service.NewBatchPolicyField(fields.Batching).
				Description("How to gather messages into objects. With a `jms_input`, set the input's `batching` instead, which also sizes its window. "+
					"Always set a period: a batch that waits for a count can wait for ever."),
			service.NewIntField(fieldMaxInFlight).
				Description("How many batches may be uploaded at once.").
				Example(1).Default(4),
		).
		Example("A queue into a lake", "Writes a file for every 20,000 orders, 8 MiB or 30 seconds.", `
input:
  jms_input:
    urls: [ amqp://localhost:5672 ]
    destination: orders
    batching: { count: 20000, byte_size: 8388608, period: 30s }
output:
  s3_output:
    endpoint: https://s3.eu-west-1.amazonaws.com
    bucket: lake
    path: orders/
    compression: gzip
    id_column: message_id
`)
}
