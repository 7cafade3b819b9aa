package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/memory"
	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/text"
)

// Benthos parses a payload deep within whatever first asks for it, and offers no hook there. It garbles text that is not
// UTF-8, stumbles over a byte-order mark, and gives null for any field of an array or a scalar. So a reader looks at
// each payload before a component does. A payload that nothing parses passes as it is, whatever it holds.

// reader stands before one processor or output.
type reader[Batch ~[]Part, Part part[Part]] struct {
	shape.Reading
	trials []trial
	log    *service.Logger
	// mapsJSON is set if a mapping looks as if it parses payloads.
	mapsJSON bool
}

// trial is a copy of one of the component's mappings. It is tried only on the rare payloads that could be misread.
type trial struct {
	mapping, when *bloblang.Executor
	needsObject   bool
}

// applies reports whether the component would run the mapping on a message.
func (t trial) applies(message *service.Message) bool {
	if t.when == nil {
		return true
	}
	result, err := message.BloblangQuery(t.when)
	if err != nil || result == nil {
		return false
	}
	verdict, _ := result.AsStructured()
	return verdict == true
}

func readerOf[Batch ~[]Part, Part part[Part]](mgr manager, reading shape.Reading) reader[Batch, Part] {
	r := reader[Batch, Part]{Reading: reading, log: resourcesOf(mgr).Logger()}
	for _, m := range reading.Mappings {
		t := trial{needsObject: m.NeedsObject}
		if m.When != "" {
			t.when, _ = bloblangOf(mgr).Parse(m.When)
		}
		if t.mapping, _ = bloblangOf(mgr).Parse(m.Text); t.mapping != nil { // The component's own constructor reports an error.
			r.trials = append(r.trials, t)
		}
		r.mapsJSON = r.mapsJSON || MapsJSON(m.Text)
	}
	if reading.JSON || r.mapsJSON || reading.Builds {
		memory.FavourSpeed()
	}
	return r
}

// prepare returns a batch in which each payload that would be misread is mended, or else has failed. The unreadable are
// those that the component must not get. It changes copies, since a fallback gives the same messages to its next output.
func (r reader[Batch, Part]) prepare(batch Batch) (prepared Batch, unreadable some[Part]) {
	if !r.JSON && len(r.trials) == 0 {
		return batch, nil
	}
	prepared = batch
	for i, message := range batch {
		mended, err := r.read(message)
		if mended == message && err == nil {
			continue
		}
		if unreadable == nil {
			prepared, unreadable = slices.Clone(batch), some[Part]{}
		}
		if err != nil {
			mended = message.ShallowCopy()
			if !r.SortsFailures {
				unreadable[mended] = true
			}
			fail(mended, r.log, fmt.Errorf("cannot read the payload: %w", err))
		}
		prepared[i] = mended
	}
	return prepared, unreadable
}

// parseAhead gives a processor the parsed payloads that it is likely to ask for. Done must follow once the processor has run.
func (r reader[Batch, Part]) parseAhead(batch Batch) (done func()) {
	var parsed []Part
	for i := 0; (r.JSON || r.mapsJSON) && !r.ParsesItself && i < len(batch); i++ {
		// Only a mapping leaves its input behind. What any other processor has parsed is of use to the next.
		if parseAhead(batch[i]) && !r.JSON {
			parsed = append(parsed, batch[i])
		}
	}
	return func() {
		for _, message := range parsed {
			forgetParsed(message)
		}
	}
}

var errNoObject = errors.New("it is JSON but no object, so the fields that the mapping reads would be null: split an array " +
	"with unarchive, or read JSON that is encoded twice with this.parse_json()")

func (r reader[_, Part]) read(message Part) (Part, error) {
	if message.HasBytes() {
		raw := message.AsBytes()
		if clean, err := text.JSON(raw); (err != nil || len(clean) < len(raw)) && r.parses(message, clean) {
			if err != nil {
				return message, err
			}
			message = message.ShallowCopy().SetBytes(clean)
		}
	}
	for _, t := range r.trials {
		if t.needsObject && isOtherJSON(message) && r.missesFields(t, message) {
			return message, errNoObject
		}
	}
	return message, nil
}

// parses reports whether the component would parse a message that had the given payload.
func (r reader[_, Part]) parses(message Part, payload []byte) bool {
	return r.JSON || slices.ContainsFunc(r.trials, func(t trial) bool {
		tried := publicMessage(message.ShallowCopy().SetBytes(payload))
		if !t.applies(tried) {
			return false
		}
		_, err := tried.BloblangQuery(t.mapping)
		return tried.HasStructured() || errors.As(err, new(*json.SyntaxError))
	})
}

// missesFields reports whether the mapping makes a null of a message, as it does of an object with no fields. One that
// passes the message on, drops it, has defaults for its fields or reads its elements is meant for such a message.
func (reader[_, Part]) missesFields(t trial, message Part) bool {
	tried := publicMessage(message.ShallowCopy())
	return t.applies(tried) && t.givesNull(tried) && t.givesNull(publicMessage(message.ShallowCopy().SetBytes([]byte("{}"))))
}

func (t trial) givesNull(message *service.Message) bool {
	result, err := message.BloblangQuery(t.mapping)
	if err != nil || result == nil {
		return false
	}
	value, err := result.AsStructured()
	return err == nil && holdsNull(value)
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(value)), holdsNull)
	case string:
		return value == "null" // That is what the method string makes of it.
	}
	return value == nil
}

// isOtherJSON reports whether a payload is JSON other than an object. It parses none that is one.
func isOtherJSON[Part part[Part]](message Part) bool {
	if message.HasStructured() {
		value, _ := message.AsStructured()
		_, isObject := value.(map[string]any)
		return !isObject
	}
	raw := bytes.TrimSpace(message.AsBytes())
	return len(raw) > 0 && raw[0] != '{' && json.Valid(raw)
}

// checkBuilt fails each result that would be garbled when it is written as JSON.
func (r reader[Batch, _]) checkBuilt(results []Batch) {
	for i := 0; r.Builds && i < len(results); i++ {
		for _, message := range results[i] {
			if err := writableAsJSON(message); err != nil {
				fail(message, r.log, fmt.Errorf("cannot make JSON of the mapping's result: %w", err))
			}
		}
	}
}

// writableAsJSON says why a payload that has no bytes yet cannot be given any.
func writableAsJSON[Part part[Part]](message Part) error {
	if message.HasBytes() || !message.HasStructured() {
		return nil
	}
	value, _ := message.AsStructured()
	return text.Writable(value)
}

// reading is the filter before an output that looks into payloads. Its failures are the output's own, which a fallback
// may handle, so it blames no delivery itself.
func (g gate[Batch, Part]) reading(r reader[Batch, Part]) filter[Batch] {
	g.exact = false
	return func(batch Batch) (Batch, verdict) {
		batch, unreadable := r.prepare(batch)
		if len(unreadable) == 0 {
			return batch, nil
		}
		return g.only(unreadable).sift(batch)
	}
}
