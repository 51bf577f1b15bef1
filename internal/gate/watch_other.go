//go:build !linux

package gate

import "errors"

// watch leaves the gate to poll. Outside Linux it runs only in tests.
func watch(string) (<-chan struct{}, error) {
	return nil, errors.ErrUnsupported
}
