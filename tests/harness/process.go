package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var builtBinary = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("JMS_TEST_BINARY"); path != "" {
		return filepath.Abs(path)
	}
	dir, err := scratchDir("bin")
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "benthos-jms")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/benthos-jms")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building benthos-jms: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the path of benthos-jms, building it on first use.
func Binary(t testing.TB) string {
	t.Helper()
	return must(t, builtBinary)
}

// Process is a running benthos-jms. It is killed when the test ends, and its log
// is shown if the test failed. If it was built with -race, a race fails the test.
type Process struct {
	t      testing.TB
	child  *child
	stdout string
}

// Run starts `benthos-jms run` on a YAML config, with env as extra NAME=value
// variables. The HTTP server is off, unless the config has an http section.
func Run(t testing.TB, config string, env ...string) *Process {
	t.Helper()
	if !httpSection.MatchString(config) {
		config += "\nhttp: { enabled: false }\n"
	}
	return Start(t, []string{"run", WriteFile(t, "config.yaml", config)}, env...)
}

var httpSection = regexp.MustCompile(`(?m)^http:`)

// Start starts benthos-jms with any arguments, in the top directory of the repository.
func Start(t testing.TB, args []string, env ...string) *Process {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = Root()
	cmd.Env = append(os.Environ(), env...)
	return startProcess(t, cmd)
}

func startProcess(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	dir := t.TempDir()
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	require.NoError(t, err)
	defer stdout.Close()
	cmd.Stdout = stdout
	c, err := startChild(cmd, filepath.Join(dir, "stderr"))
	require.NoError(t, err)

	p := &Process{t: t, child: c, stdout: stdout.Name()}
	t.Cleanup(func() {
		p.Kill()
		// The exit code would tell of a race too, but a process that is killed has none.
		if report := raceReport.FindString(c.output()); report != "" {
			t.Errorf("benthos-jms (pid %d) reported:\n%s", p.Pid(), report)
		}
		if t.Failed() {
			t.Logf("benthos-jms (pid %d) wrote:\n%s", p.Pid(), tail(p.Logs()))
		}
	})
	return p
}

// raceReport matches a report of the race detector, even one that a kill has cut short.
var raceReport = regexp.MustCompile(`(?s)WARNING: DATA RACE.*?(\n={18}|$)`)

// WriteFile writes a file that lasts as long as the test, and returns its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.child.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool { return p.child.running() }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return readFile(p.stdout) }

// Printed is Stdout without the log. Unless stdout is the config's whole output, Benthos logs there too, and a line of
// the log can come between a message and its newline.
func (p *Process) Printed() string { return logLine.ReplaceAllString(p.Stdout(), "") }

var logLine = regexp.MustCompile(`time="[^"\n]+" level=.*\n`)

// Logs returns the standard output and then the standard error so far. Benthos
// logs to either, depending on the config.
func (p *Process) Logs() string { return p.Stdout() + p.child.output() }

// WaitLog waits until Logs holds the text.
func (p *Process) WaitLog(text string) {
	p.t.Helper()
	p.WaitLogCount(text, 1)
}

// WaitLogCount waits until Logs holds the text at least n times.
func (p *Process) WaitLogCount(text string, n int) {
	p.t.Helper()
	require.NoError(p.t, p.child.waitOutput(p.Logs, text, n, Timeout))
}

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	require.NoError(p.t, p.child.cmd.Process.Signal(signal))
}

// Kill sends SIGKILL, and returns when the process is gone.
func (p *Process) Kill() { p.child.kill() }

// Stop sends SIGTERM, and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.child.exited:
	case <-time.After(Timeout):
		// SIGQUIT makes Go log where each goroutine is stuck.
		p.Signal(syscall.SIGQUIT)
		Poll(time.Second, func() bool { return !p.Running() })
		p.t.Fatal("timed out waiting for benthos-jms to exit")
	}
	return p.child.cmd.ProcessState.ExitCode()
}

// Children returns the processes that benthos-jms has started, which are its JVMs. They end with the test, even if it froze them.
func (p *Process) Children() (children []*os.Process) {
	p.t.Helper()
	pids, _ := exec.Command("pgrep", "-P", strconv.Itoa(p.Pid())).Output() // It fails where there are none.
	for _, pid := range numbersIn(string(pids)) {
		child, err := os.FindProcess(pid)
		require.NoError(p.t, err)
		p.t.Cleanup(func() { _ = child.Signal(syscall.SIGCONT) })
		children = append(children, child)
	}
	return children
}
