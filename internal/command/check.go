package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"

	"github.com/benthos-jms/benthos-jms/internal/client/dial"
	"github.com/benthos-jms/benthos-jms/internal/component/connection"
	"github.com/benthos-jms/benthos-jms/internal/component/convert"
	"github.com/benthos-jms/benthos-jms/internal/component/fields"
	"github.com/benthos-jms/benthos-jms/internal/component/input"
	"github.com/benthos-jms/benthos-jms/internal/component/inspect"
	"github.com/benthos-jms/benthos-jms/internal/component/output"
	"github.com/benthos-jms/benthos-jms/internal/component/request"
	"github.com/benthos-jms/benthos-jms/internal/mask"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/shape"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

const checkScope = `Checked: the config, each connection and login, and that each broker is of a kind that can do what is asked.
Not checked: that a destination exists and the login may use it, since asking a broker could create it;
and that a client id is free, since taking it could lock out a running replica.`

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:        "check",
		Usage:       "Connect each JMS, SQL, Kafka, S3 and schema registry component of a config, and show the guarantee that it would have",
		ArgsUsage:   "CONFIG",
		Description: "It only logs in and out: it consumes, sends and creates nothing.\n" + checkScope,
		Flags: []cli.Flag{&cli.StringSliceFlag{
			Name: "resources", Aliases: []string{"r"},
			Usage: "also check the resources of these files; supports glob patterns",
		}},
		Action: runCheck,
	}
}

func runCheck(c *cli.Context) error {
	if c.NArg() != 1 {
		return errors.New("usage: jms check [--resources FILE] CONFIG")
	}
	options, err := shape.OptionsOf(c)
	if err != nil {
		return err
	}
	config, err := readConfig(c.Args().First())
	if err != nil {
		return err
	}
	names := append([]string{"jms_input", "jms_output", "jms_request"}, slices.Sorted(maps.Keys(inspect.Stores))...)
	components, err := componentsIn(config, names...)
	if err != nil {
		return err
	}
	for _, file := range options.ResourceFiles {
		resources, err := readComponents(file, names...)
		if err != nil {
			return err
		}
		for _, resource := range resources {
			resource.path = file + ":" + resource.path // as the shape calls it
			components = append(components, resource)
		}
	}
	if len(components) == 0 {
		return fmt.Errorf("%s has no %s", c.Args().First(), strings.Join(names, " or "))
	}
	whole, err := shapeOf(config, options)
	if err != nil {
		return err
	}
	return report(c.App.Writer, checkAll(c.Context, components, whole.Routes), whole)
}

// target is a component that is to be checked.
type target struct {
	component component
	inspect.Subject
}

func readTarget(c component) (target, error) {
	kind := map[string]struct {
		spec    func() *service.ConfigSpec
		inspect func(r *fields.Reader, label string) inspect.Subject
	}{
		"jms_input":   {input.Spec, input.Inspect},
		"jms_output":  {output.Spec, output.Inspect},
		"jms_request": {request.Spec, request.Inspect},
	}[c.name]
	r, err := c.reader(kind.spec())
	if err != nil {
		return target{}, err
	}
	t := target{component: c, Subject: kind.inspect(r, c.label)}
	return t, r.Err
}

// finding is what one component met at one URL. What was not reached is empty.
type finding struct {
	component                                      component
	url, broker, protocol, tls, login, destination string
	names                                          provider.Names
	inspect.Verdict
	err error
	// excused is set where nothing listens but another URL works, as with a backup that stands by.
	excused bool
}

