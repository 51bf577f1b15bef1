package engine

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

// crdNames is the scope of the words by which people mean a CRD.
var crdNames = scope{resource: schema.GroupVersionResource{Resource: "names of CRDs"}}

// crdTopic takes a name as it was typed, with or without a version and a group.
func crdTopic(name string) topic {
	word, _, _ := strings.Cut(strings.ToLower(name), ".")
	return topic{crdNames, word}
}

// crdIndex knows which CRDs there are, and wakes those who use one of a changed CRD's names.
type crdIndex struct {
	index[*metav1.ObjectMeta]
	cluster *cluster.Cluster
	routes  *routes
}

func newCRDIndex(ctx context.Context, client metadata.Interface, live *cluster.Cluster, r *routes) *crdIndex {
	x := &crdIndex{cluster: live, routes: r}
	crds := client.Resource(cluster.CRDResource)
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

func (x *crdIndex) names(ctx context.Context) ([]gates.CRDName, error) {
	return x.cluster.NamesOf(ctx, summaries[*metav1.ObjectMeta](x.GetStore().List()))
}

func (x *crdIndex) changed(ctx context.Context, name string) {
	everyone := x.routes.within(crdNames)
	if len(everyone) == 0 {
		return
	}
	all, err := x.names(ctx)
	if err != nil {
		x.routes.wake(everyone)
		return
	}
	topics := []topic{crdTopic(name)}
	if i := slices.IndexFunc(all, func(crd gates.CRDName) bool { return crd.Name == name }); i >= 0 {
		for _, word := range append([]string{all[i].Singular, all[i].Kind}, all[i].ShortNames...) {
			topics = append(topics, crdTopic(word))
		}
	}
	x.routes.wake(x.routes.find(topics, nil))
}

// CRDsNamed is CRDs for a caller who wants only those that go by a name. It may return others too.
func (r *recorder) CRDsNamed(ctx context.Context, name string) ([]gates.CRDName, error) {
	x := r.engine.crds
	if x == nil || !x.usable(ctx) {
		return r.CRDs(ctx)
	}
	r.follow(&interest{topics: []topic{crdTopic(name)}}, 1)
	if !x.caughtUp(ctx, x.cluster, cluster.CRDResource) {
		return x.cluster.CRDs(ctx)
	}
	return x.names(ctx)
}

// mayDependOnCRD hastens the polls of a name in discovery. Without an index it waits for a miss, to spare a watch.
func (r *recorder) mayDependOnCRD(ctx context.Context, name string, missing bool) {
	switch x := r.engine.crds; {
	case x != nil && x.usable(ctx):
		r.follow(&interest{topics: []topic{crdTopic(name)}, hint: true}, 0)
	case missing:
		r.mayDependOn(ctx, scope{resource: cluster.CRDResource})
	}
}
