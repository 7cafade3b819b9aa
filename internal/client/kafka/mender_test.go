package kafka

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

func TestHangingRecordsAreAbortedOnlyIfTheyCannotHaveBeenCommitted(t *testing.T) {
	// The ids, and the timeouts that pledge them, are kept by the cluster and read by later releases.
	const ours, older, ordinary, pledged = "jms-claims-a-X:2", "jms-claims-a-X", 10_000, 899_997
	for _, c := range []struct {
		id, state string
		timeout   int32
		want      remedy
	}{
		{ours, "Ongoing", ordinary, wait},
		{ours, "PrepareCommit", ordinary, wait},
		{ours, "PrepareAbort", ordinary, wait},
		{ours, "", 0, wait},
		{ours, "CompleteCommit", ordinary, pledge},
		{ours, "CompleteAbort", ordinary, abort},
		{ours, "Empty", ordinary, abort},

		{ours, "Empty", pledged, commit},
		{ours, "Empty", 9_997, commit},
		{ours, "Ongoing", pledged, commit},
		{ours, "PrepareCommit", pledged, wait},
		{ours, "CompleteCommit", pledged, commit},
		{ours, "CompleteAbort", pledged, commit},

		{older, "Ongoing", ordinary, wait},
		{older, "CompleteCommit", ordinary, unknown},
		{older, "CompleteAbort", ordinary, unknown},
		{older, "Empty", ordinary, unknown},
	} {
		assert.Equal(t, c.want, remedyFor(kadm.DescribedTransaction{TxnID: c.id, State: c.state, TimeoutMillis: c.timeout}), "%+v", c)
	}
}

func TestNoConfigLooksLikeAPledge(t *testing.T) {
	for _, timeout := range pledgeTimeouts {
		var x transactor
		x.config.Timeout = timeout
		assert.NotContains(t, pledgeTimeouts, x.timeout())
		assert.Less(t, timeout-x.timeout(), 10*time.Millisecond)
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
