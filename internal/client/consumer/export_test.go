package consumer

import (
	"github.com/benthos-jms/benthos-jms/internal/client/engine"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// TagOf gives the tag by which the tests' brokers know a delivery.
func TagOf(d *engine.Delivery) transport.Tag { return receivedOf(d).tag }
