package epoch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/client/failure"
	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
)

var (
	errRejected = errors.New("rejected")
	kinds       = map[string]failure.Kind{"outage": failure.Outage, "permanent": failure.Permanent, "unreached": failure.Unreached}
	fates       = [...]string{Ignored: "ignored", Retried: "retried", Parked: "parked", Split: "apart", Overflowed: "overflowed", DeadLettered: "dead"}

	roomy = message.Amount{Messages: 100, Bytes: 1000}
	ones  = Config{Policy: Policy{Count: 1}}
	pairs = Config{Policy: Policy{Count: 2}}
)

// player runs scripts against a ledger whose deliveries and sends are words. A line is an event,
// and after "->" what it must give. An attempt is named by its first delivery.
//
// The size of a delivery or a send is the length of its name. A delivery named k:x has the ordering
// key k, and one named x*3 has been delivered three times before. One named x! has failed on an earlier connection.
type player struct {
	*Ledger[string, string]
	now      time.Time
	attempts map[string]*Attempt[string, string]
}

func play(t *testing.T, config Config, limit message.Amount, script string) {
	t.Helper()
	config.Backoff = func(n int) time.Duration { return time.Duration(n) * 100 * time.Millisecond }
	p := player{Ledger: New[string, string](config), now: time.Unix(1e9, 0), attempts: map[string]*Attempt[string, string]{}}
	p.Connect(Terms{Window: limit})
	for i, line := range strings.Split(script, "\n") {
		event, want, _ := strings.Cut(line, "->")
		if words := strings.Fields(event); len(words) > 0 && words[0] != "#" {
			require.Equal(t, strings.TrimSpace(want), p.step(words[0], words[1:]), "line %d: %s", i, line)
		}
	}
}

func itemNamed(name string) Item[string] {
	item := Item[string]{Delivery: name, Size: int64(len(name)), BodySize: int64(len(name))}
	if key, _, keyed := strings.Cut(name, ":"); keyed {
		item.Key = key
	}
	name, failed := strings.CutSuffix(name, "!")
	if failed {
		item.Record = &Record{Failures: 1, Last: failure.Error{Err: errRejected}}
	}
	_, count, _ := strings.Cut(name, "*")
	item.Redeliveries, _ = strconv.Atoi(count)
	return item
}

func names(items []Item[string]) (words []string) {
	for _, item := range items {
		words = append(words, item.Delivery)
	}
	return words
}

// failureOf reads the optional kind that follows an attempt's name.
func failureOf(args []string) failure.Error {
	return failure.Error{Err: errRejected, Kind: kinds[args[len(args)-1]]}
}

// beginCommit takes the write that is under way on to its commit, as if there were no sink. It gives the commit of
// attempts that is then in flight.
func (p *player) beginCommit() Commit[string, string] {
	p.Written(p.now)
	p.BeginCommit(0, p.now)
	if p.terms.Together {
		return Commit[string, string]{Attempts: p.committing, Letters: p.moving}
	}
	return Commit[string, string]{Attempts: p.committing}
}

// commitAll commits all that is due, with no sink and no refusal, and shows each commit to the source.
// It says when the next will be due, if only time is lacking.
func commitAll[D, S any](l *Ledger[D, S], now time.Time, source func(Commit[D, S])) time.Time {
	for {
		l.BeginWrite(now)
		l.Written(now)
		c, wake := l.BeginCommit(1000, now)
		if c.Empty() {
			return wake
		}
		source(c)
		l.Committed(c, now)
	}
}

