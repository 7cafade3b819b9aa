package engine

import "slices"

// The broker can be held only to bytes on the wire, and a window of those may decode to thirty times as much. So a
// delivery that expands waits here, still encoded, while the deliveries before it fill the window. Those behind it
// wait too, which keeps their order.

// deliver hands on what has arrived. It runs on the reader, without the lock.
func (a *Adapter) deliver() {
	if len(a.arrived) == 0 {
		return
	}
	a.handOn(a.arrived)
	clear(a.arrived)
	a.arrived = a.arrived[:0]
}

// handOn passes the deliveries that wait, and then the fresh ones, to receive for as long as they fit.
func (a *Adapter) handOn(fresh []Incoming) {
	a.handing.Lock()
	defer a.handing.Unlock()
	fitting := a.takeFitting(fresh)
	if len(fitting) > 0 {
		a.receive(fitting)
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.session.delivered += int64(len(fitting))
	a.grant()
	a.resume()
	if a.session.drains > 0 {
		a.progress()
	}
}

func (a *Adapter) takeFitting(fresh []Incoming) []Incoming {
	a.mu.Lock()
	defer a.mu.Unlock()
	s, all := &a.session, fresh
	if len(s.waiting) > 0 {
		all = slices.Concat(s.waiting, fresh)
	}
	n := 0
	for ; n < len(all) && s.fits(all[n]); n++ {
		s.handedBytes += all[n].Size + all[n].Expansion
	}
	s.waiting, s.resuming = slices.Clone(all[n:]), false
	return all[:n]
}

// fits is true of every delivery once the session has stopped, since none is then decoded.
func (s *session) fits(in Incoming) bool {
	return in.Expansion == 0 || s.stopped || s.handedBytes < s.allowed.Bytes+s.setAside.Bytes
}

// resume has the deliveries that wait handed on, if there is room now. That takes a goroutine, because the reader may be
// blocked on the socket, and the caller may be receive itself.
func (a *Adapter) resume() {
	if s := &a.session; len(s.waiting) > 0 && !s.resuming && a.Err() == nil && s.fits(s.waiting[0]) {
		s.resuming = true
		go a.handOn(nil)
	}
}
