package docs

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"ready.io/readygate/internal/cli"
	"ready.io/readygate/internal/cli/lint"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/pkg/requires"
)

var (
	hereDocument = regexp.MustCompile(`(?s)<<EOF\n(.*?)\nEOF\n`)
	readyCommand = regexp.MustCompile(`kubectl ready ([^\n&|;#]*)`)
	// placeholder marks a form, such as tcp:HOST:PORT, in place of an example. Variables and quoted text are left out first.
	placeholder     = regexp.MustCompile(`[:/=][A-Z]{2,}\b|\[|…`)
	variableOrQuote = regexp.MustCompile(`\$+\(\w+\)|"[^"]*[a-z][^"]*"`)
)

// mistakes are requirements that the docs show in order to say that they are refused.
var mistakes = []string{"job:migrate,once=true", "http://web/,servcie:db"}

func TestEveryManifestPassesLint(t *testing.T) {
	linted := 0
	for path, page := range pages(t) {
		for _, block := range page.Blocks {
			for _, text := range manifestsIn(t, block) {
				assert.Empty(t, faults(t, text), "%s:\n%s", path, block.Text)
				linted++
			}
		}
	}
	assert.Greater(t, linted, 20)
}

func TestEveryRequirementInASentencePassesLint(t *testing.T) {
	linted := 0
	for path, page := range pages(t) {
		for _, span := range page.Spans {
			if !startsRequirement(span) || placeholder.MatchString(variableOrQuote.ReplaceAllString(span, "")) {
				continue
			}
			found := faults(t, podThatRequires(t, span))
			assert.Equal(t, slices.Contains(mistakes, span), len(found) > 0, "%s: %s: %v", path, span, found)
			linted++
		}
	}
	assert.Greater(t, linted, 50)
}

// The commands are only parsed: with --help, none of them runs.
func TestEveryCommandHasValidFlagsAndRequirements(t *testing.T) {
	parsed := 0
	for path, page := range pages(t) {
		for _, command := range readyCommand.FindAllStringSubmatch(commandsIn(page), -1) {
			args := shellWords(t, command[1])
			streams, _, help, stderr := genericiooptions.NewTestIOStreams()
			code := cli.Main(slices.Concat([]string{"kubectl-ready", args[0], "--help"}, args[1:]), streams)
			assert.Zero(t, code, "%s: %s: %s", path, command[0], stderr)
			assert.Contains(t, help.String(), "Usage:\n  kubectl ready "+args[0], "%s: %s", path, command[0])
			assert.NoError(t, parseWait(args), "%s: %s", path, command[0])
			parsed++
		}
	}
	assert.Greater(t, parsed, 10)
}

// manifestsIn returns a block's YAML in a form that lint reads.
func manifestsIn(t *testing.T, block Block) (manifests []string) {
	switch block.Language {
	case "requires":
		for line := range strings.Lines(block.Text) {
			manifests = append(manifests, podThatRequires(t, line))
		}
	case "yaml":
		manifests = append(manifests, completed(t, block.Text))
	default:
		for _, document := range hereDocument.FindAllStringSubmatch(block.Text, -1) {
			manifests = append(manifests, document[1])
		}
	}
	return manifests
}

// completed turns a part of a pod into a whole one, and leaves other YAML as it is.
func completed(t *testing.T, text string) string {
	if strings.HasPrefix(text, "initContainers:") {
		text = "spec:\n  " + strings.ReplaceAll(text, "\n", "\n  ")
	}
	if !strings.HasPrefix(text, "metadata:") && !strings.HasPrefix(text, "spec:") {
		return text
	}
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &pod), text)
	for _, container := range pod.Spec.InitContainers {
		assert.NoError(t, parseWait(container.Args), text)
	}
	return withApp(t, pod)
}

func podThatRequires(t *testing.T, requirements string) string {
	return withApp(t, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{names.Requires: requirements}}})
}

func withApp(t *testing.T, pod corev1.Pod) string {
	pod.APIVersion, pod.Kind, pod.Name = "v1", "Pod", "example"
	if len(pod.Spec.Containers) == 0 {
		pod.Spec.Containers = []corev1.Container{{Name: "app", Image: "app"}}
	}
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	return string(text)
}

// faults returns the findings that would give lint the exit code 1.
func faults(t *testing.T, text string) []lint.Finding {
	report, err := lint.Run(t.Context(), []string{manifest.Stdin}, strings.NewReader(text), "")
	require.NoError(t, err, text)
	return slices.DeleteFunc(report.Findings, func(f lint.Finding) bool { return f.Severity == lint.Note })
}

// startsRequirement is false for a kind with no target, such as "rbac:" or "https://", and for YAML, such as "job: x".
func startsRequirement(text string) bool {
	kind, target, _ := strings.Cut(text, ":")
	return slices.Contains(requires.Kinds(), requires.Kind(kind)) && strings.Trim(target, "/") != "" && target[0] != ' '
}

// parseWait parses the requirements among the arguments of a wait, and accepts any other command.
func parseWait(args []string) error {
	if len(args) == 0 || args[0] != "wait" {
		return nil
	}
	var words []string
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, ":=") {
			words = append(words, strings.ReplaceAll(arg, "$$(", "$("))
		}
	}
	if len(words) == 0 {
		return nil
	}
	_, err := requires.ParseArgs(words)
	return err
}

func commandsIn(page Page) string {
	var commands []string
	for _, block := range page.Blocks {
		switch block.Language {
		case "sh":
			commands = append(commands, block.Text)
		case "console":
			for _, step := range block.Steps() {
				commands = append(commands, step.Command)
			}
		}
	}
	return strings.ReplaceAll(strings.Join(commands, "\n"), "\\\n", "")
}

func shellWords(t *testing.T, line string) []string {
	out, err := exec.CommandContext(t.Context(), "sh", "-fc", `printf '%s\n' `+line).Output()
	require.NoError(t, err, line)
	return strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
}
