package refusal

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOf(t *testing.T) {
	internal := func(message string) error { return apierrors.NewInternalError(errors.New(message)) }
	for err, want := range map[error]Refusal{
		nil:                                  {},
		internal("etcd is down"):             {},
		apierrors.NewBadRequest("bad field"): {Denied: true},

		errors.New(`admission webhook "a.io" denied the request without explanation`):         {Denied: true, Hook: "a.io"},
		errors.New(`admission webhook "a.io" denied the request: failed calling webhook "b"`): {Denied: true, Hook: "a.io", Cause: `failed calling webhook "b"`},
		internal(`failed calling webhook "a.io": failed to call webhook: EOF`):                {CallFailed: true, Hook: "a.io", Cause: "EOF"},
	} {
		assert.Equal(t, want, Of(err), "%v", err)
	}
}
