//go:build vendors

// Package vendors runs the samples on WildFly, and on IBM's and Solace's real clients as far as the first bytes that they send.
// It is run by hand, with `make test-vendors`, since it fetches jars that are under those vendors' licences.
package vendors

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const password = "hunter2hunter2"

// java runs tests/brokers/java in this directory's Maven project.
func java(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.Command(filepath.Join(harness.Root(), "tests", "brokers", "java"), args...)
	cmd.Dir = t.TempDir() // IBM's client writes a log there.
	cmd.Env = append(cmd.Environ(), "JMS_TEST_JAVA_PROJECT="+filepath.Join(harness.Root(), "tests", "vendors"))
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

// listen returns a loopback port that hangs up on each caller's first bytes, and a function that gives those bytes.
func listen(t *testing.T) (port string, heard func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	var mu sync.Mutex
	var all []byte
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			first := make([]byte, 4096)
			_ = conn.SetReadDeadline(time.Now().Add(harness.Timeout))
			n, _ := conn.Read(first)
			mu.Lock()
			all = append(all, first[:n]...)
			mu.Unlock()
			_ = conn.Close()
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, func() string {
		mu.Lock()
		defer mu.Unlock()
		return string(all)
	}
}

// check runs `jms check` on a sample, which must fail since there is no broker, and returns what it printed.
func check(t *testing.T, sample, port string, env ...string) string {
	t.Helper()
	env = append(env, "JMS_JARS="+harness.LibDir(t, filepath.SplitList(java(t, "--classpath")))+"/*.jar", "JMS_PASSWORD="+password,
		"MQ_HOST=127.0.0.1", "MQ_PORT="+port, "SOLACE_HOST=tcp://127.0.0.1:"+port)
	p := harness.Start(t, []string{"jms", "check", "config/java_" + sample + ".yaml"}, env...)
	require.Equal(t, 1, p.Wait())
	t.Log(p.Logs())
	assert.NotContains(t, p.Logs(), password)
	return p.Logs()
}

func bindings(t *testing.T, port string) (env string) {
	dir := t.TempDir()
	java(t, "Bindings", dir, port)
	return "JNDI_URL=file://" + dir
}

func TestTheSamplesReachAPort(t *testing.T) {
	for _, c := range []struct {
		name, sample string
		env          func(t *testing.T, port string) []string
		// sends is a part of the client's first bytes that shows it to have the sample's settings.
		sends string
	}{
		{name: "IBM by setters", sample: "ibm_mq", sends: "DEV.APP.SVRCONN"},
		{name: "IBM by a channel table", sample: "ibm_mq_ccdt", sends: "FROM.CCDT", env: func(t *testing.T, port string) []string {
			return []string{"MQ_CCDT=file://" + harness.WriteFile(t, "ccdt.json", fmt.Sprintf(`{ "channel": [ {
				"name": "FROM.CCDT", "type": "clientConnection",
				"clientConnection": { "connection": [ { "host": "127.0.0.1", "port": %s } ], "queueManager": "QM1" } } ] }`, port))}
		}},
		{name: "IBM from .bindings", sample: "ibm_mq_bindings", sends: "FROM.BINDINGS", env: func(t *testing.T, port string) []string {
			return []string{bindings(t, port)}
		}},
		// These bytes are a TLS hello's list of ciphers, which has TLS_AES_256_GCM_SHA384 alone.
		{name: "IBM with TLS", sample: "ibm_mq_tls", sends: "\x00\x02\x13\x02", env: func(t *testing.T, _ string) []string {
			store := filepath.Join(t.TempDir(), "store.p12")
			output, err := exec.Command("keytool", "-genkeypair", "-keyalg", "EC", "-dname", "CN=app", "-keystore", store, "-storepass", password).CombinedOutput()
			require.NoError(t, err, "%s", output)
			return []string{"TRUST_STORE=" + store, "KEY_STORE=" + store, "TRUST_STORE_PASSWORD=" + password, "KEY_STORE_PASSWORD=" + password}
		}},
		{name: "Solace by setters", sample: "solace", sends: "from-setters", env: func(*testing.T, string) []string {
			return []string{"SOLACE_VPN=from-setters"}
		}},
		{name: "Solace from .bindings", sample: "ibm_mq_bindings", sends: "from-bindings", env: func(t *testing.T, port string) []string {
			return []string{bindings(t, port), "JNDI_FACTORY=Solace"}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			port, heard := listen(t)
			var env []string
			if c.env != nil {
				env = c.env(t, port)
			}
			check(t, c.sample, port, env...)
			assert.Contains(t, heard(), c.sends)
		})
	}
}

func TestIBMsReasonCodeIsShown(t *testing.T) {
	_, port, _ := net.SplitHostPort(harness.FreeAddr(t))
	assert.Contains(t, check(t, "ibm_mq", port), "MQRC_HOST_NOT_AVAILABLE")
	assert.NoFileExists(t, filepath.Join(harness.Root(), "mqjms.log.0"))
}

func TestAClientTakesBackWhatADeadLetterKeeps(t *testing.T) {
	for vendor, classes := range map[string]string{"ibm": "com.ibm.mq.", "solace": "com.solacesystems."} {
		quirks := provider.DetectJava(classes).Java
		output := java(t, slices.Concat([]string{"Replay", vendor}, quirks.DescribeBytes, quirks.Lasting)...)
		lines := slices.DeleteFunc(strings.Split(output, "\n"), func(line string) bool { return !strings.HasPrefix(line, "{JMS_") })
		require.NotEmpty(t, lines, output)
		for pair := range slices.Chunk(lines, 2) {
			assert.Equal(t, pair[0], pair[1])
		}
		t.Log(lines[0])
	}
}
