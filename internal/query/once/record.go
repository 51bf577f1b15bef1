package once

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

const acceptFailure = "start"

// waitedFor spells a requirement without the options that do not change what must have held.
func waitedFor(r requires.Requirement, namespace string) string {
	// The record of a Job says for itself how the Job ended, and which image it ran.
	if namesJobs(r) || r.OnFailure != acceptFailure {
		r.OnFailure = ""
	}
	if r.Namespace == namespace {
		r.Namespace = ""
	}
	r.Once, r.SameImage, r.Container = false, false, ""
	return r.String()
}

func (w Workload) newRecord(r requires.Requirement) *v1alpha1.ReadyRecord {
	owner := metav1.OwnerReference{APIVersion: w.owner.APIVersion, Kind: w.owner.Kind, Name: w.owner.Name, UID: w.owner.UID}
	return v1alpha1.NewRecord(w.namespace, owner, waitedFor(r, w.namespace))
}

// readRecord returns the stored form of a record, or nil.
func readRecord(ctx context.Context, reader gates.Reader, record *v1alpha1.ReadyRecord) (*v1alpha1.ReadyRecord, error) {
	var stored v1alpha1.ReadyRecord
	if found, err := gates.Get(ctx, reader, gates.ReadyRecords.Ref(record.Namespace, record.Name), &stored); !found || !record.Continues(&stored) {
		return nil, err
	}
	return &stored, nil
}

// recordByUID finds a record that is named after its owner's UID and the spelling of its requirement, and lists no templates.
func (w Workload) recordByUID(ctx context.Context, reader gates.Reader, r requires.Requirement) (found *v1alpha1.ReadyRecord, err error) {
	owned := gates.ReadyRecords.Ref(w.namespace, "").Matching(v1alpha1.OwnerLabel + "=" + string(w.owner.UID))
	err = gates.List(ctx, reader, owned, func(record *v1alpha1.ReadyRecord) {
		held := requirementOf(record)
		sameFailure := held.OnFailure != acceptFailure || r.OnFailure == acceptFailure
		held.OnFailure = r.OnFailure
		if held.Once && sameFailure && record.Spec.Image == w.image && waitedFor(held, w.namespace) == waitedFor(r, w.namespace) {
			found = record
		}
	})
	return found, err
}

func requirementOf(record *v1alpha1.ReadyRecord) requires.Requirement {
	held, _ := requires.ParseWholeURLs(record.Spec.Requirement)
	if len(held) != 1 {
		return requires.Requirement{}
	}
	return held[0]
}

// toWrite is nil if the stored record, if any, has all that record has.
func (w Workload) toWrite(record, stored *v1alpha1.ReadyRecord, needed bool) *gates.Memory {
	if w.owner == (Owner{}) || w.terminating {
		return nil
	}
	if stored != nil {
		if _, changed := record.MergedInto(stored); !changed {
			return nil
		}
	}
	return &gates.Memory{Record: record, Stored: stored, Needed: needed}
}

func remembered(since time.Time) gates.Result {
	result := gates.Holds()
	result.Message = "remembered since " + gates.Timestamp(since)
	return result
}

func shortDigest(texts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(texts, "\n"))))
}

// Recorded reports whether some workload has a record that a Job completed.
func Recorded(ctx context.Context, reader gates.Reader, job gates.Ref) (recorded bool) {
	_ = gates.ListIf(ctx, reader, gates.ReadyRecords.Ref(job.Namespace, "").Objects(), func(text []byte) bool {
		return strings.Contains(string(text), job.Name)
	}, func(record *v1alpha1.ReadyRecord) {
		r := requirementOf(record)
		if r.Kind != requires.Job || r.Namespace != "" && r.Namespace != job.Namespace {
			return
		}
		recorded = recorded || r.Once && r.Name == job.Name && r.OnFailure != acceptFailure
		for _, t := range slices.Backward(record.Spec.Templates) {
			if t.Job.Name == job.Name {
				recorded = recorded || !t.Job.Failed
				break
			}
		}
	})
	return recorded
}
