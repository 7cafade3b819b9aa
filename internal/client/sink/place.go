package sink

import (
	"encoding/binary"
	"math"
)

// This file is part of the stored format of an ID, for the sources that are not brokers.

// Log names a sequence of records that never changes: one partition of one topic, under one leader.
type Log struct {
	Topic            [16]byte
	Partition, Epoch int32
}

// OfPlace gives the identity of a record by where it stands.
func OfPlace(log Log, offset int64) Identity {
	d := log.digest("place")
	d.number(uint64(offset))
	return Identity{digest: d.sum(), log: &log, offset: offset}
}

func (l Log) digest(kind string) *digest {
	d := newDigest(kind, string(l.Topic[:]))
	d.number(uint64(l.Partition))
	d.number(uint64(l.Epoch))
	return d
}

// OfContent gives the identity of a row or a record by its name, and by whatever else tells it from another of that name.
func OfContent(name string, content ...[]byte) Identity {
	d := newDigest("content", name)
	for _, part := range content {
		d.bytes(part)
	}
	return Identity{digest: d.sum()}
}

// placeID keeps the order of offsets, so that a token can hold any number of consecutive records as one range.
func (n Namespace) placeID(of Identity) ID {
	d := of.log.digest("log")
	d.bytes(n.ends[0][:])
	sum := d.sum()
	return IDAt(binary.BigEndian.Uint64(sum[:])&math.MaxInt64, uint64(of.offset))
}

// IDAt gives the id, in a Token, of the record at an offset of a log. That is both numbers, big-endian. The number of a
// log has 63 bits, which keeps these ids apart from all others.
func IDAt(log, offset uint64) (id ID) {
	binary.BigEndian.PutUint64(id[:8], log)
	binary.BigEndian.PutUint64(id[8:], offset)
	return id
}

// Place undoes IDAt. It reports false for any other id of a Token.
func (id ID) Place() (log, offset uint64, ok bool) {
	log = binary.BigEndian.Uint64(id[:8])
	return log, binary.BigEndian.Uint64(id[8:]), log <= math.MaxInt64
}
