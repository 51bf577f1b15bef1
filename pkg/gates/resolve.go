package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/sanitize"
)

// Resolution is what the name of a resource, as typed, may mean.
type Resolution struct {
	Resource // kubectl's choice
	// Namesakes are the resources of other groups that have the name.
	Namesakes []Resource
	typed     string
}

// Resolve looks RESOURCE[.VERSION][.GROUP] up in discovery.
func Resolve(ctx context.Context, reader Reader, typed string) (Resolution, error) {
	all, err := reader.Resolve(ctx, typed)
	if err != nil {
		return Resolution{}, whileDiscovering("/apis", err)
	}
	// Kubernetes' own namesakes, as of events and pods, are views of the same objects.
	namesakes := slices.DeleteFunc(slices.Clone(all[1:]), func(r Resource) bool { return all[0].BuiltIn() && r.BuiltIn() })
	return Resolution{all[0], namesakes, typed}, nil
}

// ErrKindNotServed is the answer of ResolveKind when discovery does not list the kind in that version.
var ErrKindNotServed = errors.New("not served")

// ResolveKind wants an exact match, where Resolve also accepts what a person might type.
func ResolveKind(ctx context.Context, reader Reader, kind schema.GroupVersionKind) (Resource, error) {
	named, err := Resolve(ctx, reader, JoinNonEmpty(".", kind.Kind, kind.Version, kind.Group))
	if errors.Is(err, ErrUnknownResource) || err == nil && named.GroupVersion().WithKind(named.Kind) != kind {
		err = ErrKindNotServed
	}
	return named.Resource, err
}

// InDoubt is false for a built-in resource: whoever writes "services" means Kubernetes' own, even beside Knative's.
func (n Resolution) InDoubt() bool { return len(n.Namesakes) > 0 && !n.BuiltIn() }

// ReasonAmbiguous marks the note that Notes returns.
const ReasonAmbiguous = reasons.AmbiguousResource

// Notes say that the name could mean something else, if it could.
func (n Resolution) Notes() []Note {
	if len(n.Namesakes) == 0 {
		return nil
	}
	names := make([]string, len(n.Namesakes))
	for i, other := range n.Namesakes {
		names[i] = other.GroupResource().String()
	}
	message := fmt.Sprintf("%q is taken as %s, but also names %s; write the group that you mean.", n.typed, n.GroupResource(), sanitize.FirstFew(names, ", "))
	return []Note{{Warning: n.InDoubt(), Reason: ReasonAmbiguous, Message: message}}
}
