//go:build unix

package jvm

import (
	"os/exec"
	"syscall"
)

// tie gives the child a process group of its own. Ctrl-C then reaches only us, so that the last epoch can still commit,
// and a kill reaches a JVM that a script has started.
func tie(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
