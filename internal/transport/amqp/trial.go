package amqp

import (
	"context"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// Converts makes conn a transport.Converter. A message that the broker has converted, and converted back, has gained the
// address of its queue.
func (c *conn) Converts(ctx context.Context) (bool, error) {
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	back, err := echo(ctx, c.options, &goamqp.Message{Value: "trial"})
	return err == nil && back.Properties != nil, err
}

// echo sends messages to a temporary queue, and gives the first that comes back. It has a connection of its own, since
// every delivery on ours belongs to the subscription.
func echo(ctx context.Context, options transport.Options, messages ...*goamqp.Message) (*goamqp.Message, error) {
	login, err := saslType(options)
	if err != nil {
		return nil, err
	}
	netConn, err := socket.Dial(ctx, options.Address, options.TLS)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = socket.Close(netConn) }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	client, err := goamqp.NewConn(ctx, netConn, &goamqp.ConnOptions{HostName: hostName(options), SASLType: login})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	session, err := client.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}
	temporary := []string{capabilities[message.TempQueue]}
	sender, err := session.NewSender(ctx, "", &goamqp.SenderOptions{DynamicAddress: true, TargetCapabilities: temporary})
	if err != nil {
		return nil, err
	}
	receiver, err := session.NewReceiver(ctx, sender.Address(), &goamqp.ReceiverOptions{SourceCapabilities: temporary})
	if err != nil {
		return nil, err
	}
	for _, m := range messages {
		if err := sender.Send(ctx, m, nil); err != nil {
			return nil, err
		}
	}
	first, err := receiver.Receive(ctx, nil)
	if err != nil {
		return nil, err
	}
	return first, receiver.AcceptMessage(ctx, first)
}
