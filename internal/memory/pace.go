// Package memory tunes the garbage collector of a program that asks for that, unless its user has.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// floor is the size to which any heap may grow. Starting up allocates about as much.
	floor = 16 << 20
	// cheapGrowth is as much as a heap may grow beyond half its size to save CPU.
	cheapGrowth = 96 << 20
	// roomyGrowth is how far a heap may grow while the program is busy, if it has asked for room.
	roomyGrowth = 24 << 20
	// busyInterval is the longest time between the collections of a busy program.
	busyInterval = time.Second
	// maxPercent gives that floor before the first collection, since Go's own is 4 MiB at 100.
	maxPercent = 400
	// step rounds the percentage, because each change of it stops the world.
	step = 10
)

// Pace chooses from now on how far the heap may grow between collections, unless GOGC is set.
//
// Go lets the heap double, which suits neither end of our range. A quiet service has so small a heap that it would
// collect six times as it starts, and then often enough to set its p99 latency. A window of large messages would take
// twice its size, though bodies hold no pointers and cost a collection next to nothing.
var Pace = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		pace(0, maxPercent)
	}
})

var roomy atomic.Bool

// FavourSpeed spends some memory on fewer collections, for as long as the program is busy. It is for work that makes much
// garbage, as parsing does, and for a config that has itself asked for speed.
func FavourSpeed() { roomy.Store(true) }

// pace sets the percentage by which the heap may grow, and sets it again after every collection.
func pace(old, percent int) {
	if percent != old {
		debug.SetGCPercent(percent)
	}
	began := time.Now()
	runtime.AddCleanup(new([32]byte), func(old int) {
		sizes := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(sizes)
		pace(old, percentFor(sizes[0].Value.Uint64(), sizes[1].Value.Uint64(), roomy.Load() && time.Since(began) < busyInterval))
	}, percent)
}

// percentFor lets a heap grow by half, or to the floor. Pointers are what makes a collection costly, so a heap with
// many keeps Go's own pace for as long as that takes little memory.
func percentFor(live, withPointers uint64, wantsRoom bool) int {
	growth := max(live/2, floor-min(live, floor))
	if wantsRoom {
		growth = max(growth, roomyGrowth)
	}
	if withPointers > floor {
		growth = max(growth, min(live, cheapGrowth))
	}
	return int(min(100*growth/max(live, 1), maxPercent)) / step * step
}
