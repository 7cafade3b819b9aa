package chaos

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

const replicaPrefix = "replica-"

// replicaName is what a replica calls itself to a database or to Kafka, in the first bytes of each connection.
func replicaName(replica int) string { return replicaPrefix + strconv.Itoa(replica) }

// A watcher is given every chunk of one proxy, in order, and says what it shows.
type watcher func(harness.Chunk) []moment

// A tap is a proxy that knows which replica has each connection, and how far its commit has come.
type tap struct {
	*harness.Proxy
	moments watcher
	// owner is called only under the proxy's lock. It reports false until the connection has shown whose it is.
	owner func(harness.Chunk) (replica int, known bool)
}

// taps are all the ways from the replicas to one end of a run.
type taps []tap

// sharedTap is for a server to which the replicas give their names.
func sharedTap(proxy *harness.Proxy, moments watcher) tap {
	owners := map[int]int{}
	return tap{proxy, moments, func(c harness.Chunk) (int, bool) {
		if _, known := owners[c.Conn]; !known {
			if _, name, _ := bytes.Cut(c.Data, []byte(replicaPrefix)); len(name) > 0 {
				owners[c.Conn] = int(name[0] - '0')
			}
		}
		replica, known := owners[c.Conn]
		return replica, known
	}}
}

// ownTaps is for a broker, and gives each replica a proxy of its own, at its index.
func ownTaps(open func() (*harness.Proxy, watcher)) (all taps) {
	for replica := range sinkReplicas {
		proxy, moments := open()
		all = append(all, tap{proxy, moments, func(harness.Chunk) (int, bool) { return replica, true }})
	}
	return all
}

// tell has the taps tell the trap what they see.
func (all taps) tell(tr *trap) {
	for _, tp := range all {
		tp.Hook(func(c harness.Chunk) harness.Verdict {
			if replica, known := tp.owner(c); known {
				return tr.pass(replica, tp.moments(c)...)
			}
			return harness.Pass
		})
	}
}

func (all taps) cut(replica int) {
	for _, tp := range all {
		tp.CutWhere(tp.ownedBy(replica))
	}
}

func (all taps) abandon(replica int) {
	for _, tp := range all {
		tp.AbandonWhere(tp.ownedBy(replica))
	}
}

func (tp tap) ownedBy(replica int) func(conn int) bool {
	return func(conn int) bool {
		owner, known := tp.owner(harness.Chunk{Conn: conn})
		return known && owner == replica
	}
}

// A sign reports whether a chunk holds some request or reply.
type sign func(harness.Chunk) bool

func text(mark string) sign { return marked(harness.TextMark(mark)) }

func marked(mark harness.Mark) sign { return func(c harness.Chunk) bool { return mark.In(c.Data) } }

func anything(harness.Chunk) bool { return true }

func holds(c harness.Chunk, text string) bool { return bytes.Contains(c.Data, []byte(text)) }

// kafkaRequest is the sign of a replica's request of that kind.
func kafkaRequest(key kmsg.Key) sign {
	// A request starts with its size, its key, its version, its number, and the length of its client's id.
	const keyAt, clientAt = 4, 14
	return func(c harness.Chunk) bool {
		return len(c.Data) > clientAt && bytes.HasPrefix(c.Data[clientAt:], []byte(replicaPrefix)) &&
			kmsg.Key(binary.BigEndian.Uint16(c.Data[keyAt:])) == key
	}
}

// exchange watches for a request, which shows one moment, and then for its reply, which shows another.
func exchange(request sign, asked moment, reply sign, answered moment) watcher {
	awaited := map[int]bool{}
	return func(c harness.Chunk) []moment {
		switch {
		case c.Direction == harness.ToBroker && request(c):
			awaited[c.Conn] = true
			return []moment{asked}
		case c.Direction == harness.ToClient && awaited[c.Conn] && reply(c):
			delete(awaited, c.Conn)
			return []moment{answered}
		}
		return nil
	}
}

// storeWatcher watches for a claim, and for a commit and its reply. One chunk may hold both requests.
func storeWatcher(claim, commit, reply sign) watcher {
	commits := exchange(commit, committing, reply, committed)
	return func(c harness.Chunk) []moment {
		if c.Direction == harness.ToBroker && claim(c) {
			return append([]moment{claiming}, commits(c)...)
		}
		return commits(c)
	}
}
