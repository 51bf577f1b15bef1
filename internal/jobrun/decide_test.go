package jobrun

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/api/v1alpha1"
)

// The workload is installed at second 100, and upgraded at 200.
func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

const (
	pre, post = "pre-install,pre-upgrade", "post-install,post-upgrade"
	ordinary  = "an object of the release"
	byHand    = "no part of the release"
)

// job ends five seconds after its creation.
func job(kind string, created int, changes ...func(*Run)) Run {
	run := Run{Witnessed: true, JobRun: v1alpha1.JobRun{
		Name: "migrate", UID: types.UID(fmt.Sprint(created)), Created: metav1.NewTime(at(created)), Ended: metav1.NewTime(at(created + 5)),
	}}
	switch kind {
	case ordinary:
		run.Release = "shop"
	case "PreSync", "PostSync":
		run.ArgoPhases = []string{kind}
	case byHand:
	default:
		run.HelmEvents = strings.Split(kind, ",")
	}
	for _, change := range changes {
		change(&run)
	}
	return run
}

func running(r *Run)               { r.Ended = metav1.Time{} }
func failed(r *Run)                { r.Failed = true }
func spent(r *Run)                 { r.Spent = true }
func withTTL(r *Run)               { r.HasTTL = true }
func onlyEvent(r *Run)             { *r = Run{JobRun: v1alpha1.JobRun{Name: r.Name, UID: r.UID, Ended: r.Ended}} }
func named(name string) func(*Run) { return func(r *Run) { r.Name = name } }

type situation struct {
	Question
	Evidence
}

func installed() situation {
	rollout := Rollout{Digest: "v1", DeployedDigest: "v1", Tool: Helm, Release: "shop", Created: at(100), Deployed: at(100), Born: at(100)}
	return situation{Question{Rollout: rollout}, Evidence{Settled: true}}
}

// after has the first template recorded with its Job.
func after(first Run) situation {
	s := installed()
	s.Recorded, s.RecordedSince = s.Templates(first.JobRun), at(110)
	return s
}

func (s situation) upgraded() situation {
	s.Digest, s.DeployedDigest, s.Deployed, s.Born = "v2", "v2", at(200), at(200)
	return s
}

func (s situation) live(runs ...Run) situation { s.Live = runs; return s }
func (s situation) gone(runs ...Run) situation { s.Seen = runs; return s }
func (s situation) by(tool Tool) situation     { s.Tool = tool; return s }
func (s situation) justNow() situation         { s.Settled = false; return s }
func (s situation) with(change func(*situation)) situation {
	change(&s)
	return s
}

func starts(s situation) bool {
	d := Decide(s.Question, s.Evidence)
	for _, run := range d.Counting {
		if !run.Completed() {
			return false
		}
	}
	return len(d.Counting) > 0 || d.Remembered != nil && !d.Remembered.Job.Failed
}

func TestPodsStart(t *testing.T) {
	for name, s := range map[string]situation{
		"a pre-install hook went":                    installed().justNow().gone(job(pre, 90)),
		"a post-install hook went":                   installed().justNow().gone(job(post, 100)),
		"an ordinary Job went":                       installed().justNow().gone(job(ordinary, 100)),
		"only an Event tells":                        installed().gone(job(post, 100, onlyEvent)),
		"Helm made the Job just before the workload": installed().gone(job(ordinary, 99)),
		"a scale-up":                                 after(job(post, 100)),
		"a drain during a pre-upgrade hook":          after(job(pre, 90)).live(job(pre, 190, running)),
		"a drain after it failed":                    after(job(pre, 90)).live(job(pre, 190, failed)),
		"a drain during an upgrade":                  after(job(post, 100)).live(job(post, 200, running)).with(func(s *situation) { s.Deployed = time.Time{} }),
		"a rollback from a hook that hangs":          after(job(post, 100)).live(job(post, 200, running)).with(func(s *situation) { s.Deployed = at(300) }),
		"kubectl set env": after(job(post, 100)).with(func(s *situation) {
			s.Digest, s.DeployedDigest, s.Born, s.Edited = "edited", "edited", at(150), true
		}),
		"kubectl set env, and a rollback": after(job(post, 100)).with(func(s *situation) { s.Digest, s.Deployed, s.Born = "edited", at(300), at(300) }),
		"a variable removed by hand":      after(job(post, 100)).with(func(s *situation) { s.Digest, s.DeployedDigest, s.Born = "less", "less", at(150) }),
		"an upgrade's pre-hook":           after(job(pre, 90)).upgraded().justNow().gone(job(pre, 190)),
		"the same, by its Event":          after(job(pre, 90)).upgraded().gone(job(pre, 190, onlyEvent)),
		"an upgrade's post-hook":          after(job(post, 100)).upgraded().gone(job(post, 200)),
		"a failure that was mended":       after(job(post, 100)).upgraded().gone(job(post, 200, failed), job(post, 300)),
		"a hook for installs only":        after(job("post-install", 100)).upgraded(),
		"an ordinary Job that stays":      after(job(ordinary, 100)).upgraded().justNow().live(job(ordinary, 100)),
		"a Job that outlives the upgrade": after(job(ordinary, 100)).upgraded().live(job(ordinary, 100, withTTL)),
		"another release's Job":           after(job(ordinary, 50, func(r *Run) { r.Release = "db" })).upgraded(),
		"a Job that is not Helm's":        after(job(byHand, 50)).upgraded(),
		"migrate, then deploy":            installed().by(OtherTool).gone(job(byHand, 90)),
		"kubectl apply with no new Job":   after(job(byHand, 90)).by(OtherTool).upgraded(),
		"a PreSync hook":                  after(job("PreSync", 90)).by(ArgoCD).upgraded().gone(job("PreSync", 190)),
		"an orphan's record":              after(job(post, 100)).with(func(s *situation) { s.Created, s.Deployed = at(300), at(300) }),
		"once=true":                       after(job(post, 100)).upgraded().live(job(post, 200, running)).with(func(s *situation) { s.Once = true }),
		"pods ran before any record":      installed().upgraded().live(job(post, 100)).with(func(s *situation) { s.Serving = true }),
		"an upgrade adds the workload":    installed().gone(job("post-install,pre-upgrade", 90)).with(func(s *situation) { s.Installed = at(10) }),
	} {
		assert.True(t, starts(s), name)
	}
}

