package output

import (
	"context"
	"errors"
	"hash/maphash"
	"maps"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/join"
	"github.com/benthos-jms/benthos-jms/internal/component/reading"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

const ownIDForEachPart = "give each part an id of its own, as in ${! @jms_message_id }/${! this.line_number }"

var errSharedID = errors.New("another part of the same message has that id, so Artemis would drop this one as a repeat: " + ownIDForEachPart)

// rememberedIDs is the least number of ids that an identified sender remembers. It is Artemis's default id-cache-size.
const rememberedIDs = 20_000

// identified is a sender whose messages carry duplicate ids.
//
// Artemis confirms a message that it drops. So if a pipeline splits a message, and the parts share its id,
// all but the first would vanish with no error. The sender therefore remembers the ids that it has sent, and
// fails a message whose id was last used by another part of the same reading.
type identified struct {
	sender
	id      *fields.Interpolated
	log     *service.Logger
	seed    maphash.Seed
	warning sync.Once

	mu      sync.Mutex
	batches uint64
	// recent and older hold the last use of each id, by its hash. When recent is full, it replaces older.
	recent, older map[uint64]use
}

// use is one sending of an id.
type use struct {
	batch   uint64
	reading reading.ID
	payload uint64 // This is a hash.
}

func newIdentified(s sender, id *fields.Interpolated, log *service.Logger) *identified {
	return &identified{sender: s, id: id, log: log, seed: maphash.MakeSeed(), recent: map[uint64]use{}}
}

func (s *identified) send(ctx context.Context, batch service.MessageBatch, messages []*message.Message) error {
	ids, err := setDuplicateIDs(s.id, batch, messages)
	if err != nil {
		return err
	}
	type addressed struct {
		to message.Destination // Artemis keeps the ids of each address apart.
		id string
	}
	keys, uses := make([]uint64, len(batch)), make([]use, len(batch))
	for i, msg := range batch {
		payload, _ := msg.AsBytes() // The encoder has already failed any message that has none.
		keys[i] = maphash.Comparable(s.seed, addressed{messages[i].To, ids[i]})
		uses[i] = use{reading: s.readingOf(msg), payload: maphash.Bytes(s.seed, payload)}
	}
	if i, ok := s.remember(keys, uses); !ok {
		return duplicateIDError(batch, i, errSharedID)
	}
	if err = s.sender.send(ctx, batch, messages); err != nil {
		s.forget(keys, uses) // An output that retries may run its processors again, with another result.
	}
	return err
}

// readingOf spares our inputs the cost of marking each message, since its attempt and its delivery say as much.
func (s *identified) readingOf(msg *service.Message) reading.ID {
	type delivered struct {
		attempt  *engine.Attempt
		delivery *engine.Delivery
	}
	if attempt, d := join.Of(msg.Context()); attempt != nil {
		return reading.ID(maphash.Comparable(s.seed, delivered{attempt, d}))
	}
	return reading.Of(msg)
}

// remember records the uses of a batch, or none of them and the index of a part that would be dropped.
func (s *identified) remember(keys []uint64, uses []use) (culprit int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches++
	fresh := make(map[uint64]use, len(keys))
	for i, key := range keys {
		uses[i].batch = s.batches
		for _, known := range []map[uint64]use{fresh, s.recent, s.older} {
			if last, found := known[key]; found && s.isOtherPart(last, uses[i]) {
				return i, false
			} else if found {
				break
			}
		}
		fresh[key] = uses[i]
	}
	if len(s.recent) >= rememberedIDs {
		s.recent, s.older = map[uint64]use{}, s.recent
	}
	maps.Copy(s.recent, fresh)
	return 0, true
}

// isOtherPart judges two uses of one id. Where it cannot tell, it warns and lets the broker drop the second.
func (s *identified) isOtherPart(last, next use) bool {
	switch {
	case last.reading != next.reading:
		return false // The message was read again, or the user's id says that two messages are the same.
	case last.batch == next.batch:
		return true
	case last.payload == next.payload:
		return false // An output above this one is retrying.
	case next.reading == 0:
		s.warning.Do(func() {
			s.log.Warn("Two different payloads have had the same duplicate_id, so Artemis drops the second. " +
				"If they are parts of one message, " + ownIDForEachPart)
		})
		return false
	}
	return true
}

func (s *identified) forget(keys []uint64, uses []use) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, key := range keys {
		if s.recent[key].batch == uses[i].batch {
			delete(s.recent, key)
		}
	}
}
