package shape

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// flagsAfter has Benthos run processors twice on a batch whose second message is no number, as a retry
// would. It reports whether some message came out flagged both times.
func flagsAfter(t *testing.T, processors string) bool {
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetLoggerYAML("level: none"))
	require.NoError(t, builder.AddCacheYAML("{ label: results, memory: {} }"))
	require.NoError(t, builder.AddProcessorYAML(parts.Replace("processors: [ "+processors+" ]")))
	send, err := builder.AddBatchProducerFunc()
	require.NoError(t, err)
	flagged := make(chan bool, 2)
	require.NoError(t, builder.AddBatchConsumerFunc(func(_ context.Context, batch service.MessageBatch) error {
		flagged <- slices.ContainsFunc(batch, func(msg *service.Message) bool { return msg.GetError() != nil })
		return nil
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- stream.Run(t.Context()) }()
	for range 2 {
		require.NoError(t, send(t.Context(), service.MessageBatch{service.NewMessage([]byte("1")), service.NewMessage([]byte("2\nx"))}))
	}
	require.NoError(t, stream.Stop(t.Context()))
	require.NoError(t, <-ended)
	firstTime, secondTime := <-flagged, <-flagged
	return firstTime && secondTime
}

func TestAFailureThatBenthosUnflagsIsFoundAndItsFixWorks(t *testing.T) {
	const (
		parse  = "{ mapping: root = content().number() }, "
		guard  = "{ " + failFirst + " }, "
		lines  = "{ unarchive: { format: lines } }, "
		gather = "{ mapping: 'root = if batch_index() == 0 { content().string().from_all() } else { deleted() }' }"
		retry  = "{ retry: { processors: [ { noop: {} } ] } }"
		cached = "{ cached: { cache: results, key: '${! content() }', %s processors: [ " + parse + " ] } }"
	)
	for processors, want := range map[string]*rule{
		parse + "ARCHIVE": failureMerged,
		parse + "{ select_parts: { parts: [ 0 ] } }": failureMerged,
		parse + gather: failureMerged,
		parse + "{ switch: [ { check: errored(), processors: [ { noop: {} } ] } ] }, ARCHIVE": failureMerged,
		guard + parse + "ARCHIVE":                                                        failureMerged,
		"{ for_each: [ " + lines + parse + "ARCHIVE ] }":                                 failureMerged,
		"{ try: [ " + lines + parse + "ARCHIVE ] }":                                      failureMerged,
		"{ branch: { processors: [ { for_each: [ " + lines + parse + "ARCHIVE ] } ] } }": failureMerged,
		parse + retry:           failureCleared,
		fmt.Sprintf(cached, ""): failureCached,

		parse + guard + "ARCHIVE":                                                nil,
		parse + guard + "{ select_parts: { parts: [ 0 ] } }":                     nil,
		parse + guard + gather:                                                   nil,
		"ARCHIVE, " + parse:                                                      nil,
		"{ try: [ " + parse + "ARCHIVE ] }":                                      nil,
		"{ try: [ " + parse + retry + " ] }":                                     nil,
		parse + "{ try: [ " + retry + " ] }":                                     nil,
		parse + "{ branch: { processors: [ " + retry + " ] } }":                  nil,
		fmt.Sprintf(cached, "skip_on: errored(),"):                               nil,
		parse + lines + "{ insert_part: {} }, { compress: { algorithm: gzip } }": nil,
	} {
		assert.Equal(t, want == nil, flagsAfter(t, processors), "Benthos keeps the flag: %s", processors)
		for _, sections := range []string{
			"pipeline: { processors: [ %s ] }; output: { reject_errored: JOIN }",
			"input: { jms_input: { batching: { POLICY, processors: [ %s ] } } }; output: { reject_errored: JOIN }",
		} {
			s := Of(configOf(t, fmt.Sprintf(sections, processors)))
			if want == nil {
				assert.Empty(t, s.Findings, processors)
			} else if assert.Len(t, s.Findings, 1, processors) {
				assert.Same(t, want, s.Findings[0].rule, processors)
				assert.Equal(t, want.guarantee, s.Guarantee("output.reject_errored"), processors)
			}
		}
	}
}

func TestFailuresBeforeAMerge(t *testing.T) {
	const rejected = " ] }; output: { reject_errored: JOIN }"
	merged := []found{{failureMerged, "pipeline.processors.1"}}
	checkFindings(t, map[string][]found{
		"pipeline: { processors: [ MAP, { http: { batch_as_multipart: true } }" + rejected: merged,
		"pipeline: { processors: [ MAP, ARCHIVE, { catch: [] } ] }":                        merged,
		"pipeline: { processors: [ { mapping: 'meta why = error()' }, ARCHIVE ] }; " +
			"output: { switch: { cases: [ { check: errored(), output: SEND } ] } }": merged,
		"pipeline: { processors: [ MAP, { " + failFirst + " }, ARCHIVE ] }": {{failureAcked, firstProcessor}},

		"pipeline: { processors: [ MAP, { catch: [] }, ARCHIVE" + rejected:                                              nil,
		"pipeline: { processors: [ MAP, { mapping: 'root = if errored() { deleted() }' }, ARCHIVE" + rejected:           nil,
		"pipeline: { processors: [ MAP, { mapping: 'root = if errored() { 0 }' }, ARCHIVE ] }":                          nil,
		"pipeline: { processors: [ MAP, { switch: [ { check: errored(), processors: [ { retry: {} } ] } ] }" + rejected: nil,
		"pipeline: { processors: [ MAP ] }; output: { reject_errored: { processors: [ ARCHIVE ], jms_output: {} } }":    nil,
		"input: { stdin: {} }; pipeline: { processors: [ MAP, ARCHIVE ] }; output: SEND":                                nil,
	})
}

func TestLookingAtAFailureLeavesItsFlag(t *testing.T) {
	fannedOut := func(processor string) string {
		return "output: { broker: { outputs: [ JOIN, { processors: [ MAP, " + processor + " ], reject_errored: JOIN } ] } }"
	}
	retried := []found{{retriedAboveJoin, "output"}}
	checkFindings(t, map[string][]found{
		fannedOut("{ switch: [ { check: errored(), processors: [ { log: {} } ] } ] }"):              retried,
		fannedOut("{ mapping: 'meta why = error()' }"):                                              retried,
		fannedOut("{ switch: [ { check: errored() && this.eu, processors: [ { catch: [] } ] } ] }"): retried,
		fannedOut("{ try: [ { catch: [] } ] }"):                                                     retried,
		"pipeline: { processors: [ MAP ] }; output: { retry: { output: { switch: { cases: [ " +
			"{ check: errored() && this.eu, output: JOIN }, { output: { reject_errored: JOIN } } ] } } } }": retried,

		fannedOut("{ catch: [] }"): nil,
		fannedOut("{ switch: [ { check: errored(), processors: [ { catch: [] } ] } ] }"):                                       nil,
		"pipeline: { processors: [ MAP ] }; output: { reject_errored: { broker: { outputs: [ { reject_errored: JOIN } ] } } }": nil,
	})
}
