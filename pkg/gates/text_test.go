package gates

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHintsArgumentsReachTheProgramAsText(t *testing.T) {
	arguments := []string{"plain", "two words", "it's", "$HOME", "a;b", "*", "tier in (a,b)", "!canary", "~", ""}
	output, err := exec.CommandContext(t.Context(), "sh", "-c", Command(append([]string{"printf", `%s\n`}, arguments...)...)).Output()
	require.NoError(t, err)
	require.Equal(t, strings.Join(arguments, "\n")+"\n", string(output))
}
