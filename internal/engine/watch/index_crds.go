package watch

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"ready.io/readygate/internal/cluster"
	"ready.io/readygate/pkg/gates"
)

var crdNames = Scope{Resource: schema.GroupVersionResource{Resource: "names of CRDs"}}

// CRDTopic changes with the CRDs that go by a name, which may include a version and a group.
func CRDTopic(name string) Topic {
	word, _, _ := strings.Cut(strings.ToLower(name), ".")
	return Topic{crdNames, word}
}

// CRDIndex knows which CRDs there are, and wakes the queries that use one of a changed CRD's names.
type CRDIndex struct {
	index[*metav1.ObjectMeta]
	cluster  *cluster.Cluster
	registry *Registry
}

// NewCRDIndex makes no request before the first call of Usable.
func NewCRDIndex(ctx context.Context, client metadata.Interface, live *cluster.Cluster, registry *Registry) *CRDIndex {
	x := &CRDIndex{cluster: live, registry: registry}
	crds := client.Resource(gates.CRDs.GroupVersionResource)
	source := &cache.ListWatch{
		ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return crds.List(ctx, o) },
		WatchFuncWithContext: crds.Watch,
	}
	revision := func(crd *metav1.PartialObjectMetadata) *metav1.ObjectMeta {
		return &metav1.ObjectMeta{Name: crd.Name, UID: crd.UID, Generation: crd.Generation, ResourceVersion: crd.ResourceVersion}
	}
	x.index = newIndex(ctx, source, &metav1.PartialObjectMetadata{}, revision, nil, func(crd ...*metav1.ObjectMeta) { x.changed(ctx, crd[0].Name) })
	return x
}

// Usable starts the index and waits for its first list. A nil index is not usable.
func (x *CRDIndex) Usable(ctx context.Context) bool { return x != nil && x.usable(ctx) }

// Names lists all CRDs, live if the index lags.
func (x *CRDIndex) Names(ctx context.Context) ([]gates.CRDName, error) {
	if !x.caughtUp(ctx, x.cluster, gates.CRDs.GroupVersionResource) {
		return x.cluster.CRDs(ctx, "")
	}
	return x.cachedNames(ctx)
}

func (x *CRDIndex) cachedNames(ctx context.Context) ([]gates.CRDName, error) {
	return x.cluster.NamesOf(ctx, summaries[*metav1.ObjectMeta](x.GetStore().List()))
}

func (x *CRDIndex) changed(ctx context.Context, name string) {
	interests := x.registry.within(crdNames)
	if len(interests) == 0 {
		return
	}
	all, err := x.cachedNames(ctx)
	if err != nil {
		x.registry.Wake(interests)
		return
	}
	topics := []Topic{CRDTopic(name)}
	if i := slices.IndexFunc(all, func(crd gates.CRDName) bool { return crd.Name == name }); i >= 0 {
		for _, word := range append([]string{all[i].Singular, all[i].Kind}, all[i].ShortNames...) {
			topics = append(topics, CRDTopic(word))
		}
	}
	x.registry.Wake(x.registry.find(topics, nil))
}
