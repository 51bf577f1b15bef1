// Command tool prints the paths of pinned programs, fetching those that are missing.
// The name "system" stands for the Debian packages of the built-in cluster.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"ready.io/readygate/test/tools"
)

func main() {
	log.SetFlags(0)
	for _, name := range os.Args[1:] {
		if name == "system" {
			if err := tools.System(context.Background(), tools.ClusterPackages...); err != nil {
				log.Fatal(err)
			}
			continue
		}
		path, err := tools.Path(name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path)
	}
}
