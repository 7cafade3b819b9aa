package stomp

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readerOf(in io.Reader, maxBody int64) *reader {
	return newReader(in, func(*inbound) int64 { return maxBody })
}

// STOMP 1.2, Value Encoding and Repeated Header Entries.
func TestReadsAFrameInAnySlices(t *testing.T) {
	sent := "MESSAGE\r\na\\cb:1\\n\\\\c:\r\nx:1\nx:2\ncontent-length:3\n\r\na\x00b\x00"
	f, err := readerOf(iotest.OneByteReader(strings.NewReader("\n\r\n"+sent)), 3).read()
	require.NoError(t, err)
	require.NoError(t, f.unreadable)
	assert.Equal(t, []string{"1\n\\c:", "1", "a\x00b"}, []string{f.get("a:b"), f.get("x"), string(f.body)})
	assert.EqualValues(t, len(sent), f.size)
}

func TestTextWithNULIsNotTruncated(t *testing.T) {
	for _, text := range []string{"a\x00b", "a\x00\nb", "\x00", "a\x00\x00"} {
		r := readerOf(strings.NewReader("MESSAGE\n\n"+text+"\x00\nRECEIPT\n\n\x00\n"), 100)
		r.endsWithNewline = true
		f, err := r.read()
		require.NoError(t, err)
		assert.Equal(t, text, string(f.body))
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAFramePastALimitIsSkipped(t *testing.T) {
	huge := strings.Repeat("x", 32<<20)
	for name, tc := range map[string]struct{ headers, body, unreadable string }{
		"sized body":      {fmt.Sprintf("content-length:%d\n", len(huge)), huge, "max_message_bytes"},
		"unsized body":    {"", huge, "max_message_bytes"},
		"long header":     {"a:" + huge + "\n", "", "longer than"},
		"many headers":    {strings.Repeat("a:b\n", 3000) + "content-length:1\n", "\x00", "more than 2000"},
		"weighty headers": {strings.Repeat("a:"+huge[:60000]+"\n", 500), "", "more than 2000"},
		"no colon":        {"a\n", "", "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := readerOf(strings.NewReader("MESSAGE\n"+tc.headers+"subscription:7\n\n"+tc.body+"\x00RECEIPT\n\n\x00"), 1000)
			assert.Less(t, allocatedBy(func() {
				f, err := r.read()
				require.NoError(t, err)
				assert.ErrorContains(t, f.unreadable, tc.unreadable)
				assert.Equal(t, "7", f.get("subscription"))
			}), uint64(8<<20))
			f, err := r.read()
			require.NoError(t, err)
			assert.Equal(t, "RECEIPT", f.command)
		})
	}
}

func TestADeclaredLengthAllocatesNothing(t *testing.T) {
	r := readerOf(strings.NewReader("MESSAGE\ncontent-length:1000000000\n\n"+strings.Repeat("x", 100000)), 1<<40)
	assert.Less(t, allocatedBy(func() {
		_, err := r.read()
		assert.ErrorIs(t, err, io.EOF)
	}), uint64(1<<20))
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		messageFrame("0", "1", "text"),
		"MESSAGE\ncontent-length:2\nmessage-id:1,2\ndestination:/queue/q\nreply-to:/temp-queue/\n\n\x00\x00\x00\n",
		"MESSAGE\r\npriority:999\r\n:\r\nstompEscaped_$:\\\r\n\r\n\x00",
		"MESSAGE\ncontent-length:-1\n\n\x00",
		"MESSAGE\ncontent-length:99999999999999999999\n\n\x00",
		"MESSAGE\nJMS_AMQP_ORIGINAL_ENCODING:7\n\n\xff\x00\nx\x00\n",
		"\n\nERROR\nmessage\n\nbody\x00RECEIPT\nreceipt-id:1\n\n\x00CONNECTED\n",
	} {
		f.Add([]byte(seed), true)
		f.Add([]byte(seed), false)
	}
	codecs := []*codec{codecFor("artemis"), codecFor("classic"), codecFor("generic")}
	f.Fuzz(func(t *testing.T, data []byte, endsWithNewline bool) {
		const maxBody = 16
		r := readerOf(bytes.NewReader(data), maxBody)
		r.endsWithNewline = endsWithNewline
		for {
			read, err := r.read()
			if err != nil {
				return
			}
			require.LessOrEqual(t, read.size, int64(len(data)+1))
			if read.command != "MESSAGE" {
				continue
			}
			require.LessOrEqual(t, cap(read.body), maxBody)
			for _, c := range codecs {
				m, _ := c.decode(read, orders)
				require.NotNil(t, m)
			}
		}
	})
}
