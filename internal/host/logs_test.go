package host

import (
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type countedText struct{ times *int }

func (c countedText) String() string {
	*c.times++
	return "text"
}

func TestALineBelowTheLevelIsNotEvenFormatted(t *testing.T) {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("{ level: info, file: { path: "+t.TempDir()+"/log } }"))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, MaskLogs(stream))

	log, times := stream.Resources().Logger().With("label", "orders"), 0
	log.Tracef("%v", countedText{&times})
	log.Debugf("%v", countedText{&times})
	assert.Zero(t, times)
	log.Infof("%v", countedText{&times})
	assert.Equal(t, 1, times)
}
