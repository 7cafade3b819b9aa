package assembly

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPiecesOfAnySizeAreHeldOnceAndCopiedOnce(t *testing.T) {
	whole := make([]byte, 4<<20+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(whole)
	for _, size := range []int{7, blockSize - 30, blockSize, 3*blockSize + 1, len(whole)} {
		var b Buffer
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for piece := range slices.Chunk(whole, size) {
			b.Add(piece)
		}
		got := b.Bytes()
		runtime.ReadMemStats(&after)
		assert.True(t, bytes.Equal(whole, got), size)
		assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), 2*len(whole)+4*blockSize, size)

		var head Buffer
		for piece := range slices.Chunk(whole[1:], size) {
			head.Add(piece)
		}
		assert.True(t, bytes.Equal(whole, got), "a message must not share the blocks that the next one fills")
		head.Truncate(100)
		assert.Equal(t, whole[1:101], head.Bytes(), size)
	}
}
