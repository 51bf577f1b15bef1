package mutate

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/internal/format/names"
)

const (
	initContainersPath  = "/spec/initContainers"
	volumesPath         = "/spec/volumes"
	schedulingGatesPath = "/spec/schedulingGates"
	pullSecretsPath     = "/spec/imagePullSecrets"
)

// patch collects operations. They are written one by one rather than diffed:
// the diff of a list with a new first element rewrites all the others.
type patch struct {
	podJSON      []byte
	annotations  map[string]string
	copied       bool
	sharedVolume string // empty until the pod has one
	// spec's lists follow the operations made so far, so that indexes stay true.
	spec *corev1.PodSpec
	ops  []jsonpatch.Operation
}

// set adds an object's member, or replaces it if it is there.
func (p *patch) set(path string, value any) {
	p.ops = append(p.ops, jsonpatch.NewOperation("add", path, value))
}

func (p *patch) remove(path string) {
	p.ops = append(p.ops, jsonpatch.NewOperation("remove", path, nil))
}

// sameJSON does not compare quantities by value: Quantity.Cmp would expand an exponent such as 1e999999999 digit by digit.
func sameJSON[T any](a, b T) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func member(path, key string) string { return path + "/" + pointerEscaper.Replace(key) }

func element(path string, i int) string { return path + "/" + strconv.Itoa(i) }

func insertAt[T any](p *patch, path string, list *[]T, i int, item T) {
	if *list == nil {
		p.set(path, []T{item})
	} else {
		p.set(element(path, i), item)
	}
	*list = slices.Insert(*list, i, item)
}

func appendTo[T any](p *patch, path string, list *[]T, item T) {
	insertAt(p, path, list, len(*list), item)
}

func removeIf[T any](p *patch, path string, list *[]T, unwanted func(i int, item *T) bool) {
	for i := len(*list) - 1; i >= 0; i-- {
		if unwanted(i, &(*list)[i]) {
			p.remove(element(path, i))
			*list = slices.Delete(*list, i, i+1)
		}
	}
}

func (p *patch) removeAnnotation(key string) {
	if _, present := p.annotations[key]; present {
		p.remove(member("/metadata/annotations", key))
		delete(p.annotations, key)
	}
}

func (p *patch) setLabel(labels map[string]string, gated bool) {
	const path = "/metadata/labels"
	switch value, present := labels[names.GatedLabel]; {
	case gated && labels == nil:
		p.set(path, map[string]string{names.GatedLabel: "true"})
	case gated && value != "true":
		p.set(member(path, names.GatedLabel), "true")
	case !gated && present:
		p.remove(member(path, names.GatedLabel))
	}
}

func (p *patch) setSchedulingGate(wanted bool) {
	ours := corev1.PodSchedulingGate{Name: names.SchedulingGate}
	if !wanted {
		removeIf(p, schedulingGatesPath, &p.spec.SchedulingGates, func(_ int, g *corev1.PodSchedulingGate) bool { return *g == ours })
	} else if !slices.Contains(p.spec.SchedulingGates, ours) {
		appendTo(p, schedulingGatesPath, &p.spec.SchedulingGates, ours)
	}
}
