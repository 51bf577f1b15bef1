package docs

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAConsoleBlockIsSplitAtItsPrompts(t *testing.T) {
	block := Block{Text: "$ one \\\n  two\n3\n$ cat <<EOF\n$ text\nEOF\n$ true\n"}
	assert.Equal(t, []Step{{"one \\\n  two\n", "3\n"}, {"cat <<EOF\n$ text\nEOF\n", ""}, {"true\n", ""}}, block.Steps())
}

func TestOnlyDotsAndSpacingMayDifferFromTheOutput(t *testing.T) {
	step := Step{Output: "report   Init:0/1   ...   [NotFound]\n"}
	assert.True(t, step.Shows("report Init:0/1 4s [NotFound]"))
	assert.False(t, step.Shows("report Running 4s [NotFound]"))
	assert.False(t, step.Shows("report Init:0/1 4s N"))
	assert.False(t, step.Shows("report Init:0/1 4s [NotFound]\nand an error"))
}
