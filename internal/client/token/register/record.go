package register

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// The record of a token is a stored format, and this is its version 1. Numbers are big-endian.
//
//	header    the fields of the type of that name
//	claims    for each, the last 12 bytes of its id, and Since
//	ranges    for each, Log, First, Last and Since
//	checksum  the CRC-32 (IEEE) of all that comes before it
const (
	version = 1

	headerSize   = 4 + 1 + 1 + 3*8 + 4 + 8 + 2*4
	idStart      = 4 // Every id starts as sink.Lowest does.
	claimSize    = len(sink.ID{}) - idStart + 4
	rangeSize    = 3*8 + 4
	checksumSize = 4
)

var magic = [4]byte{'B', 'J', 'T', 'K'}

type header struct {
	Magic   [4]byte
	Version uint8
	Forked  bool
	Stamp
	Clock          uint32
	Written        int64
	Claims, Ranges uint32
}

// Size is the length of the record.
func (t *Token) Size() int {
	return headerSize + len(t.Claims)*claimSize + len(t.Ranges)*rangeSize + checksumSize
}

// Marshal gives the stored form.
func (t *Token) Marshal() []byte {
	h := header{magic, version, t.Forked, t.Stamp, t.Clock, t.Written, uint32(len(t.Claims)), uint32(len(t.Ranges))}
	record, _ := binary.Append(make([]byte, 0, t.Size()), binary.BigEndian, h) // Its fields all have a fixed size.
	for _, c := range t.Claims {
		record = binary.BigEndian.AppendUint32(append(record, c.ID[idStart:]...), c.Since)
	}
	record, _ = binary.Append(record, binary.BigEndian, t.Ranges)
	return binary.BigEndian.AppendUint32(record, crc32.ChecksumIEEE(record))
}

// ErrMalformed says that a record is no token's.
var ErrMalformed = errors.New("it is not a token as benthos-jms wrote it")

// Unmarshal reads the stored form. The token shares no memory with the record.
func Unmarshal(record []byte) (Token, error) {
	var h header
	if _, err := binary.Decode(record, binary.BigEndian, &h); err != nil || h.Magic != magic {
		return Token{}, ErrMalformed
	}
	if h.Version > version {
		return Token{}, fmt.Errorf("it is a token of version %d, and this benthos-jms reads only version %d: upgrade it", h.Version, version)
	}
	claimsEnd, end := headerSize+int(h.Claims)*claimSize, len(record)-checksumSize
	if end != claimsEnd+int(h.Ranges)*rangeSize || crc32.ChecksumIEEE(record[:end]) != binary.BigEndian.Uint32(record[end:]) {
		return Token{}, ErrMalformed
	}
	t := Token{Stamp: h.Stamp, Forked: h.Forked, Clock: h.Clock, Written: h.Written, Claims: make([]Claim, 0, h.Claims), Ranges: make([]Range, h.Ranges)}
	for stored := range slices.Chunk(record[headerSize:claimsEnd], claimSize) {
		c := Claim{ID: sink.Lowest}
		c.Since = binary.BigEndian.Uint32(stored[copy(c.ID[idStart:], stored):])
		t.Claims = append(t.Claims, c)
	}
	_, err := binary.Decode(record[claimsEnd:end], binary.BigEndian, t.Ranges)
	if err != nil || !slices.IsSortedFunc(t.Claims, Claim.compare) || !slices.IsSortedFunc(t.Ranges, Range.compare) {
		return Token{}, ErrMalformed
	}
	return t, nil
}
