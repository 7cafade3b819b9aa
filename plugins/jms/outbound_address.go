package jms

import (
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

// addresser applies an interpolated destination field.
type addresser struct {
	destination *service.InterpolatedString
	resolve     func(string) (message.Destination, error)
}

func readAddresser(r *fieldReader, conn connection) addresser {
	return addresser{destination: read(r, fieldDestination, r.conf.FieldInterpolatedString), resolve: conn.resolve}
}

// checkStatic tries a destination that is not interpolated.
func (a addresser) checkStatic(r *fieldReader, conn connection, optional bool) {
	if name, static := a.destination.Static(); static && (name != "" || !optional) {
		conn.destination(r, fieldDestination)
	}
}

// unset reports whether the destination of a message interpolates to nothing.
func (a addresser) unset(names *service.MessageBatchInterpolationExecutor, i int) bool {
	name, err := names.TryString(i)
	return err == nil && name == ""
}

// address sets To of message i of n. One that has it keeps it if the destination is empty.
func (a addresser) address(m *message.Message, names *service.MessageBatchInterpolationExecutor, i, n int) error {
	name, err := names.TryString(i)
	_, static := a.destination.Static()
	switch {
	case err != nil:
		// Bloblang's own error is left out, because it quotes the values that it met.
		err = errors.New("the interpolation failed: give it a fallback with .catch()")
	case name == "null" && !static:
		err = errors.New("it interpolates to null: give it a fallback with .or()")
	case name != "" || m.To.IsZero():
		m.To, err = a.resolve(name)
	}
	if err != nil {
		return fmt.Errorf("%s of message %d of %d: %w", fieldDestination, i+1, n, err)
	}
	return nil
}
