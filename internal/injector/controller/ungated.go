package controller

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/injector/controller/plan"
	"ready.io/readygate/internal/podstate"
	"ready.io/readygate/pkg/gates"
)

// minRecountPeriod is a variable for tests.
var minRecountPeriod = time.Minute

// recountShare keeps a large cluster from being listed for more than a hundredth of the time.
const recountShare = 100

// countUngated lists again and again, because no selector finds a pod by its annotation and a watch would bring every pod's every change.
func (c *controller) countUngated(ctx context.Context, synced cache.InformerSynced) {
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		return
	}
	defer c.Metrics.ungated.Set(0)
	var seenUntil time.Time // by the API server's clock, which is known to the second
	for {
		began, listedAt, count := time.Now(), c.cluster.ServerTime().Add(-2*time.Second), 0
		err := c.pods.EachUnlabelled(ctx, "", func(p *metav1.PartialObjectMetadata) {
			if !podstate.WantsGate(&p.ObjectMeta) {
				return
			}
			onlyLostLabel := metav1.HasAnnotation(p.ObjectMeta, names.Verdict)
			if !onlyLostLabel {
				count++
			}
			switch {
			case !p.CreationTimestamp.After(seenUntil):
			case onlyLostLabel:
				c.enqueue(cache.MetaObjectToName(p), plan.Background)
			default:
				c.warnOfUngated(p)
			}
		})
		pause := max(minRecountPeriod, recountShare*time.Since(began))
		if err == nil {
			c.Metrics.ungated.Set(float64(count))
			seenUntil = listedAt
		} else if ctx.Err() == nil {
			c.Log.Error(err, "Cannot list pods; will try again")
			pause = listRetry
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

func (c *controller) warnOfUngated(p *metav1.PartialObjectMetadata) {
	why := "it was created before readygate was installed, or while its webhook could not be called, or was annotated afterwards. Recreate the pod to make it wait."
	if slices.Contains(c.ExcludedNamespaces, p.Namespace) {
		why = "its namespace is excluded by the chart's webhook values."
	}
	c.Log.Info("An annotated pod has no gate", "pod", p.Namespace+"/"+p.Name)
	c.emit(&p.ObjectMeta, gates.Note{Warning: true, Reason: podstate.ReasonNotGated, Message: "This pod has " + names.Requires + " but no gate: " + why})
}
