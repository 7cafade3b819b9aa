package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
)

// revokeGrace is how long a rebalance waits for the pipeline to answer, which saves repeats.
const revokeGrace = 5 * time.Second

var (
	errRevoked = fmt.Errorf("the group gave partitions to another member, and the pipeline did not answer within %v", revokeGrace)
	errLost    = errors.New("this member has lost its place in the group, as happens after session_timeout with no word from it")
)

func (r *Reader) onAssigned(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	for _, topic := range slices.Sorted(maps.Keys(partitions)) {
		r.config.Log.Infof("Receiving from the partitions %v of the topic %q, in the group %q", slices.Sorted(slices.Values(partitions[topic])), topic, r.config.Group)
	}
}

// onRevoked finishes and commits what it can of the partitions that are about to go to another member.
func (r *Reader) onRevoked(ctx context.Context, _ *kgo.Client, partitions map[string][]int32) {
	<-r.ready
	ids := idsOf(partitions)
	if len(ids) == 0 {
		return
	}
	var holder *session
	r.change(func() {
		if r.progress.revoke(ids) {
			holder = r.session
		}
	})
	if holder != nil {
		holder.intake.Yield(engine.OnceAnswered)
		grace, cancel := context.WithTimeout(ctx, revokeGrace)
		defer cancel()
		if !r.await(grace, func() bool { return r.session != holder }) {
			holder.end(errRevoked)
		}
	}
	if err := r.commit(ctx); err != nil && ctx.Err() == nil {
		r.config.Log.Warnf("Some records will be read again, since their offsets could not be committed before a rebalance: %v", err)
	}
	r.drop(ids)
}

// onLost forgets partitions that another member may be reading already.
func (r *Reader) onLost(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	r.drop(idsOf(partitions))
	r.member.lost()
}

// drop ends the session if it has records of the partitions, since the engine would go on running those.
func (r *Reader) drop(ids []partitionID) {
	r.committing.Lock()
	defer r.committing.Unlock()
	r.change(func() {
		if r.progress.drop(ids) {
			r.session.end(errLost)
		}
	})
}

func idsOf(partitions map[string][]int32) (ids []partitionID) {
	for topic, numbers := range partitions {
		for _, number := range numbers {
			ids = append(ids, partitionID{topic, number})
		}
	}
	return ids
}
