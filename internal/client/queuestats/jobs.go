package queuestats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// This file counts the jobs of a provider.Scheduler. Asked to browse, that sends a copy of every job of the whole broker,
// and marks no end. So the copies go to a temporary topic, where the broker itself drops those that our selector does not
// match, and a message of our own follows them.

// markProperty is on the messages that we send to that topic ourselves, with one of the values below.
const (
	markProperty = "benthos_jms_mark"
	markPassed   = "passed"
	markKept     = "kept"
	markEnd      = "end"
)

// maxJobBytes spares the memory for a large copy, which is counted all the same.
const maxJobBytes = 64 << 10

// rewrittenHeaders are those that a copy does not have as its job has them.
var rewrittenHeaders = regexp.MustCompile(`JMS(Type|MessageID|DeliveryMode)`)

// jobList receives from the temporary topic.
type jobList struct {
	conn      transport.Conn
	scheduler provider.Scheduler
	topic     message.Destination
	stream    *transport.Stream
	copies    atomic.Int64
	// marks has as its keys the marks of our own messages that have come back.
	marks sync.Map
}

func (s *Schedule) countJobs(ctx context.Context, conn transport.Conn, source transport.Source) (err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	broker := conn.Broker()
	l := &jobList{conn: conn, scheduler: broker.Scheduler}
	if directory, ok := conn.(transport.Directory); ok && source.Destination.Lookup {
		if source.Destination, err = directory.LookUp(ctx, source.Destination); err != nil {
			return err
		}
	}
	selector, exact := jobSelector(&broker.Names, source)
	if err := l.subscribe(ctx, selector); err != nil {
		return err
	}
	// A broker without its scheduler would create the topic, or log that the user may not write to it.
	if runs, err := l.schedulerRuns(ctx); !runs {
		return err
	}

	request := &message.Message{To: message.Destination{Kind: message.Topic, Name: l.scheduler.Topic}, ReplyTo: l.topic}
	if err := l.send(ctx, request, l.scheduler.Browse); errors.As(err, new(transport.Refusals)) {
		return fmt.Errorf("that needs permission to write to %s", request.To)
	} else if err != nil {
		return err
	}
	if err = l.sendMark(ctx, markEnd); err == nil {
		err = l.await(ctx, markEnd)
	}
	s.count, s.unsorted = l.copies.Load(), !exact
	return err
}

// jobSelector matches the copies of the jobs for a source. It reports false if it may match others too.
func jobSelector(names *provider.Names, source transport.Source) (selector string, exact bool) {
	exact = true
	var tests []string
	for _, queue := range names.Queues(source.Destination) {
		address := strings.ReplaceAll(queue.String(), "'", "''")
		if wildcard := strings.IndexAny(address, names.OneWord+names.AnyWords); wildcard >= 0 && names.Several(queue) {
			tests, exact = append(tests, "JMSDestination LIKE '"+strings.TrimSuffix(address[:wildcard], ".")+"%'"), false
		} else {
			tests = append(tests, "JMSDestination = '"+address+"'")
		}
	}
	switch selector = "(" + strings.Join(tests, " OR ") + ")"; {
	case rewrittenHeaders.MatchString(source.Selector):
		exact = false
	case source.Selector != "":
		selector += " AND (" + source.Selector + ")"
	}
	return selector, exact
}

// schedulerRuns finds that out by two messages with the least delay. Only the broker can see whether it
// has kept a message of AMQP's, so the selector lets one of them through if it has, and the other if not.
func (l *jobList) schedulerRuns(ctx context.Context) (bool, error) {
	if tester, ok := l.conn.(transport.SchedulerTester); ok {
		return tester.SchedulerRuns(ctx)
	}
	delay := message.Entry{Key: l.scheduler.DelayProperty, Value: int64(1)}
	for _, mark := range []string{markPassed, markKept} {
		if err := l.sendMark(ctx, mark, delay); err != nil {
			return false, err
		}
	}
	err := l.await(ctx, markPassed, markKept)
	return l.cameBack(markKept), err
}

func (l *jobList) subscribe(ctx context.Context, selector string) (err error) {
	if l.topic, err = l.conn.(transport.ReplyTopics).TempTopic(ctx); err != nil {
		return fmt.Errorf("that needs a temporary topic: %w", err)
	}
	selector += fmt.Sprintf(" OR %[1]s = '%[3]s' OR %[1]s = '%[4]s' AND %[2]s IS NULL OR %[1]s = '%[5]s' AND %[2]s IS NOT NULL",
		markProperty, l.scheduler.JobProperty, markEnd, markPassed, markKept)
	source := transport.Source{Destination: l.topic, Selector: selector, Consumers: 1, Window: wide, MaxMessageBytes: maxJobBytes}
	l.stream, err = transport.Receive(ctx, l.conn, source, func(burst transport.Burst) {
		for _, d := range burst.Deliveries {
			if mark, ours := d.Message.Properties.Get(markProperty); ours {
				l.marks.Store(fmt.Sprint(mark), true)
			} else {
				l.copies.Add(1)
			}
		}
	})
	return err
}

func (l *jobList) send(ctx context.Context, m *message.Message, properties ...message.Entry) error {
	m.Body, m.Properties, m.Priority = message.Text([]byte("benthos-jms")), properties, message.DefaultPriority
	return l.conn.Commit(ctx, transport.Work{Sends: []*message.Message{m}}).Err
}

func (l *jobList) sendMark(ctx context.Context, mark string, properties ...message.Entry) error {
	return l.send(ctx, &message.Message{To: l.topic}, append(properties, message.Entry{Key: markProperty, Value: mark})...)
}

func (l *jobList) cameBack(mark string) bool {
	_, found := l.marks.Load(mark)
	return found
}

// await receives until one of the marks has come back.
func (l *jobList) await(ctx context.Context, marks ...string) error {
	for !slices.ContainsFunc(marks, l.cameBack) {
		if arrived, err := l.stream.Wait(ctx, counterTimeout); err != nil || !arrived {
			return cmp.Or(err, errors.New("its scheduler's answer did not come to an end"))
		}
		if err := l.stream.Ack(ctx); err != nil {
			return err
		}
	}
	return nil
}
