package fields

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/benthos-jms/benthos-jms/internal/host"
)

// ScrubbingNumbers repairs the secret fields among these, and beneath them. Benthos's scrubber fails
// on a secret that YAML reads as a number, which stops the service with the secret in the error.
//
// There is no supported way to change a scrubber, so this uses hooks that Benthos keeps for itself. If
// their shape changes it leaves the fields alone, and ScrubberFault says whether that matters.
func ScrubbingNumbers(fields []*service.ConfigField) []*service.ConfigField {
	for i, field := range fields {
		fields[i] = host.RepairScrubbers(field)
	}
	return fields
}

// ScrubberFault returns an error if the Benthos of this program would show a secret that is a number,
// in spite of ScrubbingNumbers. A component that has secrets must then refuse to start.
var ScrubberFault = sync.OnceValue(func() error { return tryScrubbing(ScrubbingNumbers) })

// tryScrubbing judges a repair by its effect, through Benthos's public API alone. A Benthos that has
// mended its scrubber therefore passes, whatever has become of the hooks.
func tryScrubbing(repair func([]*service.ConfigField) []*service.ConfigField) error {
	const secret = 7654321
	config := map[string]any{"login": map[string]any{"pin": secret}}
	login := service.NewObjectField("login", service.NewAnyField("pin").Secret()) // a string field would convert the number
	var schema service.ConfigSchema
	schema.SetEnvironment(service.NewEmptyEnvironment())
	schema.Fields(repair([]*service.ConfigField{login})...)
	text, err := schema.NewStreamConfigMarshaller().SetScrubSecrets(true).AnyToYAML(config)
	if err != nil || strings.Contains(text, strconv.Itoa(secret)) {
		return errors.New("this version of Benthos would show a secret that is a number: " +
			"build with the version that benthos-jms names in its go.mod, or upgrade benthos-jms")
	}
	return nil
}
