// Package hooks reads the annotations by which Helm and Argo CD decide when to create an object and when to delete it.
// It does no I/O.
package hooks

import (
	"slices"
	"strconv"
	"strings"
)

const (
	helmHook         = "helm.sh/hook"
	helmWeight       = "helm.sh/hook-weight"
	helmDeletePolicy = "helm.sh/hook-delete-policy"
	argoHook         = "argocd.argoproj.io/hook"
	argoWave         = "argocd.argoproj.io/sync-wave"
	argoDeletePolicy = "argocd.argoproj.io/hook-delete-policy"
)

// Operation is one way to apply a release.
type Operation int

const (
	HelmInstall Operation = iota
	HelmUpgrade
	ArgoSync // Argo CD does not tell the first sync from later ones
)

// Phase is when an operation creates an object. Phases compare in the order in which they run.
type Phase int

const (
	Before Phase = iota - 1
	Main         // with the objects that are not hooks
	After
	Never // a hook of another operation, such as a test, a deletion or a rollback
)

// Hook is what an object's annotations say. The zero value is an ordinary object.
type Hook struct {
	// HelmEvents are such as pre-install, and ArgoPhases such as PreSync.
	HelmEvents, ArgoPhases []string
	// HasWave is whether the object names an Argo CD sync wave, as an object that is not a hook may too.
	HasWave bool
	// DeletedOnSuccess is whether a delete policy, in either tool's words, removes the hook once it has succeeded.
	DeletedOnSuccess bool

	weight, wave int
}

// Read interprets an object's annotations.
func Read(annotations map[string]string) Hook {
	h := Hook{
		HelmEvents: split(strings.ToLower(annotations[helmHook])),
		ArgoPhases: split(annotations[argoHook]),
	}
	policies := split(strings.ToLower(annotations[helmDeletePolicy]) + "," + annotations[argoDeletePolicy])
	h.DeletedOnSuccess = firstOf(policies, "hook-succeeded", "HookSucceeded") != ""
	h.weight, _ = strconv.Atoi(strings.TrimSpace(annotations[helmWeight])) // Helm takes anything else for 0
	wave, err := strconv.Atoi(strings.TrimSpace(annotations[argoWave]))
	h.wave, h.HasWave = wave, err == nil
	return h
}

// IsHook reports whether either tool takes the object for a hook.
func (h Hook) IsHook() bool { return h.IsHelmHook() || len(h.ArgoPhases) > 0 }

// IsHelmHook reports whether Helm takes the object for a hook. Helm ignores Argo CD's annotations.
func (h Hook) IsHelmHook() bool { return len(h.HelmEvents) > 0 }

// NeverDeployed reports whether the object is a hook that no install, upgrade or sync creates.
func (h Hook) NeverDeployed() bool {
	if h.IsHelmHook() && (h.Phase(HelmInstall) != Never || h.Phase(HelmUpgrade) != Never) {
		return false
	}
	return h.Phase(ArgoSync) == Never
}

// Phase says when the operation first creates the object.
func (h Hook) Phase(operation Operation) Phase {
	switch event := h.Event(operation); {
	case event != "":
		return phases[event]
	case h.IsHelmHook(), operation == ArgoSync && h.IsHook():
		return Never
	}
	return Main
}

var phases = map[string]Phase{
	"pre-install": Before, "pre-upgrade": Before, "PreSync": Before,
	"Sync":         Main,
	"post-install": After, "post-upgrade": After, "PostSync": After,
}

// Event returns the event, as the annotation names it, for which the operation first runs the hook, or "" if there is none.
func (h Hook) Event(operation Operation) string {
	switch {
	case operation == HelmInstall:
		return firstOf(h.HelmEvents, "pre-install", "post-install")
	case operation == HelmUpgrade:
		return firstOf(h.HelmEvents, "pre-upgrade", "post-upgrade")
	case len(h.ArgoPhases) > 0: // these replace Helm's events
		return firstOf(h.ArgoPhases, "PreSync", "Sync", "PostSync")
	}
	return firstOf(h.HelmEvents, "pre-install", "pre-upgrade", "post-install", "post-upgrade")
}

// Order is the object's place within its phase, lowest first: Helm's weight, or Argo CD's wave.
func (h Hook) Order(operation Operation) int {
	switch {
	case operation == ArgoSync && h.HasWave:
		return h.wave
	case operation == ArgoSync || h.IsHelmHook():
		return h.weight
	}
	return 0
}

// firstOf returns the first of wanted that is in the list.
func firstOf(list []string, wanted ...string) string {
	for _, item := range wanted {
		if slices.Contains(list, item) {
			return item
		}
	}
	return ""
}

func split(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
