package set

import (
	"context"
	"crypto/sha256"
	"slices"

	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
)

// Manifest returns the part for the objects of some files.
func Manifest(t gates.Target, input Input) part.Part {
	in := installation{name: "the manifest", namespace: t.Object.Namespace, settings: t.Settings, tests: input.Tests}
	digest := sha256.New()
	for _, object := range input.Objects {
		digest.Write(object)
		d, hook := describe(object)
		switch {
		case d.unsought != "":
		case hook.NeverDeployed():
			d.unsought = "is a hook that no install runs"
		case hook.IsHook() && d.is(gates.Jobs):
			d.role = hookJob{}
		case hook.IsHook():
			d.role = optional(IsHook) // Helm or Argo CD may have deleted it, or had no cause to run it
		default:
			d.manifest = object
		}
		in.objects = append(in.objects, d)
	}
	if !slices.ContainsFunc(in.objects, func(d declared) bool { return d.manifest != nil }) {
		for i := range in.objects {
			in.objects[i].role = nil // nothing else would show that the manifest was ever applied
		}
	}
	for _, object := range input.Others {
		if d, _ := describe(object); d.podLabels != nil || d.subjects != nil {
			digest.Write(object)
			in.beside = append(in.beside, d)
		}
	}
	return part.Part{Key: part.KeyOf("manifest", t, input.Tests, digest.Sum(nil)), Kind: t.Kind, Join: join,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			return in.expand(ctx, reader)
		},
	}
}
