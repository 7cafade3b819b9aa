// Package harness runs real brokers, real Java JMS clients and the benthos-jms
// binary for black-box tests. A test package calls [Main] from its TestMain.
//
//	harness.EachTarget(t, func(t *testing.T, tg harness.Target) {
//		in, out := harness.Name(t), harness.Name(t)
//		tg.Java(t).SendNumbered(in, 100)
//		harness.Run(t, relayConfig(tg.URL(), in, out))
//		tg.WaitDepth(t, out, 100)
//		require.Equal(t, harness.Numbers(100), tg.Java(t).Audit(out))
//	})
//
// A long or heavy test goes in a file that starts with "//go:build heavy", which
// leaves it to `make chaos-heavy`. A test that should only be larger there, or
// cover more servers, asks [Heavy].
//
// These environment variables save time during development. JMS_TEST_BINARY names
// a binary to use instead of building one. JMS_TEST_BROKERS, for example
// "artemis=21000,classic=21010", names running brokers to use as the shared ones;
// each has its --admin port at its --port plus 3. JMS_TEST_PROTOCOLS, for example
// "openwire,core", leaves the other protocols out of every test that goes through several.
package harness

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

const (
	// Timeout bounds each wait. It is generous, since only a failing test sits it out.
	Timeout = 60 * time.Second

	// longTimeout bounds work that may include a first download or a million messages.
	longTimeout = 10 * time.Minute
	loopback    = "127.0.0.1"

	shortestPause = 20 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Main runs a package's tests, stops everything that they started, and exits.
func Main(m interface{ Run() int }) {
	code := m.Run()
	killChildren()
	os.Exit(code)
}

// Root returns the top directory of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// Name returns a new name for a queue, topic, subscription or client, made of
// letters, digits and underscores. These prefixes change how a broker treats it:
//
//	denied.      sending and consuming are refused (Artemis, Classic)
//	strict.      not created on first use (Artemis, Qpid); a Core send to it is lost in silence
//	full-fail.   holds 100 KB, then refuses sends (Artemis)
//	full-block.  holds 100 KB, then blocks senders (Artemis)
//	paged.       paged to disk from its second message, and read back under the stock limit (Artemis)
//	policy.      covered by a policy, so a browse ends after 400 messages (Classic)
//	browse-37.   covered by a policy that ends a browse after 37 messages (Classic)
//	three.       dead-lettered after three deliveries (Artemis)
//	holding.     once created by Broker.CreateQueue, keeps a delayed message until it is due (Qpid)
//	expiring.    gives each message an hour to live (Artemis)
//	last-value.  keeps only the latest message with each _AMQ_LVQ_NAME (Artemis)
//	classic.     created as a classic queue instead of a quorum queue; STOMP cannot send to it (RabbitMQ)
func Name(t testing.TB) string {
	name := notAlphanumeric.ReplaceAllString(strings.TrimPrefix(t.Name(), "Test"), "_")
	return name[:min(len(name), 48)] + "_" + rand.Text()[:8]
}

// Eventually waits until the condition holds, and fails the test after [Timeout].
// The condition runs on the test's goroutine, so it may use require.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !Poll(Timeout, condition) {
		t.Fatalf("timed out waiting for %s", what)
	}
}

// Poll reports whether the condition came to hold within the limit. It asks less often the longer it has
// waited, since many tests wait at once and each question costs a request or the reading of a log.
func Poll(limit time.Duration, condition func() bool) bool {
	for began := time.Now(); !condition(); {
		waited := time.Since(began)
		if waited > limit {
			return false
		}
		time.Sleep(min(max(waited/8, shortestPause), longestPause))
	}
	return true
}

// NoLeaks fails the test if it ends with more goroutines than it has now, the
// harness's own aside. Call it first, and not in a parallel test.
func NoLeaks(t testing.TB, options ...goleak.Option) {
	const pkg = "github.com/benthos-jms/benthos-jms/tests/harness."
	options = append(options, goleak.IgnoreCurrent(),
		goleak.IgnoreAnyFunction(pkg+"(*child).reap"),
		goleak.IgnoreAnyFunction(pkg+"(*judge).read"))
	t.Cleanup(func() { goleak.VerifyNone(t, options...) })
}

var errNotInstalled = errors.New("not installed")

// missing skips a test that cannot run on this machine. On CI nothing may be missing.
func missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	// A skip's own message shows only with -v.
	fmt.Fprintf(os.Stderr, "SKIPPING %s: %s\n", t.Name(), reason)
	t.Skip(reason)
}

func needJava(t testing.TB) {
	t.Helper()
	for _, tool := range []string{"java", "javac", "mvn"} {
		if _, err := exec.LookPath(tool); err != nil {
			missing(t, tool+" is missing: install a JDK (17 or later) and Maven")
		}
	}
}

// scratch is a directory that is removed when the test process ends, however it ends.
var scratch = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "benthos-jms-")
	if err != nil {
		return "", err
	}
	// The pause lets the processes that write there die first.
	_, err = atExit(`sleep 1; rm -rf "$1"`, dir)
	return dir, err
})

func scratchDir(prefix string) (string, error) {
	root, err := scratch()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(root, prefix+"-")
}

// must unwraps the result of a lazy start, failing every test that asks for it.
func must[T any](t testing.TB, start func() (T, error)) T {
	t.Helper()
	value, err := start()
	if errors.Is(err, errNotInstalled) {
		missing(t, err.Error())
	}
	require.NoError(t, err)
	return value
}
