package requester

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

func TestAReplyMayComeBeforeItsRequestsIDIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ids assignedIDs
		reply := Result{Reply: &message.Message{}}
		assert.Empty(t, ids.find("ID:1", reply, time.Second))
		got, come := ids.assign("ID:1", "first")
		assert.True(t, come)
		assert.Same(t, reply.Reply, got.Reply)

		_, come = ids.assign("ID:2", "second")
		assert.False(t, come)
		assert.Equal(t, "second", ids.find("ID:2", reply, time.Second))
		ids.forget("ID:2")

		ids.find("ID:2", reply, time.Second) // This one is late, and nobody will ask for it.
		time.Sleep(2 * time.Second)
		ids.find("ID:3", reply, time.Second)
		assert.Len(t, ids.early, 1)
		assert.Empty(t, ids.keys)
	})
}
