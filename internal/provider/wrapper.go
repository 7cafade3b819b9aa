package provider

import "bytes"

// Wrapper describes the bodies in which a JMS client packs whole messages, as a Java object stream that starts with the
// name of one of its classes. We never deserialize those, and the stream is not the body that the sender meant.
type Wrapper struct {
	Package string // This starts the names of the classes.
	Err     error  // This names the client and the fix.
}

// Check returns the wrapper's error if a body is packed in it. A nil wrapper packs nothing.
func (w *Wrapper) Check(body []byte) error {
	// The name follows the stream's magic number and version, the header of a block, and its own length.
	const magic, latestStart = "\xac\xed\x00\x05", 4 + 5 + 2
	if w == nil || !bytes.HasPrefix(body, []byte(magic)) {
		return nil
	}
	if bytes.Contains(body[:min(len(body), latestStart+len(w.Package))], []byte(w.Package)) {
		return w.Err
	}
	return nil
}
