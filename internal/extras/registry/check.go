package registry

import (
	"context"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/schemas"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
)

// checkEncoder is the encoder's part in jms check.
func checkEncoder(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	e := readEncoder(r)
	if r.Err != nil {
		return inspect.StoreReport{}, r.Err
	}
	return check(ctx, e.config, schemas.Key{Subject: e.fixed})
}

// checkDecoder is the decoder's part in jms check.
func checkDecoder(ctx context.Context, conf *service.ParsedConfig) (inspect.StoreReport, error) {
	r := &fields.Reader{Conf: conf}
	d := readDecoder(r)
	if r.Err != nil {
		return inspect.StoreReport{}, r.Err
	}
	return check(ctx, d.config, schemas.Key{ID: d.defaultID})
}

// check compiles the schema that a config names. The key is zero if it names none.
func check(ctx context.Context, config schemas.Config, key schemas.Key) (inspect.StoreReport, error) {
	report := inspect.StoreReport{Server: "schema registry at " + config.URL.Host, Target: inspect.PerMessage}
	registry := schemas.New(config)
	defer registry.Close()
	if key == (schemas.Key{}) {
		return report, registry.Ping(ctx)
	}
	report.Target = key.String()
	s, err := registry.Get(ctx, key)
	if err != nil {
		return report, err
	}
	if s.Encrypts && key.Subject != "" {
		return report, errEncrypts(key)
	}
	report.Guarantee = fmt.Sprintf("exact values, by schema %d (%v)", s.ID, s.Format)
	return report, nil
}
