// Command gate is the init container that holds a pod until its requirements are met.
package main

import (
	"os"

	"ready.io/readygate/internal/gate"
)

func main() { os.Exit(gate.Main(os.Args[1:], os.Stdout, nil)) }
