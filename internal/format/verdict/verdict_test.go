package verdict_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/requires"
)

func TestFormat(t *testing.T) {
	v := verdict.Verdict{State: verdict.Waiting, Repeat: 2, Items: []verdict.Item{
		{State: verdict.Ready, Requirement: "rbac:editor"},
		{State: verdict.Waiting, Requirement: "crd:a", Message: "no CRD: none", Reason: "NotFound", Hint: "Install it."},
		{State: verdict.Failed, Requirement: `http://w contains='"ok": 1'`, Message: "see [this]"},
	}}
	const text = `waiting
ok       rbac:editor
waiting  crd:a: no CRD: none [NotFound]
         Install it.
failed   http://w contains='"ok": 1': see [this] []
# repeat 2`
	assert.Equal(t, text, v.String())
	assert.Equal(t, v, verdict.Parse(text))
	assert.Equal(t, v, verdict.Parse(strings.ReplaceAll(text, "\n", "\r\n")+"\nsomething new\n         and its hint\n"))
}

func TestOnlyAWholeFirstLineReleases(t *testing.T) {
	for _, text := range []string{"ready", "Ready\r\n", "\ufeff READY ", "\nready\n# repeat 1", "ready\nby me"} {
		assert.True(t, verdict.Parse(text).ByHand(), "%q", text)
	}
	for _, text := range []string{"", "read", "ready?", "not ready", "ready now", "true", "waiting\nready", "ok       crd:a"} {
		assert.Equal(t, verdict.Waiting, verdict.Parse(text).State, "%q", text)
		assert.False(t, verdict.Parse(text).ByHand(), "%q", text)
	}
	assert.False(t, verdict.Parse("ready\nok       crd:a").ByHand())
	assert.Equal(t, "waiting", verdict.Verdict{State: "ready\nx"}.String())
}

func TestPasswordsAreHidden(t *testing.T) {
	const url = "https://u:hunter2@web/"
	text := verdict.Lines([]verdict.Item{{Requirement: url, Message: url, Hint: url}})
	assert.Equal(t, 3, strings.Count(text, "https://u:xxxxx@web/"))
}

func TestNoFieldForgesAnother(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	fragments := []string{"a", " ", ": ", ":", "\n", "\r", "\u2028", "ready", "ok       ", "         ", "# repeat 3", " [A]", "[", "]", `"`, "'", "cel=", "\xff"}
	text := func() (s string) {
		for range random.IntN(6) {
			s += fragments[random.IntN(len(fragments))]
		}
		return s
	}
	states := []verdict.State{verdict.Waiting, verdict.Ready, verdict.Failed}
	shown := func(s string) string { return strings.TrimSpace(sanitize.Line(s)) }
	for range 10000 {
		canonical := requires.Requirement{Kind: requires.HTTP, Address: "http://w/?q='", HTTP: requires.HTTPOptions{Contains: text()}}.String()
		v := verdict.Verdict{State: states[random.IntN(3)], Repeat: random.IntN(2)}
		for _, requirement := range []string{canonical, text()} {
			v.Items = append(v.Items, verdict.Item{
				State: states[random.IntN(3)], Requirement: requirement, Reason: []string{"", "Why"}[random.IntN(2)], Message: text(), Hint: text(),
			})
		}
		got := verdict.Parse(v.String())
		require.Len(t, got.Items, 2, "%q", v)
		want := v
		want.Items = slices.Clone(v.Items)
		want.Items[0].Requirement, want.Items[1].Requirement = shown(canonical), got.Items[1].Requirement
		for i := range want.Items {
			want.Items[i].Message, want.Items[i].Hint = shown(v.Items[i].Message), shown(v.Items[i].Hint)
		}
		require.Equal(t, want, got, "%q", v)
		require.Len(t, verdict.Parse("waiting\n"+verdict.Lines([]verdict.Item{{Reason: text()}})).Items, 1)
	}
}

func TestBoundsKeepEveryBlocker(t *testing.T) {
	long := strings.Repeat("x", 5000)
	var items []verdict.Item
	for i := range 64 {
		items = append(items, verdict.Item{State: verdict.Waiting, Requirement: "crd:a" + strconv.Itoa(i), Reason: "Why", Message: long, Hint: long})
	}
	text := verdict.Verdict{Items: items}.String()
	assert.Less(t, len(text), 25<<10)
	got := verdict.Parse(text).Items
	require.Len(t, got, 64)
	assert.Equal(t, "crd:a63", got[63].Requirement)
	assert.Equal(t, "Why", got[63].Reason)

	items[0].State = verdict.Ready
	short := verdict.LinesWithin(items, 300)
	assert.LessOrEqual(t, len(short), 300)
	assert.Regexp(t, `(?s)^waiting  crd:a1: .*\n# and 61 more$`, short)
}

func TestTheGatesLastFindingSurvivesTheAnnotation(t *testing.T) {
	held := func(r string) verdict.Item {
		return verdict.Item{State: verdict.Waiting, Requirement: r, Reason: verdict.ReasonInPodCheck, Message: "checked inside the pod"}
	}
	items := []verdict.Item{{State: verdict.Ready, Requirement: "crd:a"}, held("tcp:db:80"), held("http://db contains='a\tb'"), held("dns:untried")}
	refused := verdict.Item{State: verdict.Waiting, Requirement: "tcp:db:80", Reason: "ConnectionRefused", Message: "db [sic] refuses", Hint: "Start it."}
	resolves := verdict.Item{State: verdict.Ready, Requirement: sanitize.Line("http://db contains='a\tb'")}
	log := "Waiting:\nwaiting  tcp:db:80: no such name [NameNotFound]\nfailed   crd:a: not for the gate to say\n" + verdict.Lines([]verdict.Item{refused, resolves})

	stored := verdict.Parse(verdict.Verdict{State: verdict.Ready, Items: verdict.WithFindings(items, verdict.ItemsIn(log))}.String()).Items

	assert.Equal(t, []verdict.Item{refused, resolves}, verdict.Findings(stored))
	assert.Equal(t, stored, verdict.WithFindings(items, verdict.Findings(stored)), "or the controller would undo it")
	assert.Equal(t, []string{"", verdict.ReasonInPodCheck, verdict.ReasonInPodCheck}, []string{stored[0].Reason, stored[1].Reason, stored[2].Reason})
}
