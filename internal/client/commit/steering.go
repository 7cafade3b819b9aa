package commit

import (
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Steering warns of properties that are meant to steer a broker which may not act on them. Its zero value is ready, and
// it is safe for concurrent use.
type Steering struct {
	warned sync.Map // Its keys are pieces of advice, which unlike the names of properties are few.
}

// Check looks through messages that are about to be sent, and gives each warning once.
func (s *Steering) Check(broker transport.Broker, sends []*message.Message, log Logger) {
	for _, m := range sends {
		for _, property := range m.Properties {
			name, _ := property.Name()
			advice, ignored := broker.MayIgnore(name, broker.Protocol)
			if !ignored {
				continue
			}
			if _, again := s.warned.LoadOrStore(advice, nil); !again {
				log.Warnf("The property %.100q is sent as data, which %s may not act on: %s", name, broker, advice)
			}
		}
	}
}
