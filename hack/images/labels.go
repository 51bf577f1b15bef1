package images

const labelPrefix = "org.opencontainers.image."

// Origin says where the sources are published. Only whoever publishes them knows, so either field may be empty.
type Origin struct{ URL, Revision string }

var descriptions = map[string]string{
	"gate":           "The init container that holds a pod until its requirements are met.",
	"gate-protocols": "The readygate init container, with clients for databases and brokers.",
	"kubectl-ready":  "The command line that waits until things in a cluster work.",
	"injector":       "The webhook that adds the gate to pods, and the controller that releases them.",
}

// Labels are the OCI labels of one of Programs. They hold no date, so that equal sources give an equal digest.
func Labels(program, version string, origin Origin) map[string]string {
	labels := map[string]string{}
	for name, value := range map[string]string{
		"title":       "readygate " + program,
		"description": descriptions[program],
		"version":     version,
		"licenses":    "Apache-2.0",
		"source":      origin.URL,
		"revision":    origin.Revision,
	} {
		if value != "" {
			labels[labelPrefix+name] = value
		}
	}
	return labels
}
