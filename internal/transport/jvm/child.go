package jvm

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/benthos-jms/benthos-jms/internal/memory"
	"github.com/benthos-jms/benthos-jms/internal/provider"
	"github.com/benthos-jms/benthos-jms/internal/transport"
)

// child is a JVM that runs the helper.
type child struct {
	// link carries the frames. It is a loopback socket, which nothing that the JVM prints can reach.
	link net.Conn
	// lifeline is the child's standard input. The helper closes its connection and ends when that does, as it will if we
	// are killed.
	lifeline io.WriteCloser
	output   *output
	kill     context.CancelFunc
	// exited is closed once the process has gone, and status then says how.
	exited chan struct{}
	status string
	// signalled is set if a signal ended it, which says nothing against the config.
	signalled bool
}

// startChild returns once the helper has called back.
func startChild(ctx context.Context, java *transport.Java, secrets secrets, beat time.Duration) (*child, error) {
	jar, err := writeHelper()
	if err != nil {
		return nil, err
	}
	// Java holds the jar open from its start, so it can go at once. Windows lets it go only when the child has.
	defer os.Remove(jar)
	program, args, err := commandLine(java, jar)
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on the loopback interface for the Java helper: %w", err)
	}
	defer listener.Close()

	c := &child{output: &output{secrets: secrets, log: java.Log}, exited: make(chan struct{})}
	if err := c.start(program, args, jar); err != nil {
		return nil, err
	}
	token := []byte(rand.Text())
	// A child that does not read has exited or will be killed, and that is what is reported.
	defer context.AfterFunc(ctx, c.kill)()
	_, _ = c.lifeline.Write(greeting(java, listener.Addr().(*net.TCPAddr).Port, token, beat))
	if c.link = acceptChild(listener, token, c.exited); c.link != nil {
		return c, nil
	}
	c.kill()
	<-c.exited
	if ctx.Err() != nil {
		return nil, fmt.Errorf("the JVM did not start in time: %w", ctx.Err())
	}
	if c.signalled {
		return nil, fmt.Errorf("the JVM was killed as it started (%s)", c.status)
	}
	return nil, setupError("the JVM ended as it started (%s)%s; check java.options, and that java.command is Java 8 or later", c.status, c.output.firstWords())
}

func writeHelper() (path string, err error) {
	jar, err := helperJar()
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "benthos-jms-*.jar")
	if err == nil {
		_, err = file.Write(jar)
		if err = cmp.Or(err, file.Close()); err == nil {
			return file.Name(), nil
		}
		_ = os.Remove(file.Name())
	}
	return "", setupError("cannot write the helper's jar: set TMPDIR to a directory that can be written: %w", err)
}

func (c *child) start(program string, args []string, jar string) (err error) {
	life, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.output, c.output, time.Second
	cmd.Env = slices.Concat(defaultEnvironment, os.Environ())
	tie(cmd)
	c.kill = kill
	if c.lifeline, err = cmd.StdinPipe(); err != nil {
		kill()
		return err
	}
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, so this goroutine keeps that thread to itself.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		defer kill()
		defer memory.MakeRoomForJVM()()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // The state says more.
			c.status, c.signalled = cmd.ProcessState.String(), !cmd.ProcessState.Exited()
			_ = os.Remove(jar)
		}
	}()
	if err := <-started; err != nil {
		return setupError("java.command cannot be run: %w", err)
	}
	return nil
}

func greeting(java *transport.Java, port int, token []byte, beat time.Duration) []byte {
	properties := maps.Clone(provider.JavaSystemProperties)
	maps.Copy(properties, java.SystemProperties)
	return newRequest(opGreeting, 0).stringMap(properties).int32(port).bytes(token).int32(int(beat.Milliseconds())).frame()
}

// acceptChild gives the caller that knows the token, or nil once the child has exited. Any program on this machine may
// call meanwhile, and must not be able to hold the child up.
func acceptChild(listener net.Listener, token []byte, exited <-chan struct{}) (link net.Conn) {
	var callers sync.WaitGroup
	defer callers.Wait()
	defer listener.Close()
	ctx, hangUp := context.WithCancel(context.Background())
	defer hangUp()

	proved := make(chan net.Conn)
	check := func(caller net.Conn) {
		keep := context.AfterFunc(ctx, func() { caller.Close() })
		said := make([]byte, len(token))
		_, err := io.ReadFull(caller, said)
		if err != nil || subtle.ConstantTimeCompare(said, token) != 1 || !keep() {
			return
		}
		select {
		case proved <- caller:
		case <-ctx.Done():
			caller.Close()
		}
	}
	callers.Go(func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			callers.Go(func() { check(caller) })
		}
	})
	select {
	case link = <-proved:
	case <-exited:
	}
	return link
}

// whyGone explains a link that the child has closed.
func (c *child) whyGone() error {
	select {
	case <-c.exited:
	case <-time.After(time.Second):
		c.kill()
		<-c.exited
	}
	if c.output.ranOutOfMemory() {
		return fmt.Errorf("the child JVM ran out of memory (%s): raise -Xmx in java.options, or lower max_in_flight_bytes", c.status)
	}
	return fmt.Errorf("the child JVM ended (%s)", c.status)
}
