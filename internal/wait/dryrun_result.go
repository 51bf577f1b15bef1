package wait

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

// judge names the first object that was not accepted, or the first that never can be.
func judge(attempts []attempt) gates.Result {
	var blockers []gates.Result
	for _, a := range attempts {
		if a.err != nil {
			blockers = append(blockers, blocker(a, attempts))
		}
	}
	if len(blockers) == 0 {
		return gates.Result{State: gates.Ready}
	}
	result := blockers[max(0, slices.IndexFunc(blockers, func(r gates.Result) bool { return r.State == gates.Failed }))]
	if len(blockers) > 1 {
		result.Message += fmt.Sprintf(" (%d of %d objects are not accepted)", len(blockers), len(attempts))
	}
	return result
}

func blocker(a attempt, all []attempt) gates.Result {
	waiting := func(reason, message, hint string) gates.Result {
		return gates.Waits(reason, "%s", message).WithHint("%s", hint)
	}
	if needed, found := prerequisiteInFile(a, all); found {
		from := "the same file"
		if needed.File != a.object.File {
			from = needed.File
		}
		result := gates.Waits(reasons.NeedsObjectInFile, "%s needs %s from %s, which a dry run does not create", a.object, needed, from).WithHint("Apply %s first.", needed)
		result.State = gates.Failed
		return result
	}
	_, answered := errors.AsType[*apierrors.StatusError](a.err)
	switch text := a.err.Error(); {
	case errors.Is(a.err, gates.ErrKindNotServed):
		return waiting(reasons.KindNotServed, fmt.Sprintf("%s: the cluster does not serve this kind in %s", a.object, a.object.APIVersion),
			"Install its CRD, or check apiVersion and kind.")
	case errors.Is(a.err, errTerminating):
		return waiting(reasons.Terminating, fmt.Sprintf("%s exists and is being deleted", a.object), "Wait until it is gone. If it lingers, see its finalizers with kubectl describe.")
	case !answered:
		return waiting(reasons.RequestFailed, a.stable(), "")
	case refusal.MissingNamespace(a.err) != "":
		return waiting(reasons.NamespaceNotFound, a.stable(), "Create the namespace, or choose another.")
	case refusal.Of(a.err).CallFailed:
		return waiting(reasons.WebhookCallFailed, a.stable(), "The API server cannot use this webhook yet; see its pods.")
	case apierrors.IsForbidden(a.err) && strings.Contains(text, `" cannot `):
		return waiting(reasons.Forbidden, a.stable(), "A dry run needs the same permission as the real request.")
	case strings.Contains(text, "denied"), apierrors.IsForbidden(a.err):
		return waiting(reasons.Denied, a.stable(), "A webhook or an admission policy refused the object. Change the object as the message asks.")
	case apierrors.IsInvalid(a.err), apierrors.IsBadRequest(a.err):
		return waiting(reasons.Invalid, a.stable(), "Correct the file, unless a webhook or a newer CRD is about to make it valid.")
	}
	return waiting(reasons.RequestFailed, a.stable(), "")
}

// prerequisiteInFile finds the Namespace or CRD for want of which a was refused, if only this file would create it.
func prerequisiteInFile(a attempt, all []attempt) (manifest.Object, bool) {
	namespace := refusal.MissingNamespace(a.err)
	for _, other := range all {
		if other.exists || other.err != nil {
			continue
		}
		isNamespace := namespace != "" && other.object.Kind == "Namespace" && other.object.Metadata.Name == namespace
		if isNamespace || errors.Is(a.err, gates.ErrKindNotServed) && defines(other.object, a.object) {
			return other.object, true
		}
	}
	return manifest.Object{}, false
}

func defines(crd, o manifest.Object) bool {
	var spec gates.CRDSpec
	_ = json.Unmarshal(crd.JSON, &spec) // any other object has no such names
	names := spec.Names(crd.Metadata.Name)
	return crd.Kind == "CustomResourceDefinition" && names.Kind == o.Kind && names.Group == o.GroupVersionKind().Group
}
