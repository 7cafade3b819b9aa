package dial

import (
	"context"
	"maps"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// port stands in for every transport. It answers each protocol with the next of its errors, and repeats the last.
type port map[provider.Protocol][]error

// silence is the error for which a port waits until the dialer gives up.
var silence = context.DeadlineExceeded

type spokenConn struct {
	broker
	protocol provider.Protocol
}

func (p port) install(t *testing.T) {
	original := maps.Clone(dialers)
	t.Cleanup(func() { dialers = original })
	for _, protocol := range provider.Native.Dialled() {
		dialers[protocol] = func(ctx context.Context, _ transport.Options) (transport.Conn, error) {
			require.NotEmpty(t, p[protocol], "%s was tried", protocol)
			err := p[protocol][0]
			p[protocol] = p[protocol][min(1, len(p[protocol])-1):]
			if err == silence { //nolint:errorlint // It is this very value.
				<-ctx.Done()
			}
			if err != nil {
				return nil, err
			}
			return &spokenConn{protocol: protocol}, nil
		}
	}
}

func TestATCPURLSpeaksAMQPWhereItCanAndOtherwiseTheBrokersOwnProtocol(t *testing.T) {
	const amqp, core, openWire = provider.AMQP, provider.Core, provider.OpenWire
	hungUp, foreign := transport.ErrHungUp, transport.ErrWrongProtocol
	for name, c := range map[string]struct {
		port    port
		options transport.Options
		want    provider.Protocol
		err     error
	}{
		"every protocol":          {port: port{amqp: {nil}}, want: amqp},
		"Classic, greeting":       {port: port{amqp: {foreign}, openWire: {nil}}, want: openWire},
		"Classic, hanging up":     {port: port{amqp: {hungUp}, core: {foreign}, openWire: {nil}}, want: openWire},
		"Core alone":              {port: port{amqp: {silence}, core: {nil}}, want: core},
		"a broker that starts":    {port: port{amqp: {hungUp, nil}, core: {nil}}, want: amqp},
		"a broker that wakes":     {port: port{amqp: {silence, nil}, core: {nil}}, want: amqp},
		"a closed port":           {port: port{amqp: {syscall.ECONNREFUSED}}, err: syscall.ECONNREFUSED},
		"a bad login over AMQP":   {port: port{amqp: {transport.ErrLoginRefused}}, err: transport.ErrLoginRefused},
		"a bad login at Classic":  {port: port{amqp: {foreign}, openWire: {transport.ErrLoginRefused}}, err: transport.ErrLoginRefused},
		"none of them":            {port: port{amqp: {hungUp}, core: {hungUp}, openWire: {silence}}, err: hungUp},
		"a token":                 {port: port{amqp: {foreign}}, options: transport.Options{Mechanism: "XOAUTH2"}, err: foreign},
		"another broker is meant": {port: port{amqp: {foreign}}, options: transport.Options{Provider: provider.Named("qpid")}, err: foreign},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.port.install(t)
				d := New(Config{Endpoints: []Endpoint{{Protocol: provider.Native, Address: own + ":1"}}, Options: c.options, ConnectTimeout: time.Minute})
				conn, endpoint, err := d.Dial(t.Context())
				require.ErrorIs(t, err, c.err)
				if err != nil {
					return
				}
				assert.Equal(t, c.want, conn.(*spokenConn).protocol)

				clear(c.port)
				c.port[c.want] = []error{hungUp}
				_, err = d.DialSpare(t.Context(), endpoint)
				require.ErrorIs(t, err, hungUp, "once found, the protocol is the only one that is tried")
			})
		})
	}
}
