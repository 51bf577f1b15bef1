// Package names holds the names by which readygate appears on a pod.
package names

// Prefix starts every annotation and label that readygate owns.
const Prefix = "ready.io/"

// Annotation keys.
const (
	Requires  = Prefix + "requires"
	Timeout   = Prefix + "timeout"
	OnTimeout = Prefix + "on-timeout"
	StableFor = Prefix + "stable-for"
	Mode      = Prefix + "mode"
	Position  = Prefix + "position"
	Verdict   = Prefix + "verdict"
)

// Annotations with which any object, or its CRD, says when the object works.
const (
	ReadyWhen  = Prefix + "ready-when"
	FailedWhen = Prefix + "failed-when"
)

// ApplyAfter is the annotation with which any object tells `kubectl ready apply` what must hold before it is applied.
const ApplyAfter = Prefix + "apply-after"

// AcceptJob is the annotation with which a person tells, on a workload, that a Job has run for its pod template.
const AcceptJob = Prefix + "accept-job"

const (
	// GatedLabel is "true" on every pod that was given a gate.
	GatedLabel = Prefix + "gated"
	// Condition is the type of the pod condition that reports the wait.
	Condition = Prefix + "DependenciesReady"
	// SchedulingGate holds a pod in scheduling mode.
	SchedulingGate = Prefix + "dependencies"
	// Container is the name of the injected init container.
	Container = "readygate"
	// ExecContainer is that of the second one, which runs the commands of exec:.
	ExecContainer = Container + "-exec"
)
