package shape

import "slices"

// A tap tells an input which of its deliveries have failed, and lets the rest of their batch succeed. The input then
// retries those alone, and acknowledges the others. That is sound only where each message holds the data of its own
// delivery and of no other. If an archive had put A and B in the message of A, then B would be acknowledged unwritten.
// So this file allows a tap only where it is certain, and anywhere else a failure fails its whole batch.

// Taps lists the outputs that may be tapped, by their paths.
type Taps struct {
	// Gates have one that may blame a failed message, and let the rest of its batch go on.
	Gates []string
	// Writes may answer a failed write with success, having blamed its messages.
	Writes []string
}

// tapping gathers the Taps of a stream.
type tapping struct {
	// allowed holds the places at which some flow allows a tap, and barred those at which some flow does not.
	allowed, barred Taps
	// doubted bars every tap of the stream.
	doubted bool
}

// mayGate and mayTapWrites note that a flow has reached an output which a tap would suit.
func (t *tapping) mayGate(f flow, output node) { note(f, output, &t.allowed.Gates, &t.barred.Gates) }
func (t *tapping) mayTapWrites(f flow, output node) {
	note(f, output, &t.allowed.Writes, &t.barred.Writes)
}

func note(f flow, output node, allowed, barred *[]string) {
	switch {
	case f.origin == foreign: // Its messages belong to no delivery, so a tap passes over them.
	case f.blended || f.detached || f.intercepted || output.borrowed: // Other streams may write to a resource too.
		*barred = append(*barred, output.path)
	case !slices.Contains(*allowed, output.path):
		*allowed = append(*allowed, output.path)
	}
}

func (t *tapping) result() Taps {
	if t.doubted {
		return Taps{}
	}
	return Taps{Gates: without(t.allowed.Gates, t.barred.Gates), Writes: without(t.allowed.Writes, t.barred.Writes)}
}

func without(all, barred []string) (rest []string) {
	for _, path := range all {
		if !slices.Contains(barred, path) {
			rest = append(rest, path)
		}
	}
	return rest
}

// blending notes that a step can put the data of one message of a batch into another.
func (f flow) blending() flow {
	f.blended = f.blended || !f.apart
	return f
}
