package convert

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/message"
)

// Addresser applies an interpolated destination field.
type Addresser struct {
	Destination *fields.Interpolated
	// Fixed is where every message goes, or zero if that depends on the message.
	Fixed   message.Destination
	resolve func(string) (message.Destination, error)
}

// ReadAddresser reads the destination field, and validates it if it is static. The field may be empty
// only if it is optional, which means that messages can bring their own destination.
func ReadAddresser(r *fields.Reader, conn connection.Settings, optional bool) Addresser {
	a := Addresser{Destination: r.Interpolated(fields.Destination), resolve: conn.Resolve}
	if a.Destination == nil {
		return a
	}
	switch name, static := a.Destination.Static(); {
	case static && name == "":
		r.Require(optional, fields.Destination, "is required")
	case static:
		a.Fixed = conn.Destination(r, fields.Destination)
	}
	return a
}

// Unset reports whether the destination of a message interpolates to nothing.
func (a Addresser) Unset(names *fields.Texts, i int) bool {
	name, err := names.TryString(i)
	return err == nil && name == ""
}

// Address sets the To of m, which is message i of a batch of n. If the destination field is empty, a
// message that already has a To keeps it.
func (a Addresser) Address(m *message.Message, names *fields.Texts, i, n int) error {
	name, err := names.TryString(i)
	if err != nil {
		return fmt.Errorf("cannot send message %d of %d: %w", i+1, n, err)
	}
	if name != "" || m.To.IsZero() {
		if err = CheckText(name); err != nil {
			return fmt.Errorf("%s of message %d of %d %w", fields.Destination, i+1, n, err)
		}
		m.To, err = a.resolve(name)
	}
	if err != nil {
		return fmt.Errorf("%s of message %d of %d: %w", fields.Destination, i+1, n, err)
	}
	return nil
}
