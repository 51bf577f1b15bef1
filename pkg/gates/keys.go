package gates

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// filled decodes a value to whether it is non-empty, and drops its content.
type filled bool

func (f *filled) UnmarshalJSON(value []byte) error {
	*f = string(value) != `""` && string(value) != "null"
	return nil
}

// hasKeys serves ConfigMaps and Secrets. With no key= it fetches only metadata.
func (c *check) hasKeys(ctx context.Context) (Result, error) {
	var store struct {
		metav1.PartialObjectMetadata
		Data       map[string]filled `json:"data"`
		BinaryData map[string]filled `json:"binaryData"`
	}
	var into metav1.Object = &store
	if len(c.r.Keys) == 0 {
		into = &store.PartialObjectMetadata
	}
	return c.whenPresent(ctx, c.target, into, func() (Result, error) {
		parts := []Result{ready(store.UID)}
		for _, key := range c.r.Keys {
			text, isText := store.Data[key]
			binary, isBinary := store.BinaryData[key]
			switch {
			case !isText && !isBinary:
				parts = append(parts, waiting("KeyMissing", "%s has no key %s", c.target, key).
					withHint("Add the key, or check its spelling."))
			case !bool(text || binary):
				parts = append(parts, waiting("KeyEmpty", "key %s of %s is empty", key, c.target).
					withHint("Whatever fills it in has not done so yet."))
			}
		}
		return AllOf(parts...), nil
	})
}
