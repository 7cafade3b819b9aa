package engine

import (
	"context"

	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// Terminus is what the broker says of a source.
type Terminus struct {
	Address  string
	Selector string
	NoLocal  bool
	// Copies is set where a delivery leaves its message in place.
	Copies bool
}

// These describe the filters that hold JMS's noLocal flag and its selector.
const (
	NoLocalFilter  = 0x0000468C_00000003
	SelectorFilter = 0x0000468C_00000004
)

func symbol(name string) amqpcodec.Field {
	return amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbol(name) })
}

func readTerminus(source amqpcodec.Field) Terminus {
	var f [sourceFieldCount]amqpcodec.Field
	_, _ = source.Composite(f[:]) // A field that we cannot read counts as not confirmed.
	t := Terminus{Address: f[sourceAddress].String(), Copies: f[sourceMode].String() == "copy"}
	_ = f[sourceFilter].Pairs(func(key, filter amqpcodec.Field) error {
		switch kind, text := filter.Described(); {
		case kind == SelectorFilter || key.String() == "jms-selector":
			t.Selector = text.String()
		case kind == NoLocalFilter || key.String() == "no-local":
			t.NoLocal = true
		}
		return nil
	})
	return t
}

// Source gives the broker's end of an attached receiver.
func (a *Adapter) Source(link *Link) Terminus {
	a.mu.Lock()
	defer a.mu.Unlock()
	return link.source
}

// Inquiry is a receiver that is attached only to hear the broker's answer, and never has credit.
// go-amqp could neither leave out its source nor detach it without closing it.
type Inquiry struct {
	Name string
	// Address is that of the source, and Capability states its kind. With no address, the broker looks for a durable
	// subscription by Name.
	Address, Capability string
	DesiredCapabilities []string
	// Close deletes the subscription that is found.
	Close bool
}

// Inquire attaches a link, notes the broker's answer and detaches the link. The caller must keep go-amqp from
// attaching meanwhile, since it might choose the same handle. A refusal is a *RemoteError, and leaves the connection
// open.
func (a *Adapter) Inquire(ctx context.Context, q Inquiry) (Terminus, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	link := &Link{name: q.Name, role: inquirer}
	for _, other := range a.links {
		link.handle = max(link.handle, other.handle+1)
	}
	a.links[q.Name] = link
	a.sendInquiry(link, q)
	if err := a.await(ctx, func() bool { return link.open || link.ended != nil }); err != nil {
		return Terminus{}, err
	}

	refusal := link.ended
	f := a.out.begin(amqpcodec.Detach)
	a.out.Uint(link.handle)
	a.out.Bool(q.Close || !link.open && link.closed)
	a.out.end(f, nil)
	a.flush()
	if refusal != nil {
		return Terminus{}, refusal
	}
	if err := a.await(ctx, func() bool { return link.ended != nil }); err != nil {
		return Terminus{}, err
	}
	if remote, ok := link.ended.(*RemoteError); ok && remote.Condition != "" { //nolint:errorlint // onDetach never wraps it
		return Terminus{}, remote
	}
	return link.source, nil
}

func (a *Adapter) sendInquiry(link *Link, q Inquiry) {
	var attach fields
	attach[attachName] = amqpcodec.Encode(func(w *amqpcodec.Writer) { w.String(q.Name) })
	attach[attachHandle] = uintField(link.handle)
	attach[attachRole] = amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Bool(true) })
	attach[attachTarget] = amqpcodec.Compose(amqpcodec.Target)
	if q.Address != "" {
		var source [sourceFieldCount]amqpcodec.Field
		source[sourceAddress] = amqpcodec.Encode(func(w *amqpcodec.Writer) { w.String(q.Address) })
		source[sourceExpiry], source[sourceCapabilities] = symbol("never"), symbol(q.Capability)
		attach[attachSource] = amqpcodec.Compose(amqpcodec.Source, source[:]...)
	}
	if len(q.DesiredCapabilities) > 0 {
		attach[attachDesired] = amqpcodec.Encode(func(w *amqpcodec.Writer) { w.Symbols(q.DesiredCapabilities...) })
	}
	f := a.out.begin(amqpcodec.Attach)
	for _, field := range attach {
		a.out.Field(field)
	}
	a.out.end(f, nil)
}

// inquiring reports whether an attach or a detach belongs to an inquiry, which go-amqp must not see.
func (a *Adapter) inquiring(f *frame) bool {
	var link *Link
	switch f.kind {
	case amqpcodec.Attach:
		link = a.links[f.fields[attachName].String()]
	case amqpcodec.Detach:
		link = a.attached[f.fields[detachHandle].Uint32()]
	}
	return link != nil && link.role == inquirer
}

func (a *Adapter) onInquiry(f *frame) error {
	if f.kind == amqpcodec.Attach {
		link := a.links[f.fields[attachName].String()]
		a.attached[f.fields[attachHandle].Uint32()] = link
		link.open, link.source = !f.fields[attachSource].IsNull(), readTerminus(f.fields[attachSource])
		return nil
	}
	a.attached[f.fields[detachHandle].Uint32()].closed = f.fields[detachClosed].Bool()
	return a.onDetach(&f.fields)
}
