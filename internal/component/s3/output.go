// Package s3 is the s3_output plugin.
package s3

import (
	"context"
	"errors"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/sync/errgroup"

	"github.com/benthos-jms/benthos-jms/internal/component/aws"
	"github.com/benthos-jms/benthos-jms/internal/component/batching"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/metrics"
)

func init() {
	const name = "s3_output"
	service.MustRegisterBatchOutput(name, fields.WithLint(name, spec(), func(r *fields.Reader) { readSettings(r) }), newOutput)
	inspect.Stores[name] = inspect.Store{Spec: spec(), Check: check}
}

// settings is a validated config.
type settings struct {
	bucket      *bucket
	path        []pathPart
	format      format
	maxInFlight int
}

// readSettings holds every rule of the output's config. It starts nothing, since lint and the jms
// command call it too.
func readSettings(r *fields.Reader) settings {
	r.AtStart().Check(aws.Credentials, fields.ScrubberFault())
	return settings{
		path:        readPath(r),
		format:      readFormat(r),
		maxInFlight: r.Number(fieldMaxInFlight, 1, maxBatchesInFlight),
		bucket:      readBucket(r),
	}
}

// uploadsPerBatch is how many objects of one batch are uploaded at once.
const uploadsPerBatch = 8

type output struct {
	settings
	log                        *service.Logger
	objects, bytes, namesTaken *service.MetricCounter
	takenWarning               sync.Once

	probing sync.Mutex
	// probed is set once we know whether the server refuses to overwrite, which is then in protects.
	probed, protects bool
}

func newOutput(conf *service.ParsedConfig, res *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
	r := &fields.Reader{Conf: conf}
	s := readSettings(r)
	if r.Err != nil {
		return nil, service.BatchPolicy{}, 0, r.Err
	}
	out, policy, err := batching.Apply(conf, &output{
		settings:   s,
		log:        res.Logger(),
		objects:    metrics.NewCounter(res.Metrics(), "s3_objects_written"),
		bytes:      metrics.NewCounter(res.Metrics(), "s3_bytes_written"),
		namesTaken: metrics.NewCounter(res.Metrics(), "s3_names_taken"),
	})
	return out, policy, s.maxInFlight, err
}

func (o *output) Connect(ctx context.Context) error {
	if _, err := o.bucket.inspect(ctx); err != nil {
		return err
	}
	o.log.Infof("Writing to %s at %s", o.bucket, o.bucket.host())
	return nil
}

// WriteBatch encodes every message before it uploads any, so that a poison message repeats no other.
func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	batch, err := asText(batch)
	if err != nil {
		return err
	}
	objects, err := divide(o.path, batch)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if object.content, err = o.format.encode(batch, object.messages); err != nil {
			return err
		}
	}
	uploads, ctx := errgroup.WithContext(ctx)
	uploads.SetLimit(uploadsPerBatch)
	for _, object := range objects {
		uploads.Go(func() error {
			if err := o.store(ctx, object); err != nil {
				return err
			}
			o.objects.Incr(1)
			o.bytes.Incr(int64(len(object.content)))
			return nil
		})
	}
	return uploads.Wait()
}

// store never overwrites. If the user's name is taken, the object goes beside it. To fail instead would stop
// the pipeline for good whenever a batch came again after a crash, and found its own first copy.
func (o *output) store(ctx context.Context, object *object) error {
	if object.name == "" {
		return o.bucket.put(ctx, object.directory+uniqueName()+o.format.extension, object.content, o.format.contentType)
	}
	protects, err := o.serverProtects(ctx, object.directory)
	if err != nil {
		return err
	}
	if protects {
		if err := o.bucket.putIfAbsent(ctx, object.directory+object.name, object.content, o.format.contentType); !errors.Is(err, errNameTaken) {
			return err
		}
		o.namesTaken.Incr(1)
		o.takenWarning.Do(func() {
			o.log.Warn("The path named an object that exists, so the batch goes beside it under a name with a suffix. " +
				"s3_names_taken counts these. End the path with / to have every name made for you")
		})
	}
	return o.bucket.put(ctx, object.directory+withUniqueSuffix(object.name), object.content, o.format.contentType)
}

// serverProtects asks once whether the server refuses to overwrite. It asks in a directory that the login needs anyway.
func (o *output) serverProtects(ctx context.Context, directory string) (protects bool, err error) {
	o.probing.Lock()
	defer o.probing.Unlock()
	if !o.probed {
		o.protects, err = o.bucket.refusesOverwrites(ctx, directory)
		if o.probed = err == nil; o.probed && !o.protects {
			o.log.Warn("The server ignores If-None-Match, so it would let one batch overwrite another. Every name that path gives will have a unique suffix")
		}
	}
	return o.protects, err
}

func (o *output) Close(context.Context) error {
	o.bucket.close()
	return nil
}

// check is the output's part in jms check.
func check(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	b := readSettings(r).bucket
	report := inspect.StoreReport{Target: b.String()}
	if r.Err != nil {
		return report, r.Err
	}
	defer b.close()
	report.Server = "S3 at " + b.host()
	found, err := b.inspect(ctx)
	if err != nil {
		return report, err
	}
	report.Guarantee = "at least once, an object per batch"
	report.Notes = []string{"only a write can show that the login may write"}
	if !found {
		report.Notes = []string{"the login may not list the bucket, so only a write can show that it exists and may be written"}
	}
	if r.Text(fieldIDColumn) == "" {
		report.Notes = append(report.Notes, "set id_column, unless the messages have a key of their own by which readers can tell repeats")
	}
	return report, nil
}
