package applied

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// comparison is a manifest beside its live object.
type comparison struct {
	manifest, live object
	managers       []manager
	// lastApplied is the manifest that kubectl last applied, or nil if it kept none or another tool may have applied since.
	lastApplied object
}

// settable strips a manifest of what the cluster writes, and spells a Secret as it is stored.
func settable(manifest object) object {
	delete(manifest, "status")
	maps.DeleteFunc(as[object](manifest["metadata"]), func(field string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, field)
	})
	delete(metadataOf(manifest, "annotations"), corev1.LastAppliedConfigAnnotation)
	if isSecret(manifest) && manifest["stringData"] != nil {
		data := object{}
		maps.Copy(data, as[object](manifest["data"]))
		for key, text := range as[object](manifest["stringData"]) {
			data[key] = base64.StdEncoding.EncodeToString([]byte(as[string](text)))
		}
		manifest["data"] = data
		delete(manifest, "stringData")
	}
	return manifest
}

func isSecret(manifest object) bool {
	return manifest["kind"] == "Secret" && manifest["apiVersion"] == "v1"
}

func (c *comparison) readHistory() {
	c.managers = managersOf(c.live)
	if !slices.ContainsFunc(c.managers, func(m manager) bool { return slices.Contains(otherDeployers, m.name) }) {
		annotation := metadataOf(c.live, "annotations")[corev1.LastAppliedConfigAnnotation]
		c.lastApplied = settable(decode([]byte(as[string](annotation))))
	}
}

// explain says whether the live object shows that a field was applied, or else why not even a dry run could tell.
func (c *comparison) explain(d difference) (explained bool, doubt string) {
	switch {
	case slices.Contains([]string{"apiVersion", "kind", "metadata.namespace"}, d.path.String()):
		return true, ""
	case c.lastApplied != nil && len(diff(d.path, d.want, d.path.in(c.lastApplied))) == 0:
		return true, ""
	case d.isImage() && strings.HasPrefix(as[string](d.have), as[string](d.want)+"@"):
		return true, "" // a webhook pinned the tag, which may have moved since
	case metadataOf(c.live, "labels")["app.kubernetes.io/managed-by"] == "Helm" && c.mayBeGenerated(d):
		return false, "a chart may render it differently each time"
	case c.lastApplied != nil:
		return false, ""
	case d.isOmittedZero(), strings.HasPrefix(d.path.String(), "spec.schedulingGates"): // lifting a gate leaves no trace
		return true, ""
	case d.have == nil && c.inAnotherVersion():
		return false, "the manifest is in another API version"
	}
	writer, found := c.laterWriter(d.path)
	switch {
	case !found:
		return false, ""
	case writer.isPerson() && d.isImage():
		return false, "" // an edit by hand makes the next server-side apply fail, with a conflict
	case writer.isPerson() || d.isImage():
		return false, writer.name + " may have changed it after it was applied"
	}
	return true, ""
}

// inAnotherVersion also suspects the one built-in kind with two stable versions, as a list's item does not name its version.
func (c *comparison) inAnotherVersion() bool {
	if c.live["apiVersion"] == nil {
		return c.manifest["apiVersion"] == "autoscaling/v1"
	}
	return c.live["apiVersion"] != c.manifest["apiVersion"]
}

// removed returns what kubectl last applied, the manifest no longer has, and the live object still does.
// It leaves out the metadata, to which tools add as they apply.
func (c *comparison) removed() []difference {
	const identifyingFields = 3 // apiVersion, kind and metadata: such a manifest only names its object
	if len(c.manifest) <= identifyingFields {
		return nil
	}
	var previous any = c.lastApplied
	for _, m := range c.managers {
		if m.name == "kubectl" && m.serverSide && m.subresource == "" && c.lastApplied == nil {
			previous = ownedPart(m.fields, c.live)
		}
	}
	var removed []difference
	for _, d := range diff(nil, previous, c.manifest) {
		live := d.path.in(c.live)
		_, isWritten := as[object](d.path.parent().in(c.manifest))[d.path.last()]
		isShortened := min(len(as[[]any](d.want)), len(as[[]any](live))) > len(as[[]any](d.have))
		if (isShortened || !isWritten && live != nil) && d.path[0].field != "metadata" && d.path[0].field != "status" {
			removed = append(removed, difference{path: d.path, have: live})
		}
	}
	return removed
}
