package token

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"

	"github.com/benthos-jms/benthos-jms/internal/client/token/register"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// enoughToSee ends a browse, which replicas at work could keep supplied with new tokens for ever.
const enoughToSee = 16

// survey is what a browser has been shown of a state queue. Most brokers do not show a token that somebody holds.
type survey struct {
	markers []marker
	// markerNames and flags have the nameProperty of each such message.
	markerNames, flags []string
	tokens             []register.Stamp
	// expires is set if the broker has given a marker or a flag a lifetime.
	expires bool
	// fault is why the queue cannot serve, whatever else it holds.
	fault error
}

// browse needs a connection that is not receiving.
func browse(ctx context.Context, conn transport.Conn, queue message.Destination) (survey, error) {
	var mu sync.Mutex
	var found survey
	seen := map[string]bool{}
	sofar := func() (survey, int) {
		mu.Lock()
		defer mu.Unlock()
		return found, len(seen)
	}
	browser := source(queue, "", "")
	browser.Selector, browser.Browse, browser.Window.Messages = "", true, enoughToSee
	stream, err := transport.Receive(ctx, conn, browser, func(burst transport.Burst) {
		mu.Lock()
		defer mu.Unlock()
		for _, d := range burst.Deliveries {
			if name := property(d.Message, nameProperty); found.fault == nil && !seen[name] {
				seen[name], found.fault = true, found.add(d, queue)
			}
		}
	})
	// The browse has ended once two requests in a row bring nothing.
	for before, quiet := 0, 0; err == nil && quiet < 2; quiet++ {
		err = stream.Poll(ctx)
		if now, n := sofar(); now.fault != nil || n >= enoughToSee {
			break
		} else if n > before {
			before, quiet = n, -1
		}
	}
	if err != nil {
		return survey{}, fmt.Errorf("cannot browse the state queue %q; have it created, and let this user browse it, receive from it and send to it: %w", queue.Name, err)
	}
	all, _ := sofar()
	return all, all.fault
}

// add returns an error for a message that has no place in a state queue.
func (s *survey) add(d transport.Delivery, queue message.Destination) error {
	m := d.Message
	r, name := role(property(m, roleProperty)), property(m, nameProperty)
	var content marker
	switch {
	case r != roleToken && r != roleMarker && r != roleFlag || !isName(name):
		return faultf("give state_queue a queue of its own",
			"the state queue %q holds a message that benthos-jms did not put there, with the id %.100q: take that message away, or", queue.Name, m.ID.MessageID())
	case r == roleFlag:
		s.flags = append(s.flags, name)
	case r == roleToken:
		t, err := readToken(d, queue)
		s.tokens = append(s.tokens, t.Stamp)
		return err
	case json.Unmarshal(m.Body.Data, &content) != nil || content.ID == "":
		return errUnreadable(queue, roleMarker, register.ErrMalformed)
	case content.Version > markerVersion:
		return fmt.Errorf("the state queue %q is of version %d, and this benthos-jms reads only version %d: upgrade it", queue.Name, content.Version, markerVersion)
	default:
		s.markers, s.markerNames = append(s.markers, content), append(s.markerNames, name)
	}
	s.expires = s.expires || m.Expiration != 0
	return nil
}

// isName keeps what a stranger has written out of a selector.
func isName(name string) bool {
	return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == ""
}

func readToken(d transport.Delivery, queue message.Destination) (register.Token, error) {
	t, err := register.Unmarshal(d.Message.Body.Data)
	if err = cmp.Or(d.Unreadable, err); err != nil {
		return t, errUnreadable(queue, roleToken, err)
	}
	return t, nil
}

// usableBy says why a replica of an output must not use the queue, or returns nil.
func (s *survey) usableBy(owner Owner, queue message.Destination) error {
	switch {
	case len(s.markers) == 0:
		return faultf("run `benthos-jms jms init` on this config", "the state queue %q has not been set up on this broker, or has been emptied:", queue.Name)
	case s.expires:
		return errExpires(queue)
	case len(s.markers) > 1:
		return faultf(repairAdvice, "the state queue %q has been set up %d times over:", queue.Name, len(s.markers))
	case s.markers[0].Owner != owner:
		return errOwned(queue, s.markers[0].Owner)
	}
	return nil
}

// id is that of the first marker, or empty if there is none.
func (s *survey) id() string {
	if len(s.markers) == 0 {
		return ""
	}
	return s.markers[0].ID
}
