package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/pkg/gates"
)

const (
	// recordsPerOwner is enough for several requirements in each of the ten revisions that a workload keeps.
	recordsPerOwner = 64
	// recordsPerNamespace also bounds the records that no garbage collector removes, such as those of a made-up owner.
	recordsPerNamespace = 4096
)

// Remember adds a record to the stored one of its name, or creates it. Other replicas may be doing the same.
func (c *Cluster) Remember(ctx context.Context, memory *gates.Memory) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	record, stored := memory.Record, memory.Stored
	lostRace := func(err error) bool {
		return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) && stored != nil
	}
	isFirst := true
	return retry.OnError(retry.DefaultRetry, lostRace, func() (err error) {
		if !isFirst {
			stored, err = c.currentRecord(ctx, record)
		}
		isFirst = false
		switch {
		case err != nil:
			return err
		case stored == nil:
			return c.createRecord(ctx, record, recordsPerNamespace)
		}
		if merged, changed := record.MergedInto(stored); changed {
			return c.sendRecord(ctx, http.MethodPut, merged)
		}
		return nil
	})
}

func recordsIn(namespace string) gates.Objects {
	return gates.ReadyRecords.Ref(namespace, "").Objects()
}

// currentRecord deletes the record of an earlier workload, since the garbage collector might remove it after an update.
func (c *Cluster) currentRecord(ctx context.Context, record *v1alpha1.ReadyRecord) (*v1alpha1.ReadyRecord, error) {
	var stored v1alpha1.ReadyRecord
	if found, err := gates.Get(ctx, c, gates.ReadyRecords.Ref(record.Namespace, record.Name), &stored); !found {
		return nil, err
	}
	if record.Continues(&stored) {
		return &stored, nil
	}
	if err := c.deleteRecord(ctx, &stored); !apierrors.IsNotFound(err) {
		return nil, err
	}
	return nil, nil
}

func (c *Cluster) sendRecord(ctx context.Context, method string, record *v1alpha1.ReadyRecord) error {
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	request := c.request(method, recordsIn(record.Namespace)).Body(body)
	if method == http.MethodPut {
		request.Name(record.Name)
	}
	return request.Do(ctx).Error()
}

func (c *Cluster) deleteRecord(ctx context.Context, record *v1alpha1.ReadyRecord) error {
	body, err := json.Marshal(metav1.NewPreconditionDeleteOptions(string(record.UID)))
	if err != nil {
		return err
	}
	return c.request(http.MethodDelete, recordsIn(record.Namespace)).Name(record.Name).Body(body).Do(ctx).Error()
}

// createRecord first makes room among the records of the same owner. The limit is the namespace's.
func (c *Cluster) createRecord(ctx context.Context, record *v1alpha1.ReadyRecord, limit int) error {
	all := recordsIn(record.Namespace)
	var page metav1.PartialObjectMetadataList
	if err := fetch(ctx, c.request(http.MethodGet, all).SetHeader("Accept", acceptMetadataList).Param("limit", "1"), &page); err != nil {
		return err
	}
	count := len(page.Items) + int(ptr.Deref(page.RemainingItemCount, 0))
	if count >= recordsPerOwner {
		var siblings []v1alpha1.ReadyRecord
		all.Selector = v1alpha1.OwnerLabel + "=" + record.Labels[v1alpha1.OwnerLabel]
		if err := gates.List(ctx, c, all, func(r *v1alpha1.ReadyRecord) { siblings = append(siblings, *r) }); err != nil {
			return err
		}
		if slices.ContainsFunc(siblings, func(r v1alpha1.ReadyRecord) bool { return r.Name == record.Name }) {
			return apierrors.NewAlreadyExists(v1alpha1.Records.GroupResource(), record.Name)
		}
		for _, old := range surplus(siblings) {
			if c.deleteRecord(ctx, &old) == nil {
				count--
			}
		}
	}
	if count >= limit {
		return fmt.Errorf("namespace %s has %d ReadyRecords, which is the limit; delete those of workloads that are gone", record.Namespace, count)
	}
	return c.sendRecord(ctx, http.MethodPost, record)
}

// surplus are the records that must go to make room for one more: the oldest, and first those of a Job. A Job's name may
// have a version, while any other record may serve every revision.
func surplus(all []v1alpha1.ReadyRecord) []v1alpha1.ReadyRecord {
	isOfJob := func(r v1alpha1.ReadyRecord) bool { return r.Spec.Image != "" || len(r.Spec.Templates) > 0 }
	slices.SortFunc(all, func(a, b v1alpha1.ReadyRecord) int {
		switch {
		case isOfJob(a) == isOfJob(b):
			return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
		case isOfJob(a):
			return -1
		}
		return 1
	})
	return all[:max(0, len(all)+1-recordsPerOwner)]
}
