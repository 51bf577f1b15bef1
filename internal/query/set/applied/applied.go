// Package applied tells whether a manifest has reached the cluster. A live object differs from its manifest for many
// harmless reasons, so each difference is put to the evidence, cheapest first: kubectl's last-applied annotation,
// the managed fields, and a dry run.
package applied

import (
	"context"
	"errors"
	"fmt"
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
	c := comparison{manifest: settable(decode(manifest)), live: decode(live)}
	if c.manifest == nil || c.live == nil {
		return Finding{}, errors.New("the manifest or its live object is not a JSON object")
	}
	c.readHistory()

	var suspects, doubts []difference
	for _, d := range diff(nil, c.manifest, c.live) {
		explained, doubt := c.explain(d)
		d.doubt = doubt
		if doubt != "" {
			doubts = append(doubts, d)
		} else if !explained {
			suspects = append(suspects, d)
		}
	}
	trial, err := c.try(ctx, suspects, dryRun)
	if err != nil {
		return Finding{}, err
	}
	missing := c.removed()
	for _, d := range trial.remaining {
		if trial.impossible == "" || c.lastApplied != nil || d.isOtherImageVersion() {
			missing = append(missing, d)
		} else {
			d.doubt = "a webhook or a default may be the cause, and " + trial.impossible
			doubts = append(doubts, d)
		}
	}

	switch {
	case len(missing) > 0:
		return notApplied(missing, trial.refusal), nil
	case len(doubts) > 0:
		first := slices.MinFunc(doubts, func(a, b difference) int { return strings.Compare(a.doubt, b.doubt) })
		return Finding{NotChecked: describe(doubts) + "; " + sanitize.Line(first.doubt)}, nil
	}
	return Finding{}, nil
}

func notApplied(missing []difference, refusal string) Finding {
	hint := "Apply the manifest, and read what that prints. If other files or values were applied, wait for those."
	if refusal != "" {
		hint = "The API server refuses the update. Correct the manifest, or what refuses it, and apply it again."
	}
	return Finding{NotApplied: true, Message: "was not updated to its manifest: " + describe(missing), Detail: refusal, Hint: hint}
}

// describe shows no value but an image. Images come first, since they say most to a reader.
func describe(differences []difference) string {
	var images, others []string
	for _, d := range differences {
		path := sanitize.Clip(sanitize.Line(d.path.String()), 200)
		switch {
		case d.want == nil:
			others = append(others, path+" has what the manifest removes")
		case d.have == nil:
			others = append(others, path+" is missing")
		case d.isImage():
			images = append(images, sanitize.Line(fmt.Sprintf("%s is %.300q, not %.300q", path, d.have, d.want)))
		default:
			others = append(others, path+" differs")
		}
	}
	slices.Sort(images)
	slices.Sort(others)
	return sanitize.FirstFew(append(images, others...), ", ")
}
