package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestAnErrorsTypeDecidesItsKindWhateverCameBeforeInTheSameWords(t *testing.T) {
	cause := errors.New("it did not work")
	for kind, typed := range map[failure.Kind]error{
		failure.Unreached: failure.Error{Err: cause, Kind: failure.Unreached},
		failure.Invalid:   failure.Error{Err: cause, Kind: failure.Invalid},
		failure.Outage:    transport.Refusals{{Reason: cause, Full: true}},
	} {
		plain := errors.New(typed.Error())

		e := New(Config{})
		assert.Equal(t, failure.Ordinary, e.classify(plain, nil).Kind)
		assert.Equal(t, kind, e.classify(typed, nil).Kind)

		e = New(Config{})
		assert.Equal(t, kind, e.classify(typed, nil).Kind)
		assert.Equal(t, failure.Ordinary, e.classify(plain, nil).Kind)
	}
}
