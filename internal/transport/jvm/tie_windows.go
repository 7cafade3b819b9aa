package jvm

import (
	"os/exec"
	"syscall"
)

// tie keeps Ctrl-C from the child, so that the last epoch can still commit.
func tie(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
