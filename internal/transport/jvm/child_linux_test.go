package jvm

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// pidOf has the fake client say which process it is in.
func pidOf(t *testing.T, out fmt.Stringer) (pid int) {
	require.Eventually(t, func() bool {
		_, after, found := strings.Cut(out.String(), "process ")
		pid, _ = strconv.Atoi(strings.Split(after, "@")[0])
		return found
	}, timeout, 5*time.Millisecond)
	require.Positive(t, pid)
	return pid
}

func gone(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}

func TestAChildThatDiesOrFreezesEndsItsConnection(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]string{syscall.SIGKILL: "ended (signal: killed)", syscall.SIGSTOP: "no sign of life"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			opts, out := fakeOptions(t, "pid")
			opts.IdleTimeout, opts.Username, opts.Password = shortPatience, "app", "s3cret"
			opts.Java.SystemProperties = map[string]string{"store.password": "s3cret"}
			opts.Java.Keyed = []transport.Setting{{Key: "key", Value: "s3cret"}}
			s, pid := mustSubscribe(t, opts), pidOf(t, out)
			for _, file := range []string{"cmdline", "environ"} {
				visible, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
				require.NoError(t, err)
				assert.NotContains(t, string(visible), "s3cret")
			}

			require.NoError(t, syscall.Kill(pid, signal))
			<-s.finished
			assert.ErrorContains(t, s.Err(), want)
			assert.True(t, gone(pid))
		})
	}
}

const parentVariable = "JMS_TEST_PARENT_CLASSPATH"

// TestAsAParent is the process that TestAChildNeverOutlivesItsParent kills.
func TestAsAParent(t *testing.T) {
	if os.Getenv(parentVariable) == "" {
		return
	}
	s := mustSubscribe(t, transport.Options{Java: &transport.Java{
		Command: os.Getenv(parentVariable + "_JAVA"), Classpath: filepath.SplitList(os.Getenv(parentVariable)), FactoryClass: "fake.Factory",
		Setters: []transport.Setting{{Key: "faults", Value: "pid receive:hang close:hang"}}, Log: func(line string) { fmt.Println(line) },
	}})
	_ = s.tryPull()
}

func TestAChildNeverOutlivesItsParent(t *testing.T) {
	t.Parallel()
	classpath := strings.Join(fakeClasspath(t), ":")
	// Behind a script, the JVM has only its lifeline to go by. Frozen, it has only the kernel.
	script := filepath.Join(t.TempDir(), "java")
	require.NoError(t, exec.Command("sh", "-c", `printf '#!/bin/sh\njava "$@"\nexit\n' >"$0" && chmod +x "$0"`, script).Run())
	for name, command := range map[string]string{"frozen": "java", "behind a script": script} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			parent, scratch := exec.Command(os.Args[0], "-test.run=^TestAsAParent$"), t.TempDir()
			parent.Env = append(os.Environ(), parentVariable+"="+classpath, parentVariable+"_JAVA="+command, "TMPDIR="+scratch)
			stdout, err := parent.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, parent.Start())
			out := new(printed)
			for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "hanging"; {
				out.add(lines.Text())
			}
			pid := pidOf(t, out)
			if name == "frozen" {
				require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
			}
			require.False(t, gone(pid))

			require.NoError(t, parent.Process.Kill())
			require.Error(t, parent.Wait())
			assert.Eventually(t, func() bool { return gone(pid) }, timeout, 10*time.Millisecond)
			left, err := os.ReadDir(scratch)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestAChildThatIsKilledAsItStartsIsNoFaultOfTheConfig(t *testing.T) {
	script := filepath.Join(t.TempDir(), "java")
	require.NoError(t, exec.Command("sh", "-c", `printf '#!/bin/sh\nkill -9 $$\n' >"$0" && chmod +x "$0"`, script).Run())
	_, err := Dial(t.Context(), transport.Options{Java: &transport.Java{Command: script}})
	require.ErrorContains(t, err, "killed")
	require.NotErrorIs(t, err, transport.ErrJavaSetup)
}
