//go:build unix && !linux

package jvm

import "syscall"

// dieWithParent has nothing to add to the lifeline here. A stopped group that loses its parent is hung up on.
func dieWithParent(*syscall.SysProcAttr) {}
