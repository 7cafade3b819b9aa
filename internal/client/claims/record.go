package claims

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/benthos-jms/benthos-jms/internal/client/sink"
)

// The record of a claim is a stored format. Its key is keyPrefix and 26 random characters. Its value is
// a byte of version, a byte of flags, and the ids in ascending order. A tombstone with the same key
// releases the claim. If each message chooses its own topic, the claim also has the header TopicsHeader.
const (
	keyPrefix  = "claim/"
	version    = 1
	flagKeyed  = 1 << 0
	headerSize = 2
	idSize     = len(sink.ID{})
)

// TopicsHeader lists the topics of a claim's records, with commas between them.
const TopicsHeader = "topics"

// Key is the key of a claim's record, and of the tombstone that releases it.
type Key string

// NewKey gives a key that no other claim has.
func NewKey() Key { return Key(keyPrefix + rand.Text()) }

// Valid reports whether the key is a claim's. A record with any other key is a stranger's, and is ignored.
func (k Key) Valid() bool { return strings.HasPrefix(string(k), keyPrefix) }

// Claim is the value of a claim's record.
type Claim struct {
	// IDs are sorted, and none is repeated.
	IDs []sink.ID
	// Keyed says that the ids come from business keys, so that a new message may have one of them.
	Keyed bool
	// Topics is from TopicsHeader, and is no part of the value.
	Topics []string
}

// Marshal gives the stored form.
func (c Claim) Marshal() []byte {
	value := append(make([]byte, 0, headerSize+idSize*len(c.IDs)), version, 0)
	if c.Keyed {
		value[1] = flagKeyed
	}
	for _, id := range c.IDs {
		value = append(value, id[:]...)
	}
	return value
}

var errMalformed = errors.New("it is not a claim that benthos-jms wrote")

// Unmarshal reads the stored form. The claim shares no memory with value.
func Unmarshal(value []byte) (Claim, error) {
	if len(value) > 0 && value[0] > version {
		return Claim{}, fmt.Errorf("it is a claim of version %d, and this benthos-jms reads only version %d: upgrade it", value[0], version)
	}
	if len(value) < headerSize || value[0] != version || value[1]&^flagKeyed != 0 || (len(value)-headerSize)%idSize != 0 {
		return Claim{}, errMalformed
	}
	c := Claim{Keyed: value[1] == flagKeyed, IDs: make([]sink.ID, 0, len(value)/idSize)}
	for id := range slices.Chunk(value[headerSize:], idSize) {
		if len(c.IDs) > 0 && c.IDs[len(c.IDs)-1].Compare(sink.ID(id)) >= 0 {
			return Claim{}, errMalformed
		}
		c.IDs = append(c.IDs, sink.ID(id))
	}
	return c, nil
}
