//go:build !linux

package gate

func endingOrphans(check checkFunc) checkFunc { return check }
