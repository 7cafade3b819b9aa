package amqp

import (
	"context"
	"errors"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport/socket"
)

// maxDescribes bounds the tries of a request that keeps overtaking the credit for its reply.
const maxDescribes = 5

// Describe makes conn a transport.Describer. go-amqp grants a receiver's credit from another goroutine, and does not say
// when it has. RabbitMQ refuses a request that gets there first, so such a request is made again.
func (c *conn) Describe(ctx context.Context, dest message.Destination) (status string, entry message.Map, err error) {
	for range maxDescribes {
		if status, entry, err = c.describe(ctx, dest); !errors.Is(err, errNoCreditYet) {
			break
		}
	}
	return status, entry, err
}

var errNoCreditYet = errors.New("the broker's management had no credit for its reply")

// describe runs go-amqp alone on a socket of its own, because the broker wants two links of one name and a request
// that is settled beforehand, and the adapter has no other use for either.
func (c *conn) describe(ctx context.Context, dest message.Destination) (status string, entry message.Map, err error) {
	ctx, cancel := c.answerTimeout(ctx)
	defer cancel()
	login, err := saslType(c.options)
	if err != nil {
		return "", nil, err
	}
	netConn, err := socket.Dial(ctx, c.options.Address, c.options.TLS)
	if err != nil {
		return "", nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close(netConn) }) // go-amqp does not always look at the context.
	client, err := goamqp.NewConn(ctx, netConn, &goamqp.ConnOptions{HostName: hostName(c.options), SASLType: login})
	if err != nil {
		return "", nil, errors.New(c.options.Reason(err.Error()))
	}
	defer func() { _ = client.Close() }() // The answer is in hand by then.

	reply, err := get(ctx, client, c.broker.Management.Address, c.dialect.Address(dest))
	if err != nil && strings.Contains(err.Error(), "insufficient credit") {
		return "", nil, errNoCreditYet
	}
	if err != nil {
		return "", nil, errors.New(c.options.Reason(err.Error()))
	}
	if reply.Properties == nil || reply.Properties.Subject == nil {
		return "", nil, errors.New("the broker's management gave no status")
	}
	fields, _ := reply.Value.(map[string]any)
	for key, value := range fields {
		entry = append(entry, message.Entry{Key: key, Value: value})
	}
	return *reply.Properties.Subject, entry, nil
}

// get sends a GET request for a path to a management node, and waits for the reply.
func get(ctx context.Context, client *goamqp.Conn, node, path string) (*goamqp.Message, error) {
	session, err := client.NewSession(ctx, nil)
	if err != nil {
		return nil, err
	}
	const name = "benthos-jms-management"
	paired, settled, first := map[string]any{"paired": true}, goamqp.SenderSettleModeSettled.Ptr(), goamqp.ReceiverSettleModeFirst.Ptr()
	// The receiver comes first, so that its credit is usually with the broker before the request is.
	receiver, err := session.NewReceiver(ctx, node, &goamqp.ReceiverOptions{
		Name: name, TargetAddress: node, Properties: paired, RequestedSenderSettleMode: settled, SettlementMode: first,
	})
	if err != nil {
		return nil, err
	}
	sender, err := session.NewSender(ctx, node, &goamqp.SenderOptions{
		Name: name, SourceAddress: node, Properties: paired, SettlementMode: settled, RequestedReceiverSettleMode: first,
	})
	if err != nil {
		return nil, err
	}
	err = sender.Send(ctx, &goamqp.Message{
		Properties: &goamqp.MessageProperties{MessageID: name, To: &path, Subject: new("GET"), ReplyTo: new("$me")},
		Value:      goamqp.Null{},
	}, nil)
	if err != nil {
		return nil, err
	}
	return receiver.Receive(ctx, nil)
}
