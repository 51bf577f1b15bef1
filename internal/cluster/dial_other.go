//go:build !linux

package cluster

import "syscall"

func limitUnacknowledged(_, _ string, _ syscall.RawConn) error { return nil }