func (p *player) step(verb string, args []string) string {
	var result []string
	switch verb {
	case "deliver":
		for _, name := range args {
			p.Deliver(itemNamed(name), p.now)
		}
	case "aside":
		p.Deliver(Item[string]{Key: strings.Join(args, ""), Gap: true}, p.now)
	case "inspect": // The arguments are the key, and then "seals" if the epoch ends with the delivery.
		item, _, _ := p.Uninspected()
		p.Inspected(args[0], len(args) > 1, p.now)
		return item.Delivery
	case "exhausted":
		p.Exhausted()
	case "wait":
		d, _ := time.ParseDuration(args[0])
		p.now = p.now.Add(d)
	case "next":
		a, wake := p.Next(p.now)
		if a != nil {
			p.attempts[a.Epoch.Items[0].Delivery], result = a, names(a.Epoch.Items)
		} else if !wake.IsZero() {
			return "in " + wake.Sub(p.now).String()
		}
	case "keep": // This remembers an attempt under another name.
		p.attempts[args[1]] = p.attempts[args[0]]
	case "recall":
		p.Recall(p.attempts[args[0]])
	case "stage":
		if err := p.Stage(p.attempts[args[0]], true, int64(len(strings.Join(args[1:], ""))), args[1:]...); err != nil {
			return "refused"
		}
	case "ack":
		if fate := p.Ack(p.attempts[args[0]], p.now); fate == Overflowed {
			return fates[fate]
		}
	case "nack":
		return fates[p.Nack(p.attempts[args[0]], failureOf(args), p.now)]
	case "blame": // The arguments are the attempt, the deliveries that fail together, and the kind. A send is its delivery in capitals.
		a, blame := p.attempts[args[0]], Blame{Cause: failureOf(args)}
		for i, name := range names(a.Epoch.Items) {
			if slices.Contains(args[1:], name) {
				blame.Items = append(blame.Items, i)
			}
		}
		blame.Own = len(blame.Items) == 1
		isTheirs := func(send string) bool { return slices.Contains(args[1:], strings.ToLower(send)) }
		return fates[p.Exclude(a, []Blame{blame}, isTheirs, p.now)[0].Fate]
	case "fail": // This hands out the next epochs, which must be these, and nacks each. It gives the fate of the last.
		for _, name := range args {
			if got := p.step("next", nil); got != name {
				return "next gave " + got
			}
			result = []string{p.step("nack", []string{name})}
		}
	case "slow":
		p.TooSlow(p.now)
	case "commit": // This gives the attempts of the next write. The verbs that end a commit finish that write first.
		for _, a := range p.BeginWrite(p.now) {
			result = append(append(result, names(a.Epoch.Items)...), a.Sends...)
			if a.Epoch.Muted() {
				result = append(result, "muted")
			}
		}
	case "written":
		p.Mute()
		p.Written(p.now)
		p.beginCommit()
	case "isolate":
		p.WriteRefused(nil, p.now)
	case "conflict": // The arguments are the deliveries that the sink has written before.
		claims := map[*Attempt[string, string]][]Claim{}
		for _, a := range p.writing {
			for _, name := range names(a.Epoch.Items) {
				claims[a] = append(claims[a], map[bool]Claim{true: Taken}[slices.Contains(args, name)])
			}
		}
		p.Conflicted(claims)
	case "committed":
		p.Committed(p.beginCommit(), p.now)
	case "pass": // This acks attempts and commits them.
		for _, name := range args {
			p.Ack(p.attempts[name], p.now)
		}
		p.BeginWrite(p.now)
		p.Committed(p.beginCommit(), p.now)
	case "refused":
		a := p.attempts[args[0]]
		return fates[p.Refused(p.beginCommit(), map[*Attempt[string, string]]failure.Error{a: failureOf(args)}, nil, p.now)[a]]
	case "move":
		c, _ := p.BeginCommit(10, p.now)
		for _, d := range c.Letters {
			result = append(result, d.Epoch.Items[0].Delivery, string(d.Rule))
		}
	case "moved":
		p.Committed(Commit[string, string]{Letters: p.moving}, p.now)
	case "unmoved":
		p.Refused(Commit[string, string]{Letters: p.moving}, nil, map[*DeadLetter[string]]bool{p.moving[0]: true}, p.now)
	case "reconnect": // This gives the deliveries that the pipeline never had.
		for _, r := range p.Disconnect() {
			if r.Exposure == Unseen {
				result = append(result, names(r.Items)...)
			}
		}
		p.Connect(Terms{Window: p.terms.Window, Rotates: slices.Contains(args, "rotating")})
	case "together": // The arguments are the receives, sends and operations that a transaction may have.
		var limits [3]int
		for i, arg := range args {
			limits[i], _ = strconv.Atoi(arg)
		}
		p.Connect(Terms{
			Window: p.terms.Window, Together: true,
			Transaction: provider.TransactionLimit{Receives: limits[0], Sends: limits[1], Operations: limits[2]},
		})
	case "pull": // This gives the number that may be pulled, and delivers the arguments.
		limit := p.BeginPull(p.now)
		p.step("deliver", args)
		p.Pulled()
		return fmt.Sprint(limit.Messages)
	case "joint":
		p.BeginWrite(p.now)
		c := p.beginCommit()
		for _, a := range c.Attempts {
			result = append(append(result, names(a.Epoch.Items)...), a.Sends...)
		}
		for _, d := range c.Letters {
			result = append(result, d.Epoch.Items[0].Delivery, string(d.Rule))
		}
	case "full":
		p.Refused(p.beginCommit(), nil, nil, p.now)
	case "toolarge":
		p.TooLarge()
		p.Disconnect()
	case "room":
		return fmt.Sprint(p.room().Messages)
	case "bytes":
		return fmt.Sprint(p.held().Bytes)
	case "outage":
		return fmt.Sprint(p.Status().Outage)
	default:
		panic("no such event: " + verb)
	}
	return strings.Join(result, " ")
}
