// Package jvm reaches a broker through its vendor's JMS client, which runs in a child JVM.
package jvm

import (
	"context"
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// Dial starts a JVM, and connects from there.
func Dial(context.Context, transport.Options) (transport.Conn, error) {
	return nil, fmt.Errorf("%w: this build has no helper", transport.ErrJavaSetup)
}
