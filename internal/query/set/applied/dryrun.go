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
	// remaining are the paths whose difference admission and defaults do not account for.
	remaining []string
	// refusal is the API server's words, and doubt says why there was no dry run. At most one is set.
	refusal, doubt string
}

var (
	// Only its words tell that a refusal is of the dry run itself, and says nothing of the manifest.
	notAllowed  = regexp.MustCompile(` cannot (patch|create) resource |attempting to grant RBAC permissions`)
	unsupported = regexp.MustCompile(`does not support dry run|duplicate entries for key|field not declared in schema|failed to create typed live object`)
	// echoed matches the structures and diffs with which the API server repeats an object.
	echoed = regexp.MustCompile(`(?s)\n@@ .*|\{.*\}`)
)

const noDryRun = "a webhook or a default may be the cause, and no dry run can be made"

func (c *comparison) try(ctx context.Context, paths []string, dryRun DryRun) (trial, error) {
	if len(paths) == 0 || dryRun == nil {
		return trial{remaining: paths, doubt: noDryRun}, nil
	}
	name := as[string](c.want[".metadata.name"])
	remaining, err := c.stillDifferent(ctx, paths, name, dryRun)
	var refused string
	switch {
	case err == nil:
	case notAllowed.MatchString(err.Error()):
		return trial{remaining: paths, doubt: noDryRun + " without the right to patch it"}, nil
	case unsupported.MatchString(err.Error()), apierrors.IsMethodNotSupported(err), apierrors.IsUnsupportedMediaType(err):
		return trial{remaining: paths, doubt: noDryRun}, nil
	case refusal.Of(err).Denied, strings.Contains(err.Error(), "failed to create typed patch object"): // a value of the wrong type
		refused = c.quote(err)
	default:
		return trial{}, cmp.Or(ctx.Err(), fmt.Errorf("it differs from its manifest (%s), and a dry run failed: %s", c.describe(paths), c.quote(err)))
	}
	if len(remaining) > 0 {
		// Many webhooks act only on a create. A dry run of that needs a name that is free, and may fail for that name alone.
		remaining, _ = c.stillDifferent(ctx, remaining, strings.TrimRight(fmt.Sprintf("%.40s", name), ".-")+"-dry-run", dryRun)
	}
	return trial{remaining: remaining, refusal: refused}, ctx.Err()
}

// stillDifferent drops the paths where the API server makes of the manifest just what is live. After an error it drops none.
func (c *comparison) stillDifferent(ctx context.Context, paths []string, name string, dryRun DryRun) ([]string, error) {
	metadata := object{}
	maps.Copy(metadata, as[object](c.manifest["metadata"]))
	metadata["name"] = name
	c.manifest["metadata"] = metadata
	manifest, err := json.Marshal(c.manifest)
	if err != nil {
		return paths, err
	}
	result, err := dryRun(ctx, manifest)
	if err != nil {
		return paths, err
	}
	admitted := fieldsOf(decode(result))
	return slices.DeleteFunc(paths, func(path string) bool { return admitted[path] == c.have[path] }), nil
}

// quote makes the API server's words fit to show. Those about a Secret may repeat its data in any encoding.
func (c *comparison) quote(err error) string {
	if c.isSecret() {
		return "the API server's answer is not shown for a Secret; see it with kubectl apply --dry-run=server"
	}
	words := strings.Fields(echoed.ReplaceAllString(err.Error(), "..."))
	return sanitize.Clip(sanitize.Line(strings.Join(words, " ")), 600)
}
