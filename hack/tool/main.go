// Command tool prints the paths of pinned programs, fetching those that are missing. Three names are special:
//
//	system    the Debian packages of the built-in cluster
//	race      those of the race detector
//	released  the sources of the last release
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"ready.io/readygate/hack/tools"
)

func main() {
	log.SetFlags(0)
	for _, name := range os.Args[1:] {
		path, err := fetch(context.Background(), name)
		if err != nil {
			log.Fatal(err)
		}
		if path != "" {
			fmt.Println(path)
		}
	}
}

func fetch(ctx context.Context, name string) (path string, err error) {
	switch name {
	case "system":
		return "", tools.System(ctx, tools.ClusterPackages...)
	case "race":
		return "", tools.System(ctx, tools.RacePackages...)
	case "released":
		return tools.Released(ctx)
	}
	return tools.Path(name)
}
