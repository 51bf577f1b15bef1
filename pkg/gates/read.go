package gates

import (
	"bytes"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
)

// Get reports false only if the API server said that this very object is
// missing. It answers 404 for a resource that it does not serve, too.
func Get(ctx context.Context, reader Reader, r Ref, into any) (bool, error) {
	err := reader.Get(ctx, r.Objects(), into)
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && errors.As(err, &status) {
		if details := status.Status().Details; details != nil && details.Name == r.Name {
			return false, nil
		}
	}
	return err == nil, WhileTrying(r.Permission("get"), err)
}

// List decodes the objects one at a time.
func List[T any](ctx context.Context, reader Reader, o Objects, each func(*T)) error {
	return ListIf(ctx, reader, o, func([]byte) bool { return true }, each)
}

// ListIf is List with DecodeIf.
func ListIf[T any](ctx context.Context, reader Reader, o Objects, wanted func([]byte) bool, each func(*T)) error {
	needs := Permission{Verb: "list", Resource: o.Resource.GroupResource(), Namespace: o.Namespace}
	return WhileTrying(needs, reader.List(ctx, o, DecodeIf(wanted, each)))
}

// DecodeIf decodes only the items whose JSON is wanted: a cluster can have thousands, of which a check needs one.
func DecodeIf[T any](wanted func([]byte) bool, each func(*T)) func([]byte) error {
	return func(item []byte) error {
		if !wanted(item) {
			return nil
		}
		var object T
		if err := json.Unmarshal(item, &object); err != nil {
			return err
		}
		each(&object)
		return nil
	}
}

// MayMention accepts any JSON that has a string ending in one of these names of objects or accounts.
// Only \u can spell such a name in another way.
func MayMention(names ...string) func([]byte) bool {
	signs := [][]byte{[]byte(`\u`)}
	for _, name := range names {
		signs = append(signs, []byte(name+`"`))
	}
	return func(text []byte) bool {
		return slices.ContainsFunc(signs, func(sign []byte) bool { return bytes.Contains(text, sign) })
	}
}

// Discover returns the names of the resources that a group version serves.
func Discover(ctx context.Context, reader Reader, gv schema.GroupVersion) ([]string, error) {
	path := "/apis/" + gv.String()
	if gv.Group == "" {
		path = "/api/" + gv.Version
	}
	names, err := reader.Discover(ctx, gv)
	return names, whileDiscovering(path, err)
}

// WhenPresent reads the target's object, and judges it unless it is missing or terminating.
func WhenPresent(ctx context.Context, reader Reader, t Target, into metav1.Object, judge func() (Result, error)) (Result, error) {
	switch found, err := Get(ctx, reader, t.Object, into); {
	case err != nil:
		return Result{}, err
	case !found:
		return Missing(ctx, reader, t), nil
	case into.GetDeletionTimestamp() != nil:
		return Terminating(t.Object), nil
	}
	return judge()
}

// Missing is NotFound, with a name that may have been meant.
func Missing(ctx context.Context, reader Reader, t Target) Result {
	if t.Brief {
		return NotFound(t.Object)
	}
	all := t.Object.Matching("")
	all.MetadataOnly = true
	return NotFound(t.Object).Suggesting(t.Object.Name, reader.Names(ctx, all))
}

// Load returns the JSON of one object, or of its metadata alone. It is nil if the object does not exist.
func Load(ctx context.Context, reader Reader, r Ref, metadataOnly bool) ([]byte, error) {
	if !metadataOnly {
		var whole runtime.RawExtension
		_, err := Get(ctx, reader, r, &whole)
		return whole.Raw, err
	}
	var metadata metav1.PartialObjectMetadata
	if found, err := Get(ctx, reader, r, &metadata); !found {
		return nil, err
	}
	return json.Marshal(metadata)
}

// Having returns a reader that answers Get from an object that has just been read.
func Having(reader Reader, r Ref, metadataOnly bool, object []byte) Reader {
	return having{reader, r.Objects(), metadataOnly, object}
}

type having struct {
	Reader
	read         Objects
	metadataOnly bool
	object       []byte
}

func (h having) Get(ctx context.Context, o Objects, into any) error {
	_, wantsMetadata := into.(*metav1.PartialObjectMetadata)
	if o == h.read && (wantsMetadata || !h.metadataOnly) {
		return json.Unmarshal(h.object, into)
	}
	return h.Reader.Get(ctx, o, into)
}
