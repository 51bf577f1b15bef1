package object

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/pkg/gates"
)

// filled decodes a value to whether it is non-empty, and drops its content.
type filled bool

func (f *filled) UnmarshalJSON(value []byte) error {
	*f = string(value) != `""` && string(value) != "null"
	return nil
}

// Keys serves configmap: and secret:. With no key= it fetches only metadata.
func Keys(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	var store struct {
		metav1.PartialObjectMetadata
		Data       map[string]filled `json:"data"`
		BinaryData map[string]filled `json:"binaryData"`
	}
	var into metav1.Object = &store
	if len(t.Keys) == 0 {
		into = &store.PartialObjectMetadata
	}
	return gates.WhenPresent(ctx, reader, t, into, func() (gates.Result, error) {
		parts := []gates.Result{gates.Holds(store.UID)}
		for _, key := range t.Keys {
			text, isText := store.Data[key]
			binary, isBinary := store.BinaryData[key]
			switch {
			case !isText && !isBinary:
				parts = append(parts, gates.Waits(reasons.KeyMissing, "%s has no key %s", t.Object, key).
					WithHint("Add the key, or check its spelling."))
			case !bool(text || binary):
				parts = append(parts, gates.Waits(reasons.KeyEmpty, "key %s of %s is empty", key, t.Object).
					WithHint("Give the key a value, or check the program that should fill it in."))
			}
		}
		return gates.AllOf(parts...), nil
	})
}
