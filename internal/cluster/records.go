package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/pkg/gates"
)

// recordsPerOwner is enough for several requirements in each of the ten revisions that a workload keeps.
const recordsPerOwner = 64

// Remember stores a record, and then removes its owner's surplus ones.
func (c *Cluster) Remember(ctx context.Context, record *v1alpha1.ReadyRecord) error {
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	records := gates.Objects{Resource: v1alpha1.Records, Namespace: record.Namespace}
	switch err := c.request(http.MethodPost, records).Body(body).Do(ctx).Error(); {
	case apierrors.IsAlreadyExists(err):
		return nil
	case err != nil:
		return err
	}

	// A failure from here on leaves a record too many until the next is written.
	var all []v1alpha1.ReadyRecord
	siblings := gates.Objects{Resource: v1alpha1.Records, Namespace: record.Namespace, Selector: v1alpha1.OwnerLabel + "=" + record.Labels[v1alpha1.OwnerLabel]}
	_ = c.List(ctx, siblings, func(item []byte) error {
		all = append(all, v1alpha1.ReadyRecord{})
		return json.Unmarshal(item, &all[len(all)-1])
	})
	for _, old := range surplus(all, record.Name) {
		_ = c.request(http.MethodDelete, records).Name(old.Name).Do(ctx).Error()
	}
	return nil
}

// surplus are the oldest records, first of those for an image: one for no image may serve every revision.
func surplus(all []v1alpha1.ReadyRecord, newest string) []v1alpha1.ReadyRecord {
	excess := max(0, len(all)-recordsPerOwner)
	all = slices.DeleteFunc(all, func(r v1alpha1.ReadyRecord) bool { return r.Name == newest })
	slices.SortFunc(all, func(a, b v1alpha1.ReadyRecord) int {
		if (a.Spec.Image == "") != (b.Spec.Image == "") {
			return len(b.Spec.Image) - len(a.Spec.Image)
		}
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return all[:excess]
}
