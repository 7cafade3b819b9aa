// Package otlp registers the tracer open_telemetry_collector. Only cmd imports it, because Redpanda
// Connect has one of this name, whose fields ours shares.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const (
	// queuedSpans is how many spans may wait for each collector before more are dropped. All the spans
	// of an epoch end together, and those of a large one would overflow the SDK's default of 2,048.
	queuedSpans = 16384
	// flushTimeout keeps a collector that is down from using up the whole of shutdown_timeout.
	flushTimeout = 3 * time.Second
)

func init() {
	service.MustRegisterOtelTracerProvider("open_telemetry_collector", spec(), newProvider)
}

func spec() *service.ConfigSpec {
	collectors := func(name, example string) *service.ConfigField {
		return service.NewObjectListField(name,
			service.NewStringField("address").Description("The collector's host and port.").Example(example),
			service.NewBoolField("secure").Description("Connect with TLS.").Default(false),
		).Default([]any{})
	}
	return service.NewConfigSpec().
		Summary("Sends spans over OTLP, to each of the collectors.").
		Description("OpenTelemetry's variables apply, such as `OTEL_EXPORTER_OTLP_HEADERS` and `OTEL_EXPORTER_OTLP_CERTIFICATE`.").
		Fields(
			service.NewStringField("service").Description("The name of this service in traces.").Default("benthos"),
			collectors("http", "localhost:4318").Description("Collectors to reach over HTTP."),
			collectors("grpc", "localhost:4317").Description("Collectors to reach over gRPC."),
			service.NewStringMapField("tags").Description("Attributes of the resource that every span belongs to.").Default(map[string]any{}),
			service.NewObjectField("sampling",
				service.NewBoolField("enabled").Description("Record only some of the traces that start here.").Default(false),
				service.NewFloatField("ratio").Description("The share of them to record, from 0 to 1.").Example(0.01).Optional(),
			).Description("Which traces to record. A message that arrives with a trace follows its sender's choice."),
		)
}

func newProvider(conf *service.ParsedConfig) (trace.TracerProvider, error) {
	clients, clientsErr := readClients(conf)
	sampler, samplerErr := readSampler(conf.Namespace("sampling"))
	origin, originErr := readResource(conf)
	if err := errors.Join(clientsErr, samplerErr, originErr); err != nil {
		return nil, err
	}
	p := &provider{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSampler(sampler), sdktrace.WithResource(origin)),
		log:            conf.Resources().Logger(),
	}
	// The SDK reports a failed export only to this handler, which is one for the whole process.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(p.warn))
	for _, client := range clients {
		exporter, err := otlptrace.New(context.Background(), client) // This does not wait for a connection.
		if err != nil {
			return nil, errors.Join(err, p.Shutdown(context.Background()))
		}
		queue := sdktrace.NewBatchSpanProcessor(exporter, sdktrace.WithMaxQueueSize(queuedSpans))
		p.RegisterSpanProcessor(queue)
		p.queues = append(p.queues, queue)
	}
	return p, nil
}

func readClients(conf *service.ParsedConfig) ([]otlptrace.Client, error) {
	overHTTP, httpErr := readURLs(conf, "http")
	overGRPC, grpcErr := readURLs(conf, "grpc")
	if err := errors.Join(httpErr, grpcErr); err != nil {
		return nil, err
	}
	var clients []otlptrace.Client
	for _, u := range overHTTP {
		clients = append(clients, otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(u+"/v1/traces")))
	}
	for _, u := range overGRPC {
		clients = append(clients, otlptracegrpc.NewClient(otlptracegrpc.WithEndpointURL(u)))
	}
	if len(clients) == 0 {
		return nil, errors.New("name a collector under http or grpc")
	}
	return clients, nil
}

// readURLs gives each collector a scheme. Without one, an http:// in OTEL_EXPORTER_OTLP_ENDPOINT would overrule secure.
func readURLs(conf *service.ParsedConfig, protocol string) ([]string, error) {
	collectors, err := conf.FieldObjectList(protocol)
	if err != nil {
		return nil, err
	}
	urls := make([]string, len(collectors))
	for i, collector := range collectors {
		address, addressErr := collector.FieldString("address")
		secure, secureErr := collector.FieldBool("secure")
		if err := errors.Join(addressErr, secureErr); err != nil {
			return nil, err
		}
		urls[i] = "http://" + address
		if secure {
			urls[i] = "https://" + address
		}
		if u, err := url.Parse(urls[i]); err != nil || address == "" || u.Host != address {
			return nil, fmt.Errorf("%s[%d].address must be a host and port with no scheme or path, such as localhost:4318; for TLS, set secure", protocol, i)
		}
	}
	return urls, nil
}

func readSampler(conf *service.ParsedConfig) (sdktrace.Sampler, error) {
	if enabled, err := conf.FieldBool("enabled"); err != nil || !enabled {
		return sdktrace.ParentBased(sdktrace.AlwaysSample()), err
	}
	ratio, err := conf.FieldFloat("ratio")
	if err != nil || ratio < 0 || ratio > 1 {
		return nil, errors.New("sampling is enabled, so sampling.ratio must be a number from 0 to 1")
	}
	return sdktrace.ParentBased(sdktrace.TraceIDRatioBased(ratio)), nil
}

func readResource(conf *service.ParsedConfig) (*resource.Resource, error) {
	name, nameErr := conf.FieldString("service")
	tags, tagsErr := conf.FieldStringMap("tags")
	attributes := []attribute.KeyValue{attribute.String("service.name", name), attribute.String("service.version", conf.EngineVersion())}
	for key, value := range tags {
		attributes = append(attributes, attribute.String(key, value)) // The last value of a key wins.
	}
	return resource.NewSchemaless(attributes...), errors.Join(nameErr, tagsErr)
}

// provider is the SDK's, with a stop that no collector can hold up.
type provider struct {
	*sdktrace.TracerProvider
	queues []sdktrace.SpanProcessor
	log    *service.Logger
}

// Shutdown sends the spans that still wait. Benthos calls it once the streams have stopped. The SDK would
// take the collectors in turn, so that one which is down left no time for the next.
func (p *provider) Shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	var flushes sync.WaitGroup
	for _, queue := range p.queues {
		flushes.Go(func() {
			if err := queue.Shutdown(ctx); err != nil {
				p.warn(fmt.Errorf("a collector did not take the last of them in time: %w", err))
			}
		})
	}
	flushes.Wait()
	return nil
}

func (p *provider) warn(err error) { p.log.Warnf("Spans are lost: %v", err) }
