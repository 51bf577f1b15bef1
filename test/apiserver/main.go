package apiserver

import (
	"log"
	"os"
)

// Main is the body of a TestMain: it starts a server, runs the tests, stops the server and exits.
func Main(server **Server, run func() int) {
	var err error
	if *server, err = Start(); err != nil {
		log.Fatal(err)
	}
	code := run()
	if err := (*server).Stop(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}