func TestPodsWait(t *testing.T) {
	bySelector := func(s *situation) { s.BySelector = true }
	for name, s := range map[string]situation{
		"nothing is known":                     installed(),
		"the Job runs":                         installed().live(job(ordinary, 100, running)),
		"the Job failed and went":              installed().gone(job(ordinary, 100, failed)),
		"the Job was cancelled":                after(job(byHand, 90)).by(OtherTool).upgraded().gone(job(byHand, 200, running)),
		"the last release's hook went":         after(job(post, 100)).upgraded().gone(job(post, 100)),
		"the last release's hook stays":        after(job(post, 100)).upgraded().live(job(post, 100)),
		"it ended in the second of an upgrade": after(job(post, 195)).upgraded().gone(job(post, 195, onlyEvent)),
		"the last release's pre-hook":          after(job(pre, 90)).upgraded().live(job(pre, 90)),
		"the last release's Job went":          after(job(ordinary, 100)).upgraded(),
		"its TTL may end just now":             after(job(ordinary, 100)).upgraded().justNow().live(job(ordinary, 100, withTTL)),
		"a renamed Job may be about to come":   after(job(ordinary, 100)).upgraded().justNow().live(job(ordinary, 100)).with(bySelector),
		"one of two failed": installed().with(bySelector).
			gone(job(ordinary, 100, named("a"), failed), job(ordinary, 101, named("b"))),
		"an edit by hand during an upgrade": after(job(post, 100)).upgraded().with(func(s *situation) { s.Digest, s.Edited = "edited", true }),
		"an upgrade that only removes a field": after(job(post, 100)).live(job(post, 150, running)).
			with(func(s *situation) { s.Digest, s.DeployedDigest, s.Born = "less", "less", at(150) }),
		"an upgrade that keeps the template": after(job(post, 100)).live(job(post, 200, running)),
		"the same image, with both options": after(job(post, 100)).upgraded().with(func(s *situation) {
			s.Once, s.Image, s.Recorded[0].Image = true, "app:1", "app:1"
		}),
		"another image":                    installed().live(job(post, 100)).with(func(s *situation) { s.Image = "app:2" }),
		"an upgrade after an acceptance":   after(Run{}).upgraded(),
		"a reinstall, and a hook left":     installed().live(job(post, 50)),
		"a reinstall, and a mixed hook":    installed().live(job("post-install,pre-upgrade", 50)),
		"a reinstall, and a Job that went": installed().gone(job(ordinary, 90)),
		"a reinstall, and an Event":        installed().gone(job(post, 90, onlyEvent, spent)),
		"deleted and applied again":        installed().by(OtherTool).gone(job(byHand, 90, spent)),
		"a Job that went long ago":         installed().by(OtherTool).gone(job(byHand, -4000)),
		"kubectl apply may bring a Job":    after(job(byHand, 90)).by(OtherTool).upgraded().justNow(),
		"a PostSync hook":                  after(job("PostSync", 100)).by(ArgoCD).upgraded(),
	} {
		assert.False(t, starts(s), name)
	}
}

// Under on-failure= a failure ends or starts the pod, so only this release's may count.
func TestTheLastReleasesFailureIsPassedOver(t *testing.T) {
	s := installed().upgraded().live(job(post, 100, failed))
	d := Decide(s.Question, s.Evidence)
	assert.Empty(t, d.Counting)
	assert.NotNil(t, d.PassedOver)
}
