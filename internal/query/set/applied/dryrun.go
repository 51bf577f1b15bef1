package applied

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/internal/sanitize"
)

// trial is what dry runs showed.
type trial struct {
	// remaining are the differences that admission and defaults do not account for.
	remaining []difference
	// refusal is the API server's words, and impossible says why there was no dry run. At most one is set.
	refusal, impossible string
}

// The API server tells these apart only in words.
var (
	notAllowed  = regexp.MustCompile(` cannot (patch|create) resource |attempting to grant RBAC permissions`)
	unsupported = regexp.MustCompile(`does not support dry run|duplicate entries for key|field not declared in schema|failed to create typed live object`)
	wrongType   = regexp.MustCompile(`failed to create typed patch object`)
)

const noDryRun = "no dry run can be made"

func (c *comparison) try(ctx context.Context, differences []difference, dryRun DryRun) (trial, error) {
	t := trial{remaining: differences}
	if len(differences) == 0 || dryRun == nil {
		t.impossible = noDryRun
		return t, nil
	}
	err := c.dropAdmitted(ctx, &t, nameOf(c.manifest["metadata"]), dryRun)
	switch {
	case err == nil:
	case notAllowed.MatchString(err.Error()):
		t.impossible = "you may not patch it, which a dry run needs"
	case unsupported.MatchString(err.Error()), apierrors.IsMethodNotSupported(err), apierrors.IsUnsupportedMediaType(err):
		t.impossible = noDryRun
	case refusal.Of(err).Denied, wrongType.MatchString(err.Error()):
		t.refusal = c.quote(err)
	default:
		return t, cmp.Or(ctx.Err(), fmt.Errorf("it differs from its manifest (%s), and a dry run failed: %s", describe(differences), c.quote(err)))
	}
	if len(t.remaining) > 0 && t.impossible == "" {
		// Many webhooks act only on a create. A dry run of that needs a name that is free, and may fail for that name alone.
		name := strings.TrimRight(fmt.Sprintf("%.40s", nameOf(c.manifest["metadata"])), ".-") + "-dry-run"
		_ = c.dropAdmitted(ctx, &t, name, dryRun)
	}
	return t, ctx.Err()
}

// dropAdmitted drops the differences where the API server makes of the manifest just what is live.
func (c *comparison) dropAdmitted(ctx context.Context, t *trial, name string, dryRun DryRun) error {
	manifest, metadata := maps.Clone(c.manifest), object{}
	maps.Copy(metadata, as[object](manifest["metadata"]))
	manifest["metadata"], metadata["name"] = metadata, name
	text, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	text, err = dryRun(ctx, text)
	if err != nil {
		return err
	}
	result := decode(text)
	t.remaining = slices.DeleteFunc(t.remaining, func(d difference) bool {
		admitted, live := d.path.in(result), d.path.in(c.live)
		return len(diff(d.path, admitted, live)) == 0 && (admitted != nil || live == nil)
	})
	return nil
}

// echoed matches the structures and diffs with which the API server repeats an object.
var echoed = regexp.MustCompile(`(?s)\n@@ .*|\{.*\}`)

// quote makes the API server's words fit to show. Those about a Secret may repeat its data in any encoding.
func (c *comparison) quote(err error) string {
	if isSecret(c.manifest) {
		return "the API server's answer is not shown for a Secret; see it with kubectl apply --dry-run=server"
	}
	words := strings.Fields(echoed.ReplaceAllString(err.Error(), "..."))
	return sanitize.Clip(sanitize.Line(strings.Join(words, " ")), 600)
}
