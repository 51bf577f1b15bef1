// Command gate-protocols is the gate with the drivers of databases and brokers. Only pods that check one get it.
package main

import (
	"os"

	"ready.io/readygate/internal/drivers"
	"ready.io/readygate/internal/gate"
)

func main() { os.Exit(gate.Main(os.Args[1:], os.Stdout, drivers.All{})) }
