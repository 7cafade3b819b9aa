package requester

import (
	"sync"
	"time"
)

// assignedIDs matches replies by the message ids that a vendor's client gave their requests. Such an id is known
// only once the send has been answered, and a quick reply can come before that.
type assignedIDs struct {
	mu    sync.Mutex
	keys  map[string]string // the key of each waiting call, by its request's id
	early []earlyReply      // oldest first
}

type earlyReply struct {
	id      string
	result  Result
	arrived time.Time
}

// assign records the id of a call's request, and gives its reply if that has come already.
func (a *assignedIDs) assign(id, key string) (reply Result, come bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, e := range a.early {
		if e.id == id {
			a.early = append(a.early[:i], a.early[i+1:]...)
			return e.result, true
		}
	}
	if a.keys == nil {
		a.keys = map[string]string{}
	}
	a.keys[id] = key
	return Result{}, false
}

// find gives the key of the call that a reply answers. If there is none yet, it gives "" and keeps the reply for
// as long as a call can wait.
func (a *assignedIDs) find(id string, reply Result, timeout time.Duration) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if key, known := a.keys[id]; known {
		return key
	}
	for len(a.early) > 0 && time.Since(a.early[0].arrived) > timeout {
		a.early[0], a.early = earlyReply{}, a.early[1:]
	}
	a.early = append(a.early, earlyReply{id, reply, time.Now()})
	return ""
}

func (a *assignedIDs) forget(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.keys, id)
}
