package jvm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/benthos-jms/benthos-jms/internal/message"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// The tests of this package run the real helper on the client in testdata, which has faults and no broker.
// The contract's tests in tests/integration run it on real ones.

const timeout = time.Minute

var fakeClient struct {
	once sync.Once
	dir  string
}

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		if fakeClient.dir != "" {
			os.RemoveAll(fakeClient.dir)
		}
		os.Exit(code)
	}))
}

func fakeClasspath(t *testing.T) []string {
	needJDK(t)
	fakeClient.once.Do(func() {
		var err error
		fakeClient.dir, err = os.MkdirTemp("", "fake client")
		require.NoError(t, err)
		compile(t, "testdata", fakeClient.dir)
	})
	api, err := fetchAPI()
	require.NoError(t, err)
	return []string{fakeClient.dir, filepath.Join(filepath.Dir(api), "javax.jms-api-*.jar")}
}

// printed collects what a child prints.
type printed struct {
	mu    sync.Mutex
	lines []string
}

func (p *printed) add(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, line)
}

func (p *printed) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines, "\n")
}

func (p *printed) await(t *testing.T, text string) {
	require.Eventually(t, func() bool { return strings.Contains(p.String(), text) }, timeout, 5*time.Millisecond, "%q in %s", text, p)
}

// fakeOptions gives options for the fake client, with faults such as commit:hang.
func fakeOptions(t *testing.T, faults string) (transport.Options, *printed) {
	out := new(printed)
	return transport.Options{IdleTimeout: timeout, Java: &transport.Java{
		Classpath: fakeClasspath(t), FactoryClass: "fake.Factory", Log: out.add,
		Setters: []transport.Setting{{Key: "faults", Value: faults}},
	}}, out
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}

// subscribed is a connection with a consumer.
type subscribed struct {
	*conn
	t         *testing.T
	delivered []transport.Delivery
}

func subscribe(t *testing.T, opts transport.Options, from message.Destination) (*subscribed, error) {
	c, err := Dial(patient(t), opts)
	require.NoError(t, err)
	t.Cleanup(func() { transport.CloseWithTimeout(context.Background(), c, nil) })
	s := &subscribed{conn: c.(*conn), t: t}
	return s, c.Subscribe(patient(t), transport.Source{Destination: from}, func(b transport.Burst) { s.delivered = slices.Clone(b.Deliveries) })
}

func mustSubscribe(t *testing.T, opts transport.Options) *subscribed {
	s, err := subscribe(t, opts, message.Destination{Name: "/Q?targetClient=1"})
	require.NoError(t, err)
	return s
}

// poseAs has the connection take the fake for the client in a Java package.
func (s *subscribed) poseAs(javaPackage string) {
	p := provider.DetectJava(javaPackage)
	s.broker.Provider, s.broker.Capabilities = p, p.Capabilities[provider.Java]
}

func (s *subscribed) tryPull() error {
	_, err := s.Pull(patient(s.t), message.Amount{Messages: 1, Bytes: 1 << 20}, timeout)
	return err
}

// pullOne gives the work that acks the next delivery.
func (s *subscribed) pullOne() transport.Work {
	require.NoError(s.t, s.tryPull())
	return transport.Work{Acks: []transport.Tag{s.delivered[0].Tag}, Transacted: true}
}
