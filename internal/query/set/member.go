package set

import (
	"context"
	"crypto/sha256"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/internal/query/set/applied"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// member is one object of a set.
type member struct {
	gates.Target
	// role is nil for an object that must simply work.
	role role
	// manifest, if set, is the JSON that the object must have been updated to.
	manifest []byte
}

// role is what a set makes of the result of a member's check.
type role interface {
	interpret(ctx context.Context, reader gates.Reader, object gates.Ref, result gates.Result) gates.Result
}

// asKind is the target as a person would ask for it alone.
func (m member) asKind() gates.Target {
	t := kinds.AsOwnKind(m.Target)
	if workloads, _ := m.role.(frontOf); len(workloads) > 0 {
		t.Kind, t.Resource = requires.Service, ""
	}
	return t
}

// placeholder stands for the member until it has been checked.
func (m member) placeholder() gates.Child {
	child := gates.Child{Requirement: kinds.Spell(m.asKind())}
	child.Object = m.Object
	return child
}

func (m member) metadataOnly() bool { return m.manifest == nil && kinds.NeedsOnlyMetadata(m.Target) }

// alone returns the part that reads the member by its name.
func (m member) alone() part.Part {
	return part.Leaf(part.KeyOf("member", m.Target, m.role, sha256.Sum256(m.manifest)), m.Kind, func(ctx context.Context, reader gates.Reader) gates.Result {
		live, err := gates.Load(ctx, reader, m.Object, m.metadataOnly())
		if err != nil {
			return gates.Explain(err)
		}
		return m.judge(ctx, reader, kinds.CheckFor(ctx, reader, m.Target), live)
	})
}

// judge takes the object as it has just been read, or nil if it does not exist.
func (m member) judge(ctx context.Context, reader gates.Reader, check gates.Check, live []byte) gates.Result {
	result := gates.NotFound(m.Object)
	if live != nil {
		reader = gates.Having(reader, m.Object, m.metadataOnly(), live)
		result = gates.OrExplain(m.updated(ctx, reader, live))
	}
	// What an older version of the object does is of no interest, not even that it has failed.
	if result.State == gates.Ready {
		result = gates.AllOf(gates.OrExplain(check(ctx, reader, m.Target)), result)
	}
	if m.role != nil {
		result = m.role.interpret(ctx, reader, m.Object, result)
	}
	return result
}

// updated holds unless the live object shows that its manifest was never applied.
func (m member) updated(ctx context.Context, reader gates.Reader, live []byte) (gates.Result, error) {
	if m.manifest == nil {
		return gates.Holds(), nil
	}
	var written metav1.TypeMeta
	if err := json.Unmarshal(m.manifest, &written); err != nil {
		return gates.Result{}, err
	}
	asWritten := m.Object
	asWritten.Resource.Version = schema.FromAPIVersionAndKind(written.APIVersion, written.Kind).Version
	if asWritten != m.Object {
		var err error
		live, err = gates.Load(ctx, reader, asWritten, false)
		if live == nil {
			return gates.NotFound(m.Object), err
		}
	}
	found, err := applied.Compare(ctx, m.manifest, live, func(ctx context.Context, manifest []byte) ([]byte, error) {
		var named metav1.PartialObjectMetadata
		if err := json.Unmarshal(manifest, &named); err != nil {
			return nil, err
		}
		return reader.DryRun(ctx, asWritten.Resource.Ref(asWritten.Namespace, named.Name).Objects(), manifest, metav1.FieldValidationIgnore)
	})
	switch {
	case err != nil:
		return gates.Result{}, gates.WhileTrying(m.Object.Permission("patch"), err)
	case found.NotApplied:
		return gates.Waits(reasons.NotApplied, "%s %s", m.Object, found.Message).Quoting(m.Object, "", found.Detail).WithHint("%s", found.Hint), nil
	case found.NotChecked != "":
		return gates.NotChecked("whether %s was updated to its manifest: %s", m.Object, found.NotChecked), nil
	}
	return gates.Holds(), nil
}
