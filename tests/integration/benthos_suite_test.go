package integration

import (
	"fmt"
	"strings"
	"testing"

	suite "github.com/redpanda-data/benthos/v4/public/service/integration"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// Benthos's own stream tests, less those that assume offsets or settling message by message.
func TestBenthosStreamSuite(t *testing.T) {
	onOneTarget(t, onEveryTarget, func(t *testing.T, tg harness.Target) {
		template := fmt.Sprintf(`
output:
  jms_output:
    %[1]s
    max_in_flight: $MAX_IN_FLIGHT
    metadata: { exclude_prefixes: [ $OUTPUT_META_EXCLUDE_PREFIX ] }
    batching: { count: $OUTPUT_BATCH_COUNT }
input:
  jms_input:
    %[1]s
    batching: { count: $INPUT_BATCH_COUNT }
`, fmt.Sprintf("urls: [ %q ]\n    destination: %s_$ID", tg.URL(), harness.Name(t)))
		suite.StreamTests(
			suite.StreamTestOpenClose(),
			suite.StreamTestMetadata(),
			suite.StreamTestMetadataFilter(),
			suite.StreamTestSendBatch(10),
			suite.StreamTestSendBatches(10, 10, 4),
			suite.StreamTestSendBatchCount(10),
			suite.StreamTestReceiveBatchCount(10),
			suite.StreamTestStreamSequential(100),
		).Run(t, template, suite.StreamTestOptMaxInFlight(4))

		// These count each batch as one message, and one of them holds 50 unacked.
		singly := strings.Replace(template, "$INPUT_BATCH_COUNT }", "1 }\n    max_in_flight_messages: 500", 1)
		suite.StreamTests(suite.StreamTestStreamParallel(100), suite.StreamTestStreamParallelLossy(100)).
			Run(t, singly, suite.StreamTestOptMaxInFlight(4))
		suite.StreamTests(suite.StreamTestStreamParallelLossyThroughReconnect(100)).Run(t, singly, suite.StreamTestOptAllowDupes())
		suite.StreamTests(suite.StreamTestStreamSaturatedUnacked(100)).Run(t, singly)
	})
}
