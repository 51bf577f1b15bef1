package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/internal/format/names"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// EachEvent visits the Events that a field selector matches.
func (c *Cluster) EachEvent(ctx context.Context, namespace, fields string, visit func(*corev1.Event)) error {
	return c.list(ctx, gates.Events.Ref(namespace, "").Objects(), fields, pageSize, gates.DecodeIf(func([]byte) bool { return true }, visit))
}

// Wake has a workload's controller look at it now, by setting an annotation and removing it again.
// It writes through the status subresource, which cannot change the spec.
func (c *Cluster) Wake(ctx context.Context, workload gates.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	for _, value := range []string{strconv.Quote(time.Now().UTC().Format(time.RFC3339Nano)), "null"} {
		request := c.request(http.MethodPatch, workload.Objects()).Name(workload.Name).SubResource("status").Param("fieldManager", "readygate").
			SetHeader("Content-Type", string(types.MergePatchType)).SetHeader("Accept", acceptMetadata)
		if err := request.Body(fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%s}}}`, names.Retry, value)).Do(ctx).Error(); err != nil {
			return err
		}
	}
	return nil
}

// ReachesInjector reports whether the API server can call the injector of a namespace. The injector may not create
// pods, so this is a dry run of a ReadyRecord, which the probe hook answers with a denial.
func (c *Cluster) ReachesInjector(ctx context.Context, namespace string) bool {
	record, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: gates.ReadyRecords.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: "probe", Labels: map[string]string{names.ProbeLabel: namespace}},
	})
	if err == nil {
		_, err = c.DryRun(ctx, recordsIn(namespace), record, metav1.FieldValidationIgnore)
	}
	refused := refusal.Of(err)
	return refused.Denied && refused.Hook == names.ProbeHook
}
