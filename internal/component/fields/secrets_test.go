package fields

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
)

func TestAScrubberThatWasNotRepairedIsNoticed(t *testing.T) {
	assert.NoError(t, ScrubberFault())
	unrepaired := func(fields []*service.ConfigField) []*service.ConfigField { return fields }
	assert.ErrorContains(t, tryScrubbing(unrepaired), "would show a secret", "if Benthos has mended its scrubber, delete secrets.go")
}
