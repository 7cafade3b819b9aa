package kafka

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// membership notices that a member has been out of its group, where franz-go does not say so.
//
// If the group has forgotten a member that asks to join again, franz-go takes a new id and keeps its partitions. Others may
// have read those meanwhile, so the member would repeat their records, and commit offsets behind theirs. To refuse the
// assignment makes franz-go report the partitions as lost, and join afresh.
type membership struct {
	kgo.GroupBalancer
	// current gives the id that the group has last given this member.
	current func() string
	// holder is the id under which the partitions were assigned. It is nil once they have been lost.
	holder atomic.Pointer[string]
}

// ParseSyncAssignment implements kgo.GroupBalancer. franz-go calls it at the end of each rebalance.
func (m *membership) ParseSyncAssignment(assignment []byte) (map[string][]int32, error) {
	id := m.current()
	m.holder.CompareAndSwap(nil, &id)
	if err := m.verify(id); err != nil {
		return nil, err
	}
	return m.GroupBalancer.ParseSyncAssignment(assignment)
}

// verify fails unless a request under that id speaks for the partitions that the reader has.
func (m *membership) verify(id string) error {
	if holder := m.holder.Load(); holder == nil || *holder != id {
		return errLost
	}
	return nil
}

// lost must be called only once the partitions have been dropped.
func (m *membership) lost() { m.holder.Store(nil) }
