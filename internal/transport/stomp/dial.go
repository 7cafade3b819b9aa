// Package stomp is the transport for STOMP 1.2 and 1.1.
//
// A connection has two goroutines. The reader turns frames into deliveries and answers, and never
// waits for anything but the socket. The writer alone writes, so frames queued together stay together.
package stomp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-stomp/stomp/v3/frame"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// defaultIdleTimeout applies when the options give none: brokers drop a client that never beats.
const defaultIdleTimeout = time.Minute

const clientIDHeader = "client-id"

// defaultHost is RabbitMQ's default virtual host. It refuses a host name there, and the others take anything.
const defaultHost = "/"

// loginWords are how brokers speak of a refused login. STOMP has no error codes.
var loginWords = []string{"password", "passcode", "login", "authenticat", "credential", "access refused", "security"}

// Dial is a transport.Dialer.
func Dial(ctx context.Context, opts transport.Options) (transport.Conn, error) {
	if opts.IdleTimeout <= 0 {
		opts.IdleTimeout = defaultIdleTimeout
	}
	if opts.Provider != nil && !opts.Provider.Speaks(provider.STOMP) {
		return nil, fmt.Errorf("%s does not speak STOMP; use an amqp:// URL", opts.Provider.Title)
	}
	connect, err := connectFrame(opts)
	if err != nil {
		return nil, err
	}
	netConn, err := socket.Dial(ctx, opts.Address, opts.TLS)
	if err != nil {
		return nil, err
	}

	c := newConn(netConn, opts)
	stop := context.AfterFunc(ctx, func() { _ = c.Fail(ctx.Err()) })
	beats, err := c.handshake(connect)
	if !stop() {
		err = fmt.Errorf("no answer to CONNECT (does the port speak STOMP?): %w", ctx.Err())
	}
	if err != nil {
		_ = c.Fail(err)
		return nil, err
	}
	c.loops.Go(c.readLoop)
	c.loops.Go(func() { c.writeLoop(beats) })
	return c, nil
}

// connectFrame encodes CONNECT. By the specification its headers are not escaped, yet most brokers
// unescape them, Artemis only if the command ends in CR LF. So we write them plainly where both
// readings agree, and otherwise escaped, after CR LF. No value can start a new header either way.
func connectFrame(opts transport.Options) ([]byte, error) {
	headers, err := connectHeaders(opts)
	if err != nil {
		return nil, err
	}
	plain, escaped, agree := []byte(frame.CONNECT+"\n"), frame.New(frame.CONNECT+"\r"), true
	for _, h := range headers {
		if strings.Contains(h.value, "\x00") {
			return nil, fmt.Errorf("STOMP cannot send a NUL character in %s", h.name)
		}
		agree = agree && !strings.ContainsAny(h.value, "\\\r\n") && h.value == strings.TrimSpace(h.value)
		plain = fmt.Appendf(plain, "%s:%s\n", h.name, h.value)
		escaped.Header.Add(h.name, h.value)
	}
	if agree {
		return append(plain, '\n', 0), nil
	}
	var out bytes.Buffer
	err = frame.NewWriter(&out).Write(escaped)
	return out.Bytes(), err
}

func connectHeaders(opts transport.Options) ([]header, error) {
	if !slices.Contains([]string{"", "PLAIN", "ANONYMOUS", "EXTERNAL"}, opts.Mechanism) {
		return nil, fmt.Errorf("STOMP has no SASL; remove sasl_mechanism %s or use an amqp:// URL", opts.Mechanism)
	}
	// Classic skips the first beat after any frame. At six beats to a timeout, a healthy broker is still silent
	// for no more than a third of it, which leaves the rest for a pause of the broker or the network.
	idle := opts.IdleTimeout.Milliseconds()
	headers := []header{
		{frame.AcceptVersion, "1.1,1.2"},
		{frame.Host, cmp.Or(opts.VirtualHost, defaultHost)},
		{frame.HeartBeat, fmt.Sprintf("%d,%d", max(idle, 1), max(idle/6, 1))},
	}
	if opts.Username != "" && (opts.Mechanism == "" || opts.Mechanism == "PLAIN") {
		headers = append(headers, header{frame.Login, opts.Username}, header{frame.Passcode, opts.Password})
	}
	if opts.ClientID != "" {
		headers = append(headers, header{clientIDHeader, opts.ClientID})
	}
	own := []string{
		frame.AcceptVersion, frame.Host, frame.HeartBeat, frame.Login, frame.Passcode,
		clientIDHeader, frame.ContentLength, frame.Receipt,
	}
	for _, name := range slices.Sorted(maps.Keys(opts.Properties)) {
		if !plainName(name) || slices.Contains(own, name) {
			return nil, fmt.Errorf("connection_properties: STOMP cannot send a property named %q", name)
		}
		headers = append(headers, header{name, opts.Properties[name]})
	}
	return headers, nil
}

