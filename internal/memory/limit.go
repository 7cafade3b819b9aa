package memory

import (
	"math"
	"os"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// These are percentages of the container's limit.
const (
	// ownShare leaves room for the binary's pages, the sockets' buffers and a collection that is under way.
	ownShare = 85
	// jvmShare is a quarter for a JVM's heap, which is its default in a container, and the rest for its code and threads.
	jvmShare = 35
	// leastShare keeps many JVMs, which seldom fill their heaps, from making this process collect without pause.
	leastShare = 25
)

// budget divides a container's memory between this process and its JVMs.
type budget struct {
	mu sync.Mutex
	// container is 0 unless the limit of Go's runtime is ours to set.
	container uint64
	jvms      int
}

var process budget

// Limit has the collector work harder as the process nears the limit of its container. It does nothing if there is no
// such limit, or if GOMEMLIMIT or the program has set one.
func Limit() { process.limitTo(memlimit.FromCgroup) }

// MakeRoomForJVM lowers that limit until the returned function is called.
func MakeRoomForJVM() (exited func()) {
	process.addJVMs(1)
	return func() { process.addJVMs(-1) }
}

func (b *budget) limitTo(container memlimit.Provider) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if os.Getenv("GOMEMLIMIT") != "" || debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	if bytes, err := container(); err == nil {
		b.container = bytes
		b.apply()
	}
}

func (b *budget) addJVMs(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.jvms += n
	b.apply()
}

func (b *budget) apply() {
	if b.container > 0 {
		debug.SetMemoryLimit(int64(b.container/100) * int64(max(ownShare-b.jvms*jvmShare, leastShare)))
	}
}
