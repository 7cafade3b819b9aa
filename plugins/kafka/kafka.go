// Package kafka adds kafka_output and kafka_input to a Benthos build. Import it for its effect:
//
//	import _ "github.com/benthos-jms/benthos-jms/plugins/kafka"
package kafka

import (
	// This registers the plugins with Benthos.
	_ "github.com/benthos-jms/benthos-jms/internal/component/kafka"
)
