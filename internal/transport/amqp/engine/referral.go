package engine

import (
	"fmt"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/amqpcodec"
)

// maxBackups bounds how many of a broker's backups we read, since each may cost a connect_timeout.
const maxBackups = 8

// closedBy gives the error for the broker's close or end frame.
func (a *Adapter) closedBy(reason amqpcodec.Field) error {
	remote := a.remoteError(reason)
	if remote.Condition != "amqp:connection:redirect" {
		return fmt.Errorf("the broker closed the connection: %w", remote)
	}
	var f [errorInfo + 1]amqpcodec.Field
	_, _ = reason.Composite(f[:]) // remoteError has read the same fields.
	return &transport.Redirect{To: readReferral(f[errorInfo])}
}

// readBackups reads the properties of the broker's open frame. What is malformed names no backup.
func readBackups(properties amqpcodec.Field) (backups []transport.Referral) {
	var list [maxBackups]amqpcodec.Field
	_ = properties.Pairs(func(key, value amqpcodec.Field) error {
		if key.String() == "failover-server-list" {
			return value.List(list[:])
		}
		return nil
	})
	for _, entry := range list {
		if !entry.IsNull() {
			backups = append(backups, readReferral(entry))
		}
	}
	return backups
}

// readReferral reads the map that a redirect and a backup have in common (part 2, section 2.8.16).
func readReferral(info amqpcodec.Field) (r transport.Referral) {
	_ = info.Pairs(func(key, value amqpcodec.Field) error { // The dialer refuses a referral that lacks a part.
		switch key.String() {
		case "network-host":
			r.Host = value.String()
		case "port":
			r.Port = int(value.Int())
		case "scheme":
			r.Scheme = value.String()
		case "hostname":
			r.VirtualHost = value.String()
		}
		return nil
	})
	if r.VirtualHost == r.Host {
		r.VirtualHost = ""
	}
	return r
}

// Backups lists the brokers that the open frame named as this one's backups.
func (a *Adapter) Backups() []transport.Referral {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.peer.backups
}
