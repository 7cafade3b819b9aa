package jms

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const checkScope = `Checked: the config, each connection and login, and that each broker is of a kind that can do what is asked.
Not checked: that a destination exists and the login may use it, since asking a broker could create it;
and that a client id is free, since taking it could lock out a running replica.`

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:        "check",
		Usage:       "Connect each JMS component of a config, and show the guarantee that it would have",
		ArgsUsage:   "CONFIG",
		Description: "It only logs in and out: it consumes, sends and creates nothing.\n" + checkScope,
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return errors.New("usage: jms check CONFIG")
			}
			components, err := readComponents(c.Args().First(), "jms_input", "jms_output", "jms_request")
			if err != nil {
				return err
			}
			if len(components) == 0 {
				return fmt.Errorf("%s has no jms_input, jms_output or jms_request", c.Args().First())
			}
			return report(c.App.Writer, checkAll(c.Context, components))
		},
	}
}

// finding is what one component met at one URL. What was not reached is empty.
type finding struct {
	component                                      component
	url, broker, protocol, tls, login, destination string
	verdict
	err error
	// excused is set where nothing listens but another URL works, as with a backup that stands by.
	excused bool
}

// checkAll gives the findings in the order of the config.
func checkAll(ctx context.Context, components []component) []finding {
	findings := make([][]finding, len(components))
	joins := map[int]subject{}
	var wg sync.WaitGroup
	for i, c := range components {
		switch s, err := readSubject(c); {
		case err != nil:
			findings[i] = []finding{{component: c, err: err}}
		case s.joins:
			joins[i] = s
		default:
			wg.Go(func() { findings[i] = s.check(ctx) })
		}
	}
	wg.Wait()
	connected := slices.Concat(findings...)
	for i, s := range joins {
		findings[i] = []finding{s.checkJoin(connected)}
	}
	return slices.Concat(findings...)
}

// check tries every URL, since a failover is a bad time to learn that the second is wrong.
func (s subject) check(ctx context.Context) (findings []finding) {
	for _, endpoint := range s.conn.Endpoints {
		findings = append(findings, s.checkAt(ctx, endpoint))
	}
	works := slices.ContainsFunc(findings, func(f finding) bool { return f.err == nil })
	for i := range findings {
		f := &findings[i]
		if op, ok := errors.AsType[*net.OpError](f.err); ok && op.Op == "dial" {
			f.err, f.excused = fmt.Errorf("%w; check the host and the port, and that the broker is running", f.err), works
		}
	}
	return findings
}

func (s subject) checkAt(ctx context.Context, endpoint dial.Endpoint) finding {
	f := finding{
		component: s.component, url: endpoint.String(), destination: s.destination,
		tls: describeTLS(s.conn.Options, endpoint), login: describeLogin(s.conn.Config, endpoint),
	}
	config := s.conn.Config
	config.Endpoints, config.Options.ClientID = []dial.Endpoint{endpoint}, ""
	conn, _, err := dial.New(config).Dial(ctx)
	if f.err = err; err != nil {
		return f
	}
	defer transport.Goodbye(ctx, conn, nil)
	broker := conn.Broker()
	f.broker, f.protocol = strings.TrimSpace(broker.Provider.Title+" "+broker.Version), broker.Protocol
	if f.verdict, f.err = s.judge(broker); f.err != nil {
		f.verdict = verdict{}
	}
	return f
}

// checkJoin cannot know which inputs feed the output, so it fails only if none could.
func (s subject) checkJoin(others []finding) finding {
	f := finding{component: s.component, url: "(the input's)", destination: s.destination}
	var able, unable []string
	for _, other := range others {
		if other.joinable {
			able = append(able, other.component.String())
		} else if other.component.name == "jms_input" && !other.excused {
			unable = append(unable, other.component.String())
		}
	}
	if len(able) == 0 {
		f.err = errors.New("transactions: join needs a jms_input whose epochs commit in a transaction, and none here does: " +
			"mend the input, or set transactions to auto and give the output its own urls")
		return f
	}
	f.guarantee = "exactly once, in the input's transaction"
	if len(unable) > 0 {
		f.notes = []string{"it may refuse messages of " + strings.Join(slices.Compact(unable), ", ") + ", for want of a transaction to join"}
	}
	return f
}

func describeTLS(options transport.Options, endpoint dial.Endpoint) string {
	switch {
	case !endpoint.Secure:
		return "off"
	case options.TLS != nil && options.TLS.InsecureSkipVerify:
		return "unverified"
	case options.TLS != nil && len(options.TLS.Certificates) > 0:
		return "mutual"
	}
	return "on"
}

// describeLogin leaves out the user name of a URL, where a token often stands.
func describeLogin(config dial.Config, endpoint dial.Endpoint) string {
	mechanism := saslAnonymous
	if config.Options.Username+endpoint.Username != "" || config.Credentials != nil {
		mechanism = saslPlain
	}
	mechanism = cmp.Or(strings.ToLower(config.Options.Mechanism), mechanism)
	if config.Options.Username != "" {
		return mechanism + " as " + config.Options.Username
	}
	return mechanism
}

// report prints the findings, and fails if any did.
func report(w io.Writer, findings []finding) error {
	var text, remarks strings.Builder
	table, failures := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "COMPONENT\tURL\tBROKER\tPROTOCOL\tTLS\tLOGIN\tDESTINATION\tGUARANTEE")
	for _, f := range findings {
		if f.excused {
			f.guarantee, f.notes = "no answer", []string{fmt.Sprintf("unless it is a backup that stands by, mend this: %v", f.err)}
		} else if f.err != nil {
			f.guarantee, failures = "FAILED", failures+1
			fmt.Fprintf(&remarks, "FAILED %s: %v\n", f.component, f.err)
		}
		for _, note := range f.notes {
			fmt.Fprintf(&remarks, "Note on %s: %s\n", f.component, note)
		}
		cells := []string{f.component.String(), f.url, f.broker, f.protocol, f.tls, f.login, f.destination, f.guarantee}
		for i := range cells {
			cells[i] = cmp.Or(printable(cells[i]), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	if _, err := fmt.Fprintf(w, "%s\n%s%s\n", &text, &remarks, checkScope); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failures, len(findings))
}
