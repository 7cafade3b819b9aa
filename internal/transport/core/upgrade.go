package core

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

const (
	// upgradeSalt is added to our key for the answer, as in a WebSocket's handshake. That proves only that the server has
	// understood the request.
	upgradeSalt = "CF70DEB8-70F9-4FBA-8B4F-DFC3E723B4CD"
	// maxUpgradeAnswer bounds the headers of the server's answer.
	maxUpgradeAnswer = 64 << 10
)

// upgrade asks an application server to hand the socket over to its broker. After an error, the caller must close it.
func upgrade(ctx context.Context, netConn net.Conn, options transport.Options) error {
	var nonce [16]byte
	_, _ = rand.Read(nonce[:]) // It never fails.
	key := base64.StdEncoding.EncodeToString(nonce[:])
	request := &http.Request{URL: &url.URL{Path: "/"}, Host: options.Address, Header: http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"activemq-remoting"}, "Sec-ActiveMQRemoting-Key": {key}, "User-Agent": {"benthos-jms"},
	}}
	for name, value := range map[string]string{"httpUpgradeEndpoint": options.Upgrade.Acceptor, "activemqServerName": options.Upgrade.Server} {
		if value != "" {
			request.Header[name] = []string{value}
		}
	}

	defer context.AfterFunc(ctx, func() { _ = socket.Close(netConn) })()
	if err := request.Write(netConn); err != nil {
		return err
	}
	// The broker says nothing before our greeting, so this buffer takes no byte of Core.
	in := bufio.NewReader(io.LimitReader(netConn, maxUpgradeAnswer))
	_, silence := in.Peek(1)
	response, err := http.ReadResponse(in, request) //nolint:bodyclose // That would read the body, and the socket closes anyway.
	proof := sha1.Sum([]byte(key + upgradeSalt))
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("no answer to the HTTP upgrade: %w", ctx.Err())
	case socket.HungUp(silence):
		return fmt.Errorf("%w (httpUpgradeEnabled needs an HTTP port)", transport.ErrHungUp)
	case silence != nil:
		return silence
	case err != nil:
		return fmt.Errorf("%w than HTTP, which httpUpgradeEnabled needs", transport.ErrWrongProtocol)
	case response.StatusCode != http.StatusSwitchingProtocols || response.Header.Get("Sec-ActiveMQRemoting-Accept") != base64.StdEncoding.EncodeToString(proof[:]):
		return fmt.Errorf("the server answered with HTTP status %d and no upgrade to Core: check that it runs the messaging-activemq "+
			"subsystem, as standalone-full.xml does, and that httpUpgradeEndpoint names one of its http-acceptors", response.StatusCode)
	}
	return nil
}
