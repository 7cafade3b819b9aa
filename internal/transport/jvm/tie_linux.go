package jvm

import "syscall"

// dieWithParent ends even a child that is frozen, and so cannot see its lifeline close.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
