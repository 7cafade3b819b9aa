package epoch

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/message"
)

var errRejected = errors.New("rejected")

// player runs scripts against a ledger whose deliveries and sends are words. A line is an event,
// and after "->" what it must give. An attempt is named by its first delivery.
type player struct {
	*Ledger[string, string]
	now      time.Time
	attempts map[string]*Attempt[string, string]
}

func play(t *testing.T, config Config, limit message.Amount, script string) {
	t.Helper()
	config.Backoff = func(n int) time.Duration { return time.Duration(n) * 100 * time.Millisecond }
	p := player{Ledger: New[string, string](config), now: time.Unix(1e9, 0), attempts: map[string]*Attempt[string, string]{}}
	p.Connect(limit)
	for line := range strings.Lines(script) {
		event, want, _ := strings.Cut(line, "->")
		if words := strings.Fields(event); len(words) > 0 && words[0] != "#" {
			require.Equal(t, strings.TrimSpace(want), p.step(words[0], words[1:]), line)
		}
	}
}

func names(items []Item[string]) (words []string) {
	for _, item := range items {
		words = append(words, item.Delivery)
	}
	return words
}

func (p *player) step(verb string, args []string) string {
	var result []string
	switch verb {
	case "deliver": // a delivery's size is the length of its name
		for _, name := range args {
			p.Deliver(Item[string]{Delivery: name, Size: int64(len(name)), BodySize: int64(len(name))}, p.now)
		}
	case "seal":
		p.Seal()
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
	case "keep": // remembers an attempt under another name
		p.attempts[args[1]] = p.attempts[args[0]]
	case "stage":
		if err := p.Stage(p.attempts[args[0]], args[1:]...); err != nil {
			return "refused"
		}
	case "ack":
		p.Ack(p.attempts[args[0]])
	case "nack":
		return [...]string{"ignored", "retried", "apart", "dead"}[p.Nack(p.attempts[args[0]], errRejected, p.now)]
	case "commit":
		for _, a := range p.BeginCommit() {
			result = append(append(result, names(a.Epoch.Items)...), a.Sends...)
			if a.Failure != nil {
				result = append(result, "DEAD")
			}
		}
	case "committed":
		p.Committed(p.now)
	case "refused":
		p.Refused(map[*Attempt[string, string]]error{p.attempts[args[0]]: errRejected}, p.now)
	case "reconnect":
		for _, e := range p.Disconnect() {
			if !e.Seen() {
				result = append(result, names(e.Items)...)
			}
		}
		p.Connect(p.window.limit)
	case "room":
		return fmt.Sprint(p.Allowance().Messages - p.window.received.Messages)
	default:
		panic("no such event: " + verb)
	}
	return strings.Join(result, " ")
}

var (
	roomy = message.Amount{Messages: 100, Bytes: 1000}
	ones  = Config{Policy: Policy{Count: 1}}
	pairs = Config{Policy: Policy{Count: 2}}
)

func TestAnAckVouchesForItsOwnEpochAlone(t *testing.T) {
	play(t, pairs, roomy, `
		deliver a b c d e
		next    -> a b
		next    -> c d
		commit  ->
		ack c
		commit  -> c d
		committed
		ack c
		commit  ->
		ack a
		commit  -> a b`)
}

