package framed

import (
	"bytes"
	"compress/zlib"
	"io"
	"runtime"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestACursorKeepsItsFirstError(t *testing.T) {
	c := NewCursor([]byte{0, 0, 0, 1, 'a', 0xff, 0xff, 0xff, 0xff, 7})
	require.Equal(t, []byte("a"), c.Sized())
	require.NoError(t, c.Err())
	require.Nil(t, c.Sized(), "a negative length")
	require.Zero(t, c.Byte())
	c.Fail(io.EOF)
	require.ErrorIs(t, c.Err(), ErrShort)

	c = NewCursor(make([]byte, 9))
	require.Equal(t, 3, c.Count(3, 3))
	require.Zero(t, c.Count(4, 3))
	require.ErrorIs(t, c.Err(), ErrShort)
}

func frameOf(b *Batch, data []byte) *Batch {
	m := b.Open()
	b.Bytes(data)
	b.Close(m)
	return b
}

func TestFramesComeBackWholeOrCut(t *testing.T) {
	const limit = 3 * HeadSize
	pattern := bytes.Repeat([]byte("0123456"), limit)
	sizes := []int{1, HeadSize, HeadSize + 1, limit + 1, limit, 5}
	b := NewBatch()
	for _, size := range sizes {
		undone := b.Mark()
		frameOf(b, pattern[1:]).Undo(undone)
		frameOf(b, pattern[:size])
	}
	var wire bytes.Buffer
	_, err := b.WriteTo(&wire)
	require.NoError(t, err)
	require.Equal(t, b.Len(), wire.Len())

	r := NewReader(iotest.HalfReader(&wire), func() int64 { return limit })
	for _, size := range sizes {
		f, err := r.Next()
		require.NoError(t, err)
		require.Equal(t, size, f.Size)
		require.Equal(t, size > limit, f.Cut())
		if f.Cut() {
			size = HeadSize
		}
		require.True(t, bytes.Equal(pattern[:size], f.Data))
	}
}

func TestAStatedLengthTakesNoMemory(t *testing.T) {
	read := func(wire ...byte) error {
		_, err := NewReader(bytes.NewReader(append(wire, make([]byte, 2*HeadSize)...)), func() int64 { return 1 << 40 }).Next()
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.ErrorIs(t, read(0x7f, 0xff, 0xff, 0xff), io.EOF)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
	require.ErrorIs(t, read(0x80, 0, 0, 0), ErrBadLength)
}

func TestAWriterCoalescesAndKnowsWhatNeverLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer, out := io.Pipe()
		w, done := NewWriter(out), make(chan struct{})
		defer close(done)
		queue := func(text string) Ticket { return w.Queue(frameOf(NewBatch(), []byte(text))) }
		read := func() string {
			got := make([]byte, 100)
			n, _ := peer.Read(got)
			return string(got[:n])
		}
		queue("a")
		queue("b")
		go func() { _ = w.Run(done, time.Second, func(b *Batch) { b.Byte('!') }) }()
		require.Equal(t, "\x00\x00\x00\x01a\x00\x00\x00\x01b", read())
		require.Equal(t, "!", read())

		stalled := queue("c")
		synctest.Wait()
		behind := queue("d")
		require.False(t, w.Abandon(stalled))
		require.True(t, w.Abandon(behind))
		require.Equal(t, "\x00\x00\x00\x01c", read())
		time.AfterFunc(time.Minute, func() { _ = out.Close() })
		require.Empty(t, read(), "nothing leaves once a batch has been abandoned")
	})
}

func TestInflationIsBounded(t *testing.T) {
	plain := bytes.Repeat([]byte("abc"), 100_000)
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(plain)
	require.NoError(t, z.Close())

	_, err := Inflate([]byte("not zlib"), 100)
	require.ErrorIs(t, err, ErrNotZlib)
	got, err := Inflate(packed.Bytes(), int64(len(plain)))
	require.NoError(t, err)
	require.True(t, bytes.Equal(plain, got))
	got, err = Inflate(packed.Bytes(), 4)
	require.ErrorIs(t, err, ErrInflatesTooFar)
	require.Equal(t, "abca", string(got))
	_, err = Inflate(packed.Bytes()[:packed.Len()-5], 1<<20)
	require.ErrorIs(t, err, ErrNotZlib)
}
