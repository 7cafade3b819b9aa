package stomp

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

func TestDialDetectsTheBroker(t *testing.T) {
	c, _ := connect(t, asArtemis, transport.Options{})
	b := c.Broker()
	assert.Equal(t, []string{"artemis", "STOMP 1.2", "2.55.0"}, []string{b.Provider.Name, b.Protocol, b.Version})
}

func TestDialSortsFailures(t *testing.T) {
	for name, tc := range map[string]struct {
		answer string
		is     error
		says   string
	}{
		"login":     {"ERROR\nmessage:password hunter2 is invalid\n\nDUMP\x00", transport.ErrLoginRefused, "password *** is invalid"},
		"client id": {"ERROR\nmessage:Client x already connected\n\nDUMP\x00", nil, "already connected"},
		"AMQP":      {"AMQP\x03\x01\x00\x00", transport.ErrWrongProtocol, "scheme"},
		"HTTP":      {"HTTP/1.1 400 Bad Request\r\n", transport.ErrWrongProtocol, "scheme"},
		"STOMP 1.0": {"CONNECTED\n\n\x00", nil, "neither STOMP 1.2 nor 1.1"},
	} {
		t.Run(name, func(t *testing.T) {
			p, dialed := accept(t.Context(), t, transport.Options{Username: "me", Password: "hunter2"})
			p.expect("CONNECT")
			p.say(tc.answer)
			_, err := dialed()
			require.ErrorContains(t, err, tc.says)
			assert.NotContains(t, err.Error(), "DUMP")
			if tc.is != nil {
				assert.ErrorIs(t, err, tc.is)
			} else {
				assert.NotErrorIs(t, err, transport.ErrLoginRefused)
			}
		})
	}
}

func TestDialObeysCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, dialed := accept(ctx, t, transport.Options{})
	p.expect("CONNECT")
	cancel()
	_, err := dialed()
	require.ErrorIs(t, err, context.Canceled)
	_, err = p.frames.Read()
	assert.ErrorIs(t, err, io.EOF)
}

func TestConnectHeadersCannotBeInjected(t *testing.T) {
	for password, want := range map[string]string{
		"a:b":            "\npasscode:a:b\n",
		"a\\b:":          "\npasscode:a\\\\b\\c\n",
		"a\nlogin:admin": "\npasscode:a\\nlogin\\cadmin\n",
	} {
		connect, err := connectFrame(transport.Options{Username: "me", Password: password})
		require.NoError(t, err)
		assert.Contains(t, string(connect), want)
		assert.Equal(t, password != "a:b", strings.HasPrefix(string(connect), "CONNECT\r\n"), "Artemis unescapes only after CR LF")
	}
	for _, opts := range []transport.Options{
		{Username: "me", Password: "secret\x00"},
		{Properties: map[string]string{"login": "secret"}},
		{Properties: map[string]string{"a\nlogin": "secret"}},
		{Username: "me", Password: "secret", Mechanism: "SCRAM-SHA-256"},
	} {
		_, err := connectFrame(opts)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "secret")
	}
}

// STOMP 1.1, ACK: a message is named by message-id and subscription.
func TestVersion11(t *testing.T) {
	c, p, tags := holding(t, "version:1.1\nheart-beat:1,0")
	assert.Equal(t, "STOMP 1.1", c.Broker().Protocol)
	wait := p.commit(c, transport.Work{Acks: tags})
	ack := p.expect("ACK")[0]
	p.confirm(ack)
	require.NoError(t, wait())
	assert.Equal(t, []string{"m:1:1:1", "0", ""}, []string{ack.Header.Get("message-id"), ack.Header.Get("subscription"), ack.Header.Get("id")})
}

// Even a broker that skips a beat is then silent for only a third of the timeout.
func TestTheBrokerIsAskedToBeatSixTimesATimeout(t *testing.T) {
	p, dialed := accept(t.Context(), t, transport.Options{IdleTimeout: 30 * time.Second})
	assert.Equal(t, "30000,5000", p.expect("CONNECT")[0].Header.Get("heart-beat"))
	p.say("CONNECTED\n" + asClassic + "\n\n\x00")
	_, err := dialed()
	require.NoError(t, err)
}

func TestNegotiateBeats(t *testing.T) {
	for offer, want := range map[string]heartBeats{
		"10000,30000": {every: 10 * time.Second},
		"10000,3000":  {every: time.Second},
		"20000,90000": {every: 10 * time.Second, ask: true},
		"0,0":         {every: 10 * time.Second, ask: true},
		"nonsense":    {every: 10 * time.Second, ask: true},
	} {
		assert.Equal(t, want, negotiateBeats(offer, 30*time.Second), offer)
	}
}

func TestAnIdleConnectionBeats(t *testing.T) {
	_, p := connect(t, "version:1.2\nheart-beat:1,3", transport.Options{})
	beat, err := bufio.NewReader(p.socket).ReadByte()
	require.NoError(t, err)
	assert.Equal(t, byte('\n'), beat)
}

func TestABrokerThatDoesNotBeatIsAsked(t *testing.T) {
	c, p := connect(t, "version:1.2\nheart-beat:0,30", transport.Options{})
	for range 2 {
		frames := p.expect("BEGIN ABORT")
		require.NotEmpty(t, frames[1].Header.Get("receipt"))
		p.confirm(frames...)
	}
	assert.NoError(t, c.Err())
}

func TestSilenceEndsTheConnection(t *testing.T) {
	c, _ := connect(t, asClassic, transport.Options{IdleTimeout: time.Second})
	next(t, c.Done())
	assert.ErrorContains(t, c.Err(), "silent")
}

func TestUnreadWritesEndTheConnection(t *testing.T) {
	c, p := connect(t, asClassic, transport.Options{IdleTimeout: time.Second})
	wait := p.commit(c, transport.Work{Sends: texts(strings.Repeat("x", 32<<20))})
	for beats := time.Tick(20 * time.Millisecond); c.Err() == nil; <-beats {
		_, _ = p.socket.Write([]byte("\n"))
	}
	assert.ErrorContains(t, wait(), "read nothing")
}
