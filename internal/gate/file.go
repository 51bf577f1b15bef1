package gate

import (
	"io"
	"os"
	"strings"

	"ready.io/readygate/internal/format/verdict"
)

// maxVerdict is Kubernetes' limit for all of an object's annotations.
const maxVerdict = 256 << 10

// readVerdict returns Waiting for a file that is empty, as it is until the annotation is set, or unreadable.
func readVerdict(path string) (v verdict.Verdict, present bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return verdict.Parse(""), false, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxVerdict))
	if err != nil {
		return verdict.Parse(""), false, err
	}
	text := string(data)
	return verdict.Parse(text), strings.TrimSpace(text) != "", nil
}
