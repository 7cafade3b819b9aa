package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestRegistrySchemaOfOnlyBytesGoesToAndFromConfluentsClient(t *testing.T) {
	t.Parallel()
	registry, topic := harness.SharedRegistry(t), harness.Name(t)
	registerChain(t, registry, sr.TypeAvro, topic, "", `{ "type": "bytes" }`)
	ours, theirs := exchange(t, harness.Confluent{URL: registry.URL(), Type: sr.TypeAvro, Topic: topic}, "", spelling{`"AmE="`, `b'\x02a'`})
	assert.Equal(t, theirs, ours)
}
