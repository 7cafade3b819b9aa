package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAClusterIsOldUnlessItsTransactionsHaveEpochsOfTheirOwn(t *testing.T) {
	for level, old := range map[int16]bool{0: true, 1: true, 2: false} {
		features := []kmsg.ApiVersionsResponseFinalizedFeature{{Name: "metadata.version", MaxVersionLevel: 20}}
		if level > 0 {
			features = append(features, kmsg.ApiVersionsResponseFinalizedFeature{Name: "transaction.version", MaxVersionLevel: level})
		}
		assert.Equal(t, old, surveyOf(&kmsg.ApiVersionsResponse{FinalizedFeatures: features}).Before4, level)
	}
}
