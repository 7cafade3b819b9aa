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
		head := b
		got := b.Bytes()
		runtime.ReadMemStats(&after)
		assert.True(t, bytes.Equal(whole, got), size)
		assert.Less(t, int(after.TotalAlloc-before.TotalAlloc), 2*len(whole)+4*blockSize, size)

		head.Truncate(100)
		assert.Equal(t, whole[:100], head.Bytes(), size)
	}
}
