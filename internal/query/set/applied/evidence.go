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
	want, have     fields
	managers       []manager
	// lastApplied is the manifest that kubectl last applied, or nil if it kept none or another tool may have applied since.
	lastApplied fields
}

func newComparison(manifest, live object) *comparison {
	c := &comparison{manifest: settable(manifest), live: live, managers: managersOf(live)}
	delete(as[object](live["metadata"]), "managedFields")
	c.want, c.have = fieldsOf(c.manifest), fieldsOf(live)
	annotation := decode([]byte(as[string](c.have[".metadata.annotations."+corev1.LastAppliedConfigAnnotation])))
	if annotation != nil && !slices.ContainsFunc(c.managers, func(m manager) bool { return slices.Contains(otherDeployers, m.name) }) {
		c.lastApplied = fieldsOf(settable(annotation))
	}
	return c
}

// settable strips a manifest of the metadata that the cluster writes, and spells a Secret as it is stored.
func settable(manifest object) object {
	metadata := as[object](manifest["metadata"])
	maps.DeleteFunc(metadata, func(name string, _ any) bool {
		return !slices.Contains([]string{"name", "namespace", "labels", "annotations"}, name)
	})
	delete(as[object](metadata["annotations"]), corev1.LastAppliedConfigAnnotation)
	if manifest["kind"] == "Secret" && manifest["apiVersion"] == "v1" && manifest["stringData"] != nil {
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

// explain says whether the live object shows that a field was applied, or else why not even a dry run could tell.
func (c *comparison) explain(path string) (explained bool, doubt string) {
	want, have := c.want[path], c.have[path]
	switch {
	case want == nil, want == have, want == c.lastApplied[path], c.isSameValue(path):
		return true, ""
	case path == ".apiVersion", path == ".kind", path == ".metadata.namespace":
		return true, ""
	case c.mayBeGenerated(path):
		return false, "a chart may render it differently each time"
	case c.lastApplied != nil:
		return false, ""
	case have == nil && (want == false || want == int64(0) || want == ""): // the API server leaves these out
		return true, ""
	case strings.HasPrefix(path, ".spec.schedulingGates"): // lifting a gate leaves no trace
		return true, ""
	case have == nil && c.inAnotherVersion():
		return false, "the manifest is in another API version"
	}
	writer, found := c.laterWriter(path)
	byHand := strings.HasPrefix(writer.name, "kubectl-") && writer.subresource == ""
	switch {
	case !found, byHand && c.isImage(path): // an edit by hand makes the next server-side apply fail, with a conflict
		return false, ""
	case byHand, c.isImage(path):
		return false, writer.name + " may have changed it after it was applied"
	}
	return true, ""
}

// inAnotherVersion also suspects the one built-in kind with two stable versions, as a list's item does not name its version.
func (c *comparison) inAnotherVersion() bool {
	if c.have[".apiVersion"] == nil {
		return c.want[".apiVersion"] == "autoscaling/v1"
	}
	return c.have[".apiVersion"] != c.want[".apiVersion"]
}

// removed returns what kubectl last applied, the manifest no longer has, and the live object still does.
// It leaves out the metadata, to which tools add as they apply.
func (c *comparison) removed() (paths []string) {
	const identifyingFields = 3 // apiVersion, kind and metadata: such a manifest only names its object
	if len(c.manifest) <= identifyingFields {
		return nil
	}
	previous := c.lastApplied
	for _, m := range c.managers {
		if previous == nil && m.name == "kubectl" && m.serverSide && m.subresource == "" {
			previous = m.owned(c.live)
		}
	}
	for path, value := range previous {
		_, isWritten := c.want[path]
		_, isLive := c.have[path]
		if !isWritten && isLive && value != nil && !strings.HasPrefix(path, ".metadata.") {
			paths = append(paths, path)
		}
	}
	return paths
}