func TestAcksDuringACommitShareTheNext(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		next    -> c
		ack a
		commit  -> a
		ack c
		ack b
		commit  ->
		committed
		commit  -> b c`)
}

func TestAnAckFromAnEarlierConnectionSettlesNothing(t *testing.T) {
	play(t, pairs, roomy, `
		deliver a b c d e
		next       -> a b
		keep a old
		reconnect  -> c d e
		deliver a b
		next       -> a b
		ack old
		commit     ->
		ack a
		commit     -> a b`)
}

func TestPolicySeals(t *testing.T) {
	play(t, Config{Policy: Policy{Bytes: 4, Period: time.Minute}}, roomy, `
		deliver aaa bb c
		next      -> aaa bb
		next      -> in 1m0s
		wait 59s
		deliver d
		wait 1s
		next      -> c d`)
	play(t, Config{Policy: Policy{Eager: true, Count: 3}}, roomy, `
		deliver a
		next      -> a
		deliver b c d e
		next      -> b c d
		next      -> e`)
}

func TestALullSealsAnEpochThatCannotFill(t *testing.T) {
	for _, policy := range []Policy{{Count: 9}, {Count: 9, Period: time.Hour, Draining: true}} {
		play(t, Config{Policy: policy}, roomy, `
			deliver a
			wait 900ms
			deliver b
			next    -> in 1s
			wait 1s
			next    -> a b`)
	}
}

func TestAFullWindowSeals(t *testing.T) {
	hourly := Config{Policy: Policy{Count: 2, Period: time.Hour}}
	play(t, hourly, message.Amount{Messages: 3, Bytes: 1000}, `
		deliver a b c
		room    -> 0
		next    -> a b
		# A commit is on its way, and would let the epoch fill.
		next    -> in 1s
		ack a
		commit  -> a b
		committed
		room    -> 2
		next    -> in 1h0m0s
		exhausted
		next    -> c`)
}

func TestTheBrokerCanBeExhaustedAgainBeforeACommitIsAnswered(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 2, Period: time.Hour}}, roomy, `
		deliver a b
		exhausted
		next    -> a b
		ack a
		commit  -> a b
		deliver c
		exhausted
		committed
		next    -> c`)
}

func TestAMessageLargerThanTheWindowPassesAndFillsIt(t *testing.T) {
	play(t, pairs, message.Amount{Messages: 100, Bytes: 12}, `
		deliver larger-than-the-window
		next    -> larger-than-the-window`)
}

func TestOnlyThePoisonMessageGoesOnFailing(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 4}, MaxAttempts: 2}, roomy, `
		deliver a b c d
		next    -> a b c d
		nack a  -> retried
		nack a  -> ignored
		commit  ->
		next    -> in 100ms
		wait 1s
		next    -> a b c d
		nack a  -> apart
		wait 1s
		next    -> a b
		# One retry at a time, so that no output batches them together again.
		next    -> in 10s
		ack a
		next    -> c d
		nack c  -> apart
		wait 1s
		next    -> c
		nack c  -> retried
		next    -> d
		ack d
		wait 1s
		next    -> c
		nack c  -> dead
		commit  -> a b d c DEAD`)
}

func TestTheLastChanceRunsAlone(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		# The failure may have been that of b.
		nack a  -> retried
		wait 1s
		next    -> in 9s
		ack b
		next    -> a
		next    -> in 10s
		nack a  -> dead
		next    -> c`)
}

func TestAMessageStaysIfItsDeadLetterIsRefused(t *testing.T) {
	play(t, Config{Policy: Policy{Count: 1}, MaxAttempts: 1}, roomy, `
		deliver a
		next    -> a
		nack a  -> dead
		commit  -> a DEAD
		refused a
		commit  ->
		wait 1s
		next    -> a`)
}

func TestNoEpochCommitsAheadOfSendsThatMayCarryItsData(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b c
		next    -> a
		next    -> b
		stage a A+B
		next    -> c
		ack b
		ack c
		commit  -> c
		committed
		commit  ->
		ack a
		commit  -> a A+B b
		stage a late -> refused`)
}

func TestDiscardedSendsRerunWhateverTheyMayCarry(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next    -> a
		next    -> b
		stage a A+B
		ack b
		nack a  -> retried
		commit  ->
		next    -> b`)
	// The same when the send names an epoch of a lost connection.
	play(t, ones, roomy, `
		deliver a
		next       -> a
		reconnect  ->
		deliver b
		next       -> b
		stage a A+B
		ack a
		ack b
		commit     ->
		next       -> b`)
}

func TestARefusedSendFailsOnlyItsEpoch(t *testing.T) {
	play(t, ones, roomy, `
		deliver a b
		next    -> a
		stage a A
		ack a
		next    -> b
		stage b B
		ack b
		commit  -> a A b B
		refused a
		commit  -> b B
		committed
		wait 1s
		next    -> a
		ack a
		commit  -> a`)
}
