package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestHangingRecordsAreAbortedOnlyIfTheyCannotHaveBeenCommitted(t *testing.T) {
	// The ids are kept by the cluster and read by later releases.
	const ours, older = "jms-claims-a-X:2", "jms-claims-a-X"
	for _, c := range []struct {
		id, state string
		want      remedy
	}{
		{ours, "Ongoing", wait},
		{ours, "PrepareCommit", wait},
		{ours, "PrepareAbort", wait},
		{ours, "", wait},
		{ours, "CompleteCommit", commit},
		{ours, "CompleteAbort", abort},
		{ours, "Empty", abort},

		{older, "Ongoing", wait},
		{older, "CompleteCommit", unknown},
		{older, "CompleteAbort", unknown},
		{older, "Empty", unknown},
	} {
		assert.Equal(t, c.want, remedyFor(kadm.DescribedTransaction{TxnID: c.id, State: c.state}), "%+v", c)
	}
}

func TestMarkersAreWatchedFromKafka43(t *testing.T) {
	for release, want := range map[string]bool{"v3.9": false, "v4.1": false, "v4.2": false, "v4.3": true, "v4.4": true} {
		var response kmsg.ApiVersionsResponse
		kversion.FromString(release).EachMaxKeyVersion(func(key, version int16) {
			response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: version})
		})
		assert.Equal(t, want, from43(&response), release)
	}
}
