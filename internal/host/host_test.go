package host

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
)

func TestBenthosStillShowsAComponentsPath(t *testing.T) {
	_, found := PathOf(service.MockResources())
	assert.True(t, found, "the hook that PathOf uses has changed")
}
