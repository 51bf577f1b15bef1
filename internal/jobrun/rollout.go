package jobrun

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tool is what deploys a workload, as far as that tells when its Jobs run.
type Tool int

const (
	OtherTool Tool = iota
	Helm
	ArgoCD
)

// Rollout is a pod template, with how it came to its workload. Times are the API server's, in whole seconds.
type Rollout struct {
	// Digest identifies the template. DeployedDigest leaves out what was changed by hand.
	Digest, DeployedDigest string
	Tool                   Tool
	// Release is Helm's, and Instance is the workload's label app.kubernetes.io/instance.
	Release, Instance string
	// Created is when the workload was.
	Created time.Time
	// Deployed is when the tool last changed the workload. It is zero if the workload has had another template since,
	// or cannot be read.
	Deployed time.Time
	// Born is when the ReplicaSet, revision or Job with this template was made, if there is one.
	Born time.Time
	// Edited means that someone other than the tool has changed the template since it was deployed.
	Edited bool
	// Serving means that pods of this template are ready.
	Serving bool
	// Blind means that the pod's controller cannot be read, so Created and Born are the pod's own.
	Blind bool
}

// Object is a workload of any kind, or what stands between one and its pods.
type Object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec"`
	Data              *Object         `json:"data"` // of a ControllerRevision
	Status            json.RawMessage `json:"status"`
}

// RolloutOf describes the template that pods have from source, which is the workload itself or something that it made.
func RolloutOf(workload, source *Object) Rollout {
	r := Rollout{Created: workload.CreationTimestamp.Time, Release: workload.Annotations[releaseAnnotation], Instance: workload.Labels[instanceLabel]}
	if r.Release != "" {
		r.Tool = Helm
	} else if slices.ContainsFunc(workload.ManagedFields, byArgoCD) {
		r.Tool = ArgoCD
	}
	if source != workload {
		r.Born = source.CreationTimestamp.Time
	}
	r.Digest = digest(source.Template())
	r.DeployedDigest = r.Digest
	if r.Digest != digest(workload.Template()) {
		return r
	}

	r.Deployed, r.Serving = r.Created, workload.isServing()
	var edits []metav1.ManagedFieldsEntry
	for _, entry := range workload.ManagedFields {
		switch {
		case entry.Time == nil || entry.Subresource != "" || !owns(entry, "spec"):
		case r.Tool.wrote(entry):
			r.Deployed = later(r.Deployed, entry.Time.Time)
		case owns(entry, "template"):
			edits = append(edits, entry)
		}
	}
	r.Edited = slices.ContainsFunc(edits, func(edit metav1.ManagedFieldsEntry) bool { return !edit.Time.Time.Before(r.Deployed) })
	if len(edits) > 0 {
		r.DeployedDigest = digest(workload.templateWithout(edits))
	}
	return r
}

// wrote tells the tool's writes from those of kubectl set, an autoscaler and the like. Helm's field manager is named
// after whichever program has Helm in it, but it is the one that set Helm's annotation.
func (t Tool) wrote(entry metav1.ManagedFieldsEntry) bool {
	switch t {
	case Helm:
		return owns(entry, releaseAnnotation) || strings.Contains(strings.ToLower(entry.Manager), "helm")
	case ArgoCD:
		return byArgoCD(entry)
	default:
		return owns(entry, "template")
	}
}

func byArgoCD(entry metav1.ManagedFieldsEntry) bool {
	return strings.HasPrefix(entry.Manager, "argocd")
}

func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:`+field+`"`)
}

func (o *Object) isServing() bool {
	var s struct {
		ObservedGeneration                                          int64
		Replicas, UpdatedReplicas, ReadyReplicas                    int
		CurrentNumberScheduled, UpdatedNumberScheduled, NumberReady int
	}
	if json.Unmarshal(o.Status, &s) != nil || s.ObservedGeneration != o.Generation {
		return false
	}
	// More are ready than the earlier templates have pods.
	return s.ReadyReplicas > s.Replicas-s.UpdatedReplicas || s.NumberReady > s.CurrentNumberScheduled-s.UpdatedNumberScheduled
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
