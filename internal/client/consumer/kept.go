package consumer

import "github.com/benthos-jms/benthos-jms/internal/message"

// noteForwarded records the kept bodies among sends. The caller holds the lock.
func (a *Attempt) noteForwarded(sends []Send) {
	for _, send := range sends {
		if send.Message == nil || send.Message.Body.Kept.IsZero() {
			continue
		}
		if a.forwarded == nil {
			a.forwarded = map[message.Handle]bool{}
		}
		a.forwarded[send.Message.Body.Kept] = true
	}
}

// Forwards reports whether the attempt has staged a send of a body that has stayed in a Java client.
func (a *Attempt) Forwards(body message.Handle) bool {
	a.consumer.mu.Lock()
	defer a.consumer.mu.Unlock()
	return a.forwarded[body]
}
