// Command noskip runs `go test` with its arguments, and fails if any test is skipped.
// It prints what `go test` would, and with VERBOSE set what `go test -v` would.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
)

func main() {
	log.SetFlags(0)
	cmd := exec.CommandContext(context.Background(), "go", append([]string{"test", "-json"}, os.Args[1:]...)...)
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(report(events, os.Stdout, os.Getenv("VERBOSE") != ""), cmd.Wait()); err != nil {
		log.Fatal(err)
	}
}

type event struct{ Action, Package, Test, Output string }

type test struct{ pkg, name string }

// report holds back each test's output until it ends, so that parallel tests do not interleave.
func report(events io.Reader, out io.Writer, verbose bool) error {
	held := map[test][]string{}
	release := func(t test, show bool) {
		if show {
			fmt.Fprint(out, strings.Join(held[t], ""))
		}
		delete(held, t)
	}
	var skipped []string
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var e event
		if json.Unmarshal(line, &e) != nil {
			e = event{Output: string(line)}
		}
		t := test{e.Package, e.Test}
		switch {
		case e.Test == "" && e.Action == "fail": // after a panic or a time-out, tests have no end of their own
			for unfinished := range held {
				if unfinished.pkg == e.Package {
					release(unfinished, true)
				}
			}
		case e.Test == "":
			if e.Output != "PASS\n" && !strings.HasSuffix(e.Output, "[no test files]\n") {
				fmt.Fprint(out, e.Output)
			}
		case e.Action == "output" && !strings.HasPrefix(e.Output, "=== "):
			held[t] = append(held[t], e.Output)
		case e.Action == "pass" || e.Action == "fail":
			release(t, verbose || e.Action == "fail")
		case e.Action == "skip":
			release(t, true)
			skipped = append(skipped, e.Package+"."+e.Test)
		}
	}
	if len(skipped) > 0 {
		return fmt.Errorf("a skipped test proves nothing: %s", strings.Join(skipped, ", "))
	}
	return nil
}
