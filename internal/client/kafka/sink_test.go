package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/claims"
	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

func TestAClaimNamesTheTopicsThatItsMessagesChose(t *testing.T) {
	work := sink.Work{IDs: []sink.ID{{1}}, Writes: []sink.Write{&Record{Topic: "b"}, &Record{Topic: "a"}, &Record{Topic: "b"}}}
	var config SinkConfig
	// This is a stored format.
	assert.Equal(t, []kgo.RecordHeader{{Key: "topics", Value: []byte("a,b")}}, config.claimRecord(claims.NewKey(), work).Headers)
	config.Topic = "b"
	assert.Empty(t, config.claimRecord(claims.NewKey(), work).Headers)
}

func TestAFailureIsBlamedOnAMessageOnlyIfItCouldHaveCausedIt(t *testing.T) {
	for _, c := range []struct {
		cause       *kerr.Error
		topic       string // It is empty if each message chooses its own.
		outcome     sink.Outcome
		mayBeOutage bool
	}{
		{kerr.MessageTooLarge, "orders", sink.Refused, false},
		{kerr.MessageTooLarge, "", sink.Refused, false},
		{kerr.UnknownTopicOrPartition, "orders", sink.Unavailable, false},
		{kerr.UnknownTopicOrPartition, "", sink.Refused, true},
		{kerr.TopicAuthorizationFailed, "orders", sink.Unavailable, false},
		{kerr.TopicAuthorizationFailed, "", sink.Refused, true},
		{kerr.NotEnoughReplicas, "", sink.Unavailable, false},
		{kerr.InvalidTimestamp, "orders", sink.Unavailable, false},
	} {
		err := Producing{Topic: c.topic}.blameTopic((&client{}).explain(c.cause, "orders"))
		assert.Equal(t, sink.Result{Outcome: c.outcome, Err: err, MayBeOutage: c.mayBeOutage}, resultOf(err), "%s, topic %q", c.cause.Message, c.topic)
	}
}
