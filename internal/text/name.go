package text

import (
	"hash/maphash"
	"sync/atomic"
)

// longestName bounds the memory that recentNames can hold.
const longestName = 64

var (
	recentNames [4096]atomic.Pointer[string]
	nameSeed    = maphash.MakeSeed()
)

// Name gives the key of an object, or the name of an element, as a string. Documents use the same few names again and
// again, so it keeps recent ones and seldom allocates.
func Name(spelled []byte) string {
	if len(spelled) > longestName {
		return string(spelled)
	}
	slot := &recentNames[maphash.Bytes(nameSeed, spelled)%uint64(len(recentNames))]
	if name := slot.Load(); name != nil && *name == string(spelled) {
		return *name
	}
	name := string(spelled)
	slot.Store(&name)
	return name
}
