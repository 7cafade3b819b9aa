package bench

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/benthos-jms/benthos-jms/tests/harness"
)

// A conversion makes Avro of orders in one format.
type conversion struct {
	format, ratio string
	spell         func(order) string
	// processors come before our encoder.
	processors string
	priced     bool
}

var (
	jsonToAvro = conversion{format: "json", ratio: "avro_to_kafka_vs_camel_best", spell: order.json, priced: true}
	xmlToAvro  = conversion{format: "xml", ratio: "xml_to_avro_vs_camel_best", spell: order.xml, processors: `{ mapping: '
      let order = content().parse_xml().order

      root = { "id": $order.get("-id"), "customer": $order.customer, "lines": [ $order.item | [] ].flatten() }' }, `}
)

func (v conversion) schema() string {
	price := ""
	if v.priced {
		price = `, { "name": "price", "type": { "type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2 } }`
	}
	return `{ "type": "record", "name": "Order", "fields": [ { "name": "id", "type": "long" }, { "name": "customer", "type": "string" },
  { "name": "lines", "type": { "type": "array", "items": { "type": "record", "name": "Line", "fields": [
    { "name": "sku", "type": "string" }, { "name": "quantity", "type": "int" }` + price + ` ] } } } ] }`
}

// record is the payload that must come of an order. It uses neither side's library.
func (v conversion) record(schemaID int, o order) string {
	number := func(to []byte, n int) []byte { return binary.AppendVarint(to, int64(n)) }
	text := func(to []byte, s string) []byte { return append(number(to, len(s)), s...) }
	payload := binary.BigEndian.AppendUint32([]byte{0}, uint32(schemaID))
	payload = number(text(number(payload, o.id), o.customer), len(o.lines))
	for _, l := range o.lines {
		payload = number(text(payload, l.sku), l.quantity)
		if cents := big.NewInt(int64(l.cents)); v.priced {
			payload = text(payload, string(cents.FillBytes(make([]byte, cents.BitLen()/8+1))))
		}
	}
	return string(number(payload, 0))
}

// compareAvro moves orders from a queue to a topic as Avro. Ours is exactly once, asks a real registry, and checks each
// field. Camel's is at least once. Each side has the faster of its two protocols, and every record of every run is checked.
func compareAvro(b *testing.B, artemis *harness.Broker, kafka *store, v conversion, r *ratios) {
	registry, subject := harness.SharedRegistry(b), harness.Name(b)
	schemaID := registry.Register(b, subject, sr.Schema{Schema: v.schema()}).ID
	converting := func(c *contender, filler *peer) *contender {
		c.store, c.fill = kafka, filler.filling(v.spell)
		c.check = func(j job) {
			var stored []string
			eachValue(b, kafka.address, j.target(), func(value []byte) { stored = append(stored, string(value)) })
			requireSame(b, c, each(ordersFor(j), func(o order) string { return v.record(schemaID, o) }), stored)
		}
		return c
	}
	over := func(protocol harness.Protocol, filler harness.Client) *contender {
		return converting(ours(b, fmt.Sprintf("%s, join, %s", product, protocol), consuming, artemis, func(j job) string {
			return jmsInput(artemis.Over(protocol).URL(), j, "") +
				fmt.Sprintf("pipeline: { processors: [ %s{ schema_registry_encode: { url: %q, subject: %q } } ] }\n", v.processors, registry.URL(), subject) +
				fmt.Sprintf("output: { %s }", kafka.output(j, withJoin))
		}), startPeer(b, artemis, filler, roomyHeap))
	}

	overCore := over(harness.OwnCore, harness.Core)
	overCore.warmUp(b, 2**warmth) // This warms the broker and Kafka too.
	us := best(b, slowness, overCore, over(harness.AMQP, harness.QpidJMS))[0]
	camel := bestCamel(b, artemis, func(p *peer, acks string, consumers int) *contender {
		c := converting(p.into(kafka, acks, consumers), p)
		c.start = func(j job) (int, func()) {
			p.ask("avro", j.in, j.target(), consumers, acks, kafka.address, v.format, schemaID)
			return p.pid, func() { p.ask("stop") }
		}
		return c
	})
	interleave(b, us, camel)
	table(fmt.Sprintf("Orders in %s, to Kafka as Avro", strings.ToUpper(v.format)), []*contender{us, camel}, rateColumn, cpuColumn)
	r.add(v.ratio, us, camel, rate)
}
