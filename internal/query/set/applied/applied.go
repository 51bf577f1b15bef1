// Package applied tells whether a manifest has reached the cluster. A live object differs from its manifest for many
// harmless reasons, so each difference is put to the evidence, cheapest first: kubectl's last-applied annotation,
// the managed fields, and a dry run.
package applied

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ready.io/readygate/internal/sanitize"
)

// DryRun makes a forced server-side apply, with dryRun=All, of the object in manifest, and returns the API server's
// error as it is. It takes the name and the API version from manifest, since the name is not always the live object's.
type DryRun func(ctx context.Context, manifest []byte) (result []byte, err error)

// Finding is empty if the manifest was applied. Its texts are fit to show, and hold no value of a Secret.
type Finding struct {
	NotApplied bool
	// Message completes "<object> ...". Detail is the API server's refusal.
	Message, Detail, Hint string
	// NotChecked says what could not be told, and why.
	NotChecked string
}

// Compare takes two JSON objects, of which live must still have its managed fields. dryRun may be nil, and is called
// only for a difference that the live object does not explain. After an error, trying again may give an answer.
func Compare(ctx context.Context, manifest, live []byte, dryRun DryRun) (Finding, error) {
	manifestObject, liveObject := decode(manifest), decode(live)
	if manifestObject == nil || liveObject == nil {
		return Finding{}, errors.New("the manifest or its live object is not a JSON object")
	}
	c := newComparison(manifestObject, liveObject)
	var suspects []string
	doubts := map[string][]string{} // paths, by why nothing can tell
	for path := range c.want {
		explained, doubt := c.explain(path)
		if doubt != "" {
			doubts[doubt] = append(doubts[doubt], path)
		} else if !explained {
			suspects = append(suspects, path)
		}
	}
	trial, err := c.try(ctx, suspects, dryRun)
	if err != nil {
		return Finding{}, err
	}
	missing := c.removed()
	for _, path := range trial.remaining {
		if trial.doubt == "" || c.lastApplied != nil || c.isOtherImageVersion(path) {
			missing = append(missing, path)
		} else {
			doubts[trial.doubt] = append(doubts[trial.doubt], path)
		}
	}
	if len(missing) > 0 {
		return Finding{
			NotApplied: true, Message: "was not updated to its manifest: " + c.describe(missing), Detail: trial.refusal,
			Hint: "Apply the manifest, and read what that prints. If other files or values were applied, wait for those.",
		}, nil
	}
	var notChecked []string
	for _, doubt := range slices.Sorted(maps.Keys(doubts)) {
		notChecked = append(notChecked, c.describe(doubts[doubt])+", but "+doubt)
	}
	return Finding{NotChecked: sanitize.Line(strings.Join(notChecked, "; "))}, nil
}

// describe shows no value but an image. Images come first, since they say most to a reader.
func (c *comparison) describe(paths []string) string {
	var images, others []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		shown := sanitize.Clip(sanitize.Line(path[1:]), 200)
		switch {
		case c.want[path] == nil:
			others = append(others, shown+" is still set")
		case c.have[path] == nil:
			others = append(others, shown+" is missing")
		case c.isImage(path):
			images = append(images, sanitize.Line(fmt.Sprintf("%s is %.300q, not %.300q", shown, c.have[path], c.want[path])))
		default:
			others = append(others, shown+" differs")
		}
	}
	return sanitize.FirstFew(append(images, others...), ", ")
}
