package names

// The hooks in the chart's webhook configurations.
const (
	PoliciesHook  = "policies.ready.io"
	PodsHook      = "pods.ready.io"
	MutationsHook = "mutations.ready.io"
	WorkloadsHook = "workloads.ready.io"
	ProbeHook     = "probe.ready.io"
)

const (
	// ProbeLabel sends a ReadyRecord to the probe hook of the injector whose namespace it names.
	ProbeLabel = Prefix + "probe"
	// Retry is the annotation that is on a workload for a moment, to wake its controller.
	Retry = Prefix + "retry"
)
