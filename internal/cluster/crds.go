package cluster

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/pkg/gates"
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

const (
	// Beyond this many unknown CRDs, listing them all beats a request for each.
	maxSingleReads = 16
	// A CRD with its schemas can be a megabyte.
	fullPageSize = "50"
)

// crdRevision fixes a CRD's spec, and so its names.
type crdRevision struct {
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

// crdMemo needs no lock, because the reads of a shared never overlap.
type crdMemo map[crdRevision]gates.CRDName

// crd leaves out the schemas.
type crd struct {
	Metadata struct {
		crdRevision
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Group string `json:"group"`
		Names struct {
			Plural     string   `json:"plural"`
			Singular   string   `json:"singular"`
			Kind       string   `json:"kind"`
			ShortNames []string `json:"shortNames"`
		} `json:"names"`
	} `json:"spec"`
}

func (m crdMemo) add(d crd) {
	names := d.Spec.Names
	m[d.Metadata.crdRevision] = gates.CRDName{
		Name: d.Metadata.Name, Group: d.Spec.Group,
		Plural: names.Plural, Singular: names.Singular, Kind: names.Kind, ShortNames: names.ShortNames,
	}
}

// CRDs lists metadata, and reads a whole CRD only when it is new or changed.
// The result is sorted by name.
func (c *Cluster) CRDs(ctx context.Context) ([]gates.CRDName, error) {
	return c.crds.do(ctx, c.readCRDs)
}

func (c *Cluster) readCRDs(ctx context.Context) ([]gates.CRDName, error) {
	current := crdMemo{}
	var unknown []string
	err := c.listCRDs(ctx, acceptMetadataList, pageSize, func(d crd) {
		if names, ok := c.crdNames[d.Metadata.crdRevision]; ok {
			current[d.Metadata.crdRevision] = names
		} else {
			unknown = append(unknown, d.Metadata.Name)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(unknown) > maxSingleReads {
		clear(current)
		err = c.listCRDs(ctx, acceptJSON, fullPageSize, current.add)
	} else {
		err = c.getCRDs(ctx, unknown, current.add)
	}
	if err != nil {
		return nil, err
	}
	c.crdNames = current

	all := make([]gates.CRDName, 0, len(current))
	for _, names := range current {
		all = append(all, names)
	}
	slices.SortFunc(all, func(a, b gates.CRDName) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

func (c *Cluster) listCRDs(ctx context.Context, accept, limit string, each func(crd)) error {
	return c.list(ctx, gates.Objects{Resource: crdResource}, accept, limit, func(item []byte) error {
		var d crd
		if err := json.Unmarshal(item, &d); err != nil {
			return err
		}
		each(d)
		return nil
	})
}

func (c *Cluster) getCRDs(ctx context.Context, names []string, each func(crd)) error {
	for _, name := range names {
		var d crd
		switch err := c.Get(ctx, gates.Objects{Resource: crdResource, Name: name}, &d); {
		case err == nil:
			each(d)
		case !apierrors.IsNotFound(err):
			return err
		}
	}
	return nil
}
