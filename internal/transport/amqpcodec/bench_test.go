package amqpcodec

import (
	"bytes"
	"testing"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var typical = &message.Message{
	ID: message.ID{Value: "ID:0a1b2c3d-0000-4000-8000-000000000000:1:1:1-1"}, To: message.Destination{Name: "orders"},
	Persistent: true, Priority: message.DefaultPriority, Timestamp: 1,
	Properties: message.Map{{Key: "n", Value: int32(7)}},
	Body:       message.Text(bytes.Repeat([]byte("x"), 1024)),
}

func BenchmarkDecode(b *testing.B) {
	payload := encodeMessage(b, typical)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := DecodeMessage(payload, typical.To, bareNames{}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	var w Writer
	b.ReportAllocs()
	for b.Loop() {
		w.Buf = w.Buf[:0]
		if err := w.Message(typical, bareNames{}, 1); err != nil {
			b.Fatal(err)
		}
	}
}
