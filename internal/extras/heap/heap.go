// Package heap paces the binary's heap before main runs, since Benthos's own packages fill it as they are initialised.
package heap

import "github.com/benthos-jms/benthos-jms/internal/memory"

func init() { memory.Pace() }