// handshake logs in, and identifies the broker.
func (c *conn) handshake(connect []byte) (heartBeats, error) {
	if _, err := c.socket.Write(connect); err != nil {
		return heartBeats{}, err
	}
	f, err := c.reader.read()
	switch {
	case errors.Is(err, errNotAFrame), err == nil && f.command != frame.CONNECTED && f.command != frame.ERROR:
		return heartBeats{}, fmt.Errorf("%w: the answer was not STOMP; check the URL's scheme and port, and whether it needs TLS", transport.ErrWrongProtocol)
	case socket.HungUp(err):
		return heartBeats{}, fmt.Errorf("%w; check that the port speaks STOMP, and whether it needs TLS", transport.ErrHungUp)
	case err != nil:
		return heartBeats{}, err
	case f.command == frame.ERROR:
		return heartBeats{}, quoted{error: connectError(f, c.opts), words: transport.Headline(f.get(frame.Message)) + "\n" + transport.Headline(string(f.body))}
	}

	version := f.get(frame.Version)
	if version != "1.2" && version != "1.1" {
		return heartBeats{}, errors.New("the broker speaks neither STOMP 1.2 nor 1.1")
	}
	server, p := f.get(frame.Server), c.opts.Provider
	if p == nil {
		p = provider.DetectSTOMP(server)
	}
	_, release, _ := strings.Cut(server, "/")
	release, _, _ = strings.Cut(release, " ")

	c.broker = transport.Broker{Provider: p, Capabilities: p.Capabilities[provider.STOMP], Protocol: "STOMP " + version, Version: release, Untyped: true}
	c.broker.Contradicted = provider.DetectSTOMP(server).Contradicts(p)
	able := p.Capabilities[provider.STOMP]
	c.codec = codec{
		STOMPQuirks: p.STOMP.At(release), replacesID: able.ReplacesID, names: able.Names, obeys: able.Obeys,
		title: p.Title, v11: version == "1.1", idPrefix: c.idPrefix,
	}
	c.reader.keepCR, c.reader.endsWithNewline = c.codec.v11, p.STOMP.EndsWithNewline
	return negotiateBeats(f.get(frame.HeartBeat), c.opts.IdleTimeout), nil
}

// quoted makes an error a transport.Quoter.
type quoted struct {
	error
	words string
}

func (q quoted) Unwrap() error { return q.error }
func (q quoted) Quote() string { return q.words }

func connectError(f *inbound, opts transport.Options) error {
	reason, said := opts.Reason(f.get(frame.Message)), transport.Headline(f.get(frame.Message))
	if f.get(frame.ContentType) == plainText && len(f.body) > 0 {
		said += "\n" + transport.Headline(string(f.body))
		if detail := opts.Reason(string(f.body)); !strings.Contains(detail, reason) {
			reason += ": " + detail
		}
	}
	said = strings.ToLower(said)
	if !slices.ContainsFunc(loginWords, func(word string) bool { return strings.Contains(said, word) }) {
		return fmt.Errorf("the broker refused the connection: %s", reason)
	}
	for _, s := range []string{opts.Username, opts.Password} {
		if s != strings.TrimSpace(s) || strings.Contains(s, "\r") {
			return fmt.Errorf("%w: %s (over STOMP a broker may lose a carriage return, or white space at either end; AMQP keeps them)",
				transport.ErrLoginRefused, reason)
		}
	}
	return fmt.Errorf("%w: %s", transport.ErrLoginRefused, reason)
}

// heartBeats says how the writer sends heart-beats.
type heartBeats struct {
	every time.Duration
	// ask is set where the broker will not beat often enough, so that we must ask it for a receipt.
	ask bool
}

// negotiateBeats reads the broker's heart-beat header. We beat three times as often as it expects,
// since a broker may allow no lateness at all.
func negotiateBeats(offer string, idle time.Duration) heartBeats {
	interval := func(millis string) time.Duration {
		n, _ := strconv.ParseUint(strings.TrimSpace(millis), 10, 32)
		return time.Duration(n) * time.Millisecond
	}
	first, second, _ := strings.Cut(offer, ",")
	sends, expects := interval(first), interval(second)
	if expects == 0 || expects > idle {
		expects = idle
	}
	return heartBeats{every: max(expects/3, time.Millisecond), ask: sends == 0 || sends > idle/2}
}
