// Command roots prints the public CA roots that go into the images.
package main

import (
	"log"
	"os"

	"ready.io/readygate/hack/images/roots"
)

func main() {
	if _, err := os.Stdout.Write(roots.PEM()); err != nil {
		log.Fatal(err)
	}
}
