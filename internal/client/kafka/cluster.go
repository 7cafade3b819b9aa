// Package kafka writes to and reads from a Kafka cluster through franz-go. It knows nothing of Benthos.
// Its errors name topics and servers, and never quote a key, a value or a password.
package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster says how to reach a cluster.
type Cluster struct {
	Seeds    []string
	ClientID string
	TLS      *tls.Config // It is nil for plain text.
	Logins   []Login
	// Timeout bounds each request, each write and each transaction.
	Timeout time.Duration
}

func (c Cluster) String() string { return "Kafka at " + strings.Join(c.Seeds, ", ") }

// Logger is the part of a logger that this package uses.
type Logger interface {
	Infof(format string, args ...any)
	Warnf(format string, args ...any)
	Errorf(format string, args ...any)
}

// client is a franz-go client that can say why it gets no answer.
type client struct {
	*kgo.Client
	cluster Cluster
	// unreachable holds the error of the latest attempt to connect, if that failed.
	unreachable atomic.Pointer[error]
	// login is the one that was last tried.
	login atomic.Pointer[Login]
	// partitions has the number of partitions of each topic in which a record has named one.
	partitions sync.Map
	closed     atomic.Bool
	closing    sync.Once
}

func (c Cluster) newClient(options ...kgo.Opt) (_ *client, err error) {
	cl := &client{cluster: c}
	cl.Client, err = kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Seeds...), kgo.ClientID(c.ClientID), kgo.DialTLSConfig(c.TLS), kgo.SASL(cl.mechanisms()...),
		kgo.BrokerMaxWriteBytes(c.requestBytes()), kgo.ProducerBatchCompression(c.codec(kgo.SnappyCompression())),
		kgo.WithHooks(cl), kgo.DisableClientMetrics(),
		// At the default of 5s, a new topic or a new leader would use up half of a transaction's time.
		kgo.MetadataMinAge(250 * time.Millisecond),
	}, options...)...)
	return cl, err
}

// OnBrokerConnect is a hook of franz-go.
func (cl *client) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	cl.noteRefusal(broker, err)
	switch {
	case err == nil:
		cl.unreachable.Store(nil)
	case !cl.closed.Load() && !errors.Is(err, context.Canceled):
		cl.unreachable.Store(&err)
	}
}

func (cl *client) close() {
	cl.closed.Store(true)
	cl.closing.Do(cl.CloseAllowingRebalance)
}

// bound closes the client if ctx ends before stop is called. Nothing else makes franz-go give up on a
// record that it has sent, or on the start of a transaction.
func (cl *client) bound(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, cl.close)
}

// explain words an error of franz-go for the user. topic is the one that it concerns, if any.
func (cl *client) explain(err error, topic string) error {
	gaveUp := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)
	if cause := cl.unreachable.Load(); gaveUp && cause != nil {
		err, gaveUp = *cause, false
	}
	switch login := cl.explainLogin(err); {
	case err == nil:
		return nil
	case login != nil:
		return login
	case gaveUp:
		return fmt.Errorf("%s did not answer within %v", cl.cluster, cl.cluster.Timeout)
	case isAny(err, kerr.UnknownTopicOrPartition):
		return MissingTopic(topic)
	case isAny(err, kerr.TopicAuthorizationFailed):
		return fmt.Errorf("this user lacks a right to the topic %q: grant those that docs/kafka.md lists (%w)", topic, code(err))
	case isAny(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("this user may not join the consumer_group: grant it Read on that group (%w)", code(err))
	case isTooLarge(err):
		return fmt.Errorf("a record is too large for the topic %q: max_message_bytes must allow it, "+
			"and be no more than the topic's max.message.bytes (%w)", topic, code(err))
	case isAny(err, kerr.InvalidTimestamp): // The record bears the time of its writing, so it is not to blame.
		return fmt.Errorf("the topic %q refuses the time of this machine's clock: set the clock (%w)", topic, code(err))
	case isRefusal(err):
		return fmt.Errorf("the topic %q refuses a record, as a compacted topic does one with no key (%w)", topic, code(err))
	}
	return fmt.Errorf("%s: %w", cl.cluster, err)
}

// MissingTopic gives the error of a topic that does not exist.
func MissingTopic(topic string) error {
	return fmt.Errorf("the topic %q does not exist: create it (%w)", topic, code(kerr.UnknownTopicOrPartition))
}

// errorCode is one of Kafka's errors, without any words of the server's, which might quote a record.
type errorCode struct{ cause *kerr.Error }

func (e errorCode) Error() string { return e.cause.Message }
func (e errorCode) Unwrap() error { return e.cause }

func code(err error) error {
	cause, _ := errors.AsType[*kerr.Error](err)
	return errorCode{cause}
}

func isAny(err error, codes ...error) bool {
	return slices.ContainsFunc(codes, func(code error) bool { return errors.Is(err, code) })
}

// isRefusal reports whether an error is the fault of some record, and not of the cluster or the config.
func isRefusal(err error) bool {
	return isBadRecord(err) || isTooLarge(err) || isAny(err, kerr.InvalidRecord, kerr.InvalidTopicException)
}

// describe gives the cluster's metadata, and fails unless each of the topics can be used.
func (cl *client) describe(ctx context.Context, create bool, topics ...string) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = true
	request.AllowAutoTopicCreation, request.Topics = create, []kmsg.MetadataRequestTopic{} // Nil would ask for all.
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, cl)
	if err != nil {
		return nil, cl.explain(err, "")
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.LeaderNotAvailable) {
			return response, cl.explain(err, *topic.Topic)
		}
	}
	return response, nil
}

// versionsOf asks a node which requests it knows.
func versionsOf(ctx context.Context, node kmsg.Requestor) (*kmsg.ApiVersionsResponse, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "benthos-jms", "1"
	response, err := request.RequestWith(ctx, node)
	if err != nil {
		return nil, err
	}
	return response, kerr.ErrorForCode(response.ErrorCode)
}