// checkAll gives the findings in the order of the config.
func checkAll(ctx context.Context, components []component, routes []shape.Route) []finding {
	findings := make([][]finding, len(components))
	joins := map[int]target{}
	var wg sync.WaitGroup
	for i, c := range components {
		if store, ok := inspect.Stores[c.name]; ok {
			joined := slices.ContainsFunc(routes, func(r shape.Route) bool { return r.Joins && r.Input.Path == c.path })
			if joined && store.CheckJoined != nil {
				store.Check = store.CheckJoined
			}
			wg.Go(func() { findings[i] = []finding{checkStore(ctx, c, store)} })
			continue
		}
		switch s, err := readTarget(c); {
		case err != nil:
			findings[i] = []finding{{component: c, err: err}}
		case s.Joins:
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
func (s target) check(ctx context.Context) (findings []finding) {
	for _, endpoint := range s.Conn.Endpoints {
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

func (s target) checkAt(ctx context.Context, endpoint dial.Endpoint) finding {
	f := finding{
		component: s.component, url: endpoint.String(), destination: s.Destination,
		tls: describeTLS(s.Conn.Options, endpoint), login: describeLogin(s.Conn, endpoint),
	}
	config := s.Conn
	config.Endpoints, config.Options.ClientID = []dial.Endpoint{endpoint}, ""
	conn, reached, err := dial.New(config).Dial(ctx)
	if f.err = err; err != nil {
		return f
	}
	defer transport.CloseWithTimeout(ctx, conn, nil)
	broker := conn.Broker()
	f.broker, f.protocol = strings.TrimSpace(broker.Provider.Title+" "+broker.Version), broker.Protocol
	f.names = broker.Names
	if f.err = f.names.CheckTarget(s.Target); f.err != nil {
		return f
	}
	if f.Verdict, f.err = s.Judge(broker); f.err != nil {
		f.Verdict = inspect.Verdict{}
	}
	if reached != endpoint {
		f.Notes = append(f.Notes, fmt.Sprintf("%s redirected it to %s", endpoint, reached))
	}
	return f
}

// checkJoin cannot know which inputs feed the output, so it fails only if none could.
func (s target) checkJoin(others []finding) finding {
	f := finding{component: s.component, url: "(the input's)", destination: s.Destination}
	var able, unable []string
	var refusals []error
	var failed string
	for _, other := range others {
		if other.component.name == "jms_input" && other.err != nil && !other.excused {
			failed = other.component.String() // Nothing is known of its transactions.
			continue
		}
		if other.Joinable {
			able = append(able, other.component.String())
			if err := other.names.CheckTarget(s.Target); err != nil {
				refusals = append(refusals, err)
			}
		} else if other.component.name == "jms_input" && !other.excused {
			unable = append(unable, other.component.String())
		}
	}
	if len(able) == 0 && failed != "" {
		f.Guarantee = "unknown until " + failed + " passes"
		return f
	}
	if len(able) == 0 {
		f.err = errors.New("transactions: join needs a jms_input whose epochs commit in a transaction, and none here does: " +
			"mend the input, or set transactions to auto and give the output its own urls")
		return f
	}
	if len(refusals) == len(able) {
		f.err = refusals[0]
		return f
	}
	f.Guarantee = "exactly once, in the input's transaction"
	if len(unable) > 0 {
		f.Notes = append(f.Notes, "it may refuse messages of "+strings.Join(slices.Compact(unable), ", ")+", for want of a transaction to join")
	}
	return f
}

func describeTLS(options transport.Options, endpoint dial.Endpoint) string {
	switch {
	case endpoint.Protocol == provider.Java:
		return "(the factory's)"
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
	if endpoint.Protocol == provider.Java && config.Credentials == nil {
		return cmp.Or(config.Options.Username, "(the factory's)")
	}
	mechanism := connection.SASLAnonymous
	if config.Options.Username+endpoint.Username != "" || config.Credentials != nil {
		mechanism = connection.SASLPlain
	}
	mechanism = cmp.Or(strings.ToLower(config.Options.Mechanism), mechanism)
	if config.Options.Username != "" {
		return mechanism + " as " + config.Options.Username
	}
	return mechanism
}

// report prints the findings, as the shape of the config weakens them. It fails if any did, or if a run
// would be refused.
func report(w io.Writer, findings []finding, whole shape.Shape) error {
	var text, remarks strings.Builder
	table, failures := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0), 0
	fmt.Fprintln(table, "COMPONENT\tURL\tBROKER\tPROTOCOL\tTLS\tLOGIN\tDESTINATION\tGUARANTEE")
	for _, f := range findings {
		f.Guarantee = cmp.Or(whole.Guarantee(f.component.path), f.Guarantee)
		if f.excused {
			f.Guarantee, f.Notes = "no answer", []string{fmt.Sprintf("unless it is a backup that stands by, mend this: %v", f.err)}
		} else if f.err != nil {
			f.Guarantee, failures = "FAILED", failures+1
			fmt.Fprintf(&remarks, "FAILED %s: %s\n", f.component, convert.Printable(mask.Text(f.err.Error())))
		}
		for _, note := range f.Notes {
			fmt.Fprintf(&remarks, "Note on %s: %s\n", f.component, convert.Printable(mask.Text(note)))
		}
		cells := []string{f.component.String(), f.url, f.broker, f.protocol, f.tls, f.login, f.destination, f.Guarantee}
		for i := range cells {
			cells[i] = cmp.Or(convert.Printable(cells[i]), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush() // into memory
	if _, err := fmt.Fprintf(w, "%s\n%s%s%s%s\n", &text, pairLines(findings, whole), &remarks, shapeRemarks(whole), checkScope); err != nil {
		return err
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d checks failed", failures, len(findings))
	}
	if whole.Refusal() != nil {
		return errors.New("this config would be refused at start")
	}
	return nil
}
