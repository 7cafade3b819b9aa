package epoch

// Parsed JSON takes ten to twenty times the memory of its text, for as long as its message is in the pipeline. So a
// pipeline that may parse is given only a part of the window's bytes at a time. The rest waits as text.

const (
	// parsedShare divides the window's bytes. A pipeline that holds that part is given no more.
	parsedShare = 8
	// parsedEpochs is how many eager epochs make up that part, so that the pipeline's threads can share the work.
	parsedEpochs = 2
)

// boundsParsing is false where an output may be waiting for more messages to fill a batch.
func (l *Ledger[D, S]) boundsParsing() bool { return l.config.Parses && l.config.Mixing == Separate }

// crowdedByParsing reports whether the pipeline must answer before it is given more.
func (l *Ledger[D, S]) crowdedByParsing() bool {
	if !l.boundsParsing() || len(l.running) == 0 {
		return false
	}
	var bytes int64
	for _, a := range l.running {
		bytes += a.bodyBytes
	}
	return bytes >= max(1, l.terms.Window.Bytes/parsedShare)
}

// eagerBytes is the size at which an eager epoch is complete, or 0 if there is none.
func (l *Ledger[D, S]) eagerBytes() int64 {
	if !l.boundsParsing() || !l.config.Policy.Eager {
		return l.config.Policy.Bytes
	}
	return min(l.config.Policy.Bytes, max(1, l.terms.Window.Bytes/parsedShare/parsedEpochs))
}

func (e *Epoch[D]) bodyBytes() (total int64) {
	for i := range e.Items {
		total += e.Items[i].BodySize
	}
	return total
}
