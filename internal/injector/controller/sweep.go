package controller

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/pkg/gates"
)

const (
	sweepPage  = 250
	sweepRetry = 15 * time.Second
)

// sweep looks once at the pods that the watch does not cover, a page at a time, and keeps none.
func (c *controller) sweep(ctx context.Context, synced cache.InformerSynced) {
	if !cache.WaitForCacheSync(ctx.Done(), synced) {
		return
	}
	for _, step := range []func(context.Context, metav1.ListOptions) (string, error){c.findUnlabelled, c.findUnfinished, c.warnUngated} {
		_ = wait.PollUntilContextCancel(ctx, sweepRetry, true, func(ctx context.Context) (bool, error) {
			err := eachPage(ctx, step)
			if err != nil && ctx.Err() == nil {
				c.Log.Error(err, "Cannot list pods; will try again")
			}
			return err == nil, nil
		})
	}
}

func eachPage(ctx context.Context, visit func(context.Context, metav1.ListOptions) (string, error)) error {
	page := metav1.ListOptions{Limit: sweepPage}
	for {
		next, err := visit(ctx, page)
		if err != nil || next == "" {
			return err
		}
		page.Continue = next
	}
}

// findUnfinished queues pods that started or ended while there was no leader to give them their last condition.
func (c *controller) findUnfinished(ctx context.Context, page metav1.ListOptions) (string, error) {
	page.LabelSelector, page.FieldSelector = names.GatedLabel, "status.phase!=Pending"
	list, err := c.core.Pods(metav1.NamespaceAll).List(ctx, page)
	if err != nil {
		return "", err
	}
	for i := range list.Items {
		if p := trim(&list.Items[i]); lastWrite(p, time.Now()) != nil {
			c.queue.Add(p.Namespace, precautionary, p.key())
		}
	}
	return list.Continue, nil
}

// findUnlabelled labels pods that are still held, but lost their label while there was no leader.
func (c *controller) findUnlabelled(ctx context.Context, page metav1.ListOptions) (string, error) {
	page.LabelSelector, page.FieldSelector = "!"+names.GatedLabel, "status.phase=Pending"
	list, err := c.core.Pods(metav1.NamespaceAll).List(ctx, page)
	if err != nil {
		return "", err
	}
	for i := range list.Items {
		if p := trim(&list.Items[i]); hiddenFromWatch(p) {
			if _, err := c.send(ctx, p, labelPatch(p), "status"); err != nil {
				c.queue.Add(p.Namespace, precautionary, p.key())
			}
		}
	}
	return list.Continue, nil
}

func (c *controller) warnUngated(ctx context.Context, page metav1.ListOptions) (string, error) {
	page.LabelSelector, page.FieldSelector = "!"+names.GatedLabel, "status.phase!=Succeeded,status.phase!=Failed"
	list, err := c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("pods")).List(ctx, page)
	if err != nil {
		return "", err
	}
	for i := range list.Items {
		p := &list.Items[i].ObjectMeta
		if _, asks := p.Annotations[names.Requires]; !asks || p.DeletionTimestamp != nil {
			continue
		}
		if _, judged := p.Annotations[names.Verdict]; judged {
			c.queue.Add(p.Namespace, precautionary, p.Namespace+"/"+p.Name) // it has only lost its label
			continue
		}
		why := "it was created before readygate was installed, or annotated afterwards. Recreate it to gate it."
		if slices.Contains(c.ExcludedNamespaces, p.Namespace) {
			why = "readygate is set to leave its namespace alone."
		}
		c.Log.Info("An annotated pod has no gate", "pod", p.Namespace+"/"+p.Name)
		c.say(p, gates.Note{Warning: true, Reason: "NotGated", Message: "This pod has " + names.Requires + " but no gate: " + why})
	}
	return list.Continue, nil
}
