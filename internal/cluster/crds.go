package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/pkg/gates"
)

// Beyond this many unknown CRDs, discovery is asked first: a CRD with its schemas can be a megabyte.
const maxSingleReads = 16

// crdMemo has the names of CRDs, by their full name. Only a new generation can change them.
type crdMemo struct {
	sync.Mutex
	byName map[string]knownCRD
}

type knownCRD struct {
	gates.CRDName
	uid        types.UID
	generation int64
}

// CRDs lists metadata, and reads a whole CRD only when it is new or changed.
// The result is sorted by name.
func (c *Cluster) CRDs(ctx context.Context, _ string) ([]gates.CRDName, error) {
	return c.crds.do(ctx, "", func(ctx context.Context) ([]gates.CRDName, error) {
		var all []*metav1.ObjectMeta
		err := c.list(ctx, gates.Objects{Resource: gates.CRDs.GroupVersionResource, MetadataOnly: true}, "", pageSize, func(item []byte) error {
			var crd metav1.PartialObjectMetadata
			err := json.Unmarshal(item, &crd)
			all = append(all, &metav1.ObjectMeta{Name: crd.Name, UID: crd.UID, Generation: crd.Generation})
			return err
		})
		if err != nil {
			return nil, err
		}
		return c.NamesOf(ctx, all)
	})
}

// NamesOf returns the same as CRDs, for a caller that has already listed their metadata.
func (c *Cluster) NamesOf(ctx context.Context, all []*metav1.ObjectMeta) ([]gates.CRDName, error) {
	c.crdNames.Lock()
	defer c.crdNames.Unlock()
	current := make(map[string]knownCRD, len(all))
	var unknown []*metav1.ObjectMeta
	for _, crd := range all {
		if known, ok := c.crdNames.byName[crd.Name]; ok && known.uid == crd.UID && known.generation >= crd.Generation {
			current[crd.Name] = known
		} else {
			unknown = append(unknown, crd)
		}
	}
	var discovered map[string]gates.CRDName
	if len(unknown) > maxSingleReads {
		served, err := c.discovery.do(ctx, "", c.readDiscovery)
		if err != nil {
			return nil, err
		}
		discovered = namesIn(served)
	}
	for _, crd := range unknown {
		names, ok := discovered[crd.Name]
		if !ok {
			var spec gates.CRDSpec
			err := c.Get(ctx, gates.CRDs.Ref("", crd.Name).Objects(), &spec)
			if apierrors.IsNotFound(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			names = spec.Names(crd.Name)
		}
		current[crd.Name] = knownCRD{names, crd.UID, crd.Generation}
	}
	c.crdNames.byName = current

	names := make([]gates.CRDName, 0, len(current))
	for _, known := range current {
		names = append(names, known.CRDName)
	}
	slices.SortFunc(names, func(a, b gates.CRDName) int { return strings.Compare(a.Name, b.Name) })
	return names, nil
}

func namesIn(served []groupVersion) map[string]gates.CRDName {
	all := map[string]gates.CRDName{}
	for _, gv := range served {
		for _, r := range gv.resources {
			if name := r.Resource + "." + gv.Group; hasKind(r) {
				all[name] = gates.CRDName{Name: name, Group: gv.Group, Plural: r.Resource, Singular: r.SingularResource, Kind: r.ResponseKind.Kind, ShortNames: r.ShortNames}
			}
		}
	}
	return all
}
