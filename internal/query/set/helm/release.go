package helm

import (
	"slices"
	"strconv"
	"strings"
)

// Release is what a record says of one revision, apart from its objects. It holds nothing of the values.
type Release struct {
	// Namespace is the default for the objects. Under Flux's targetNamespace the record itself is in another.
	Namespace    string
	ChartVersion string
	AppVersion   string
	// RolledBackTo is the revision that this one restores, as after a failed --atomic upgrade, or else 0.
	RolledBackTo int
	// HookWorkloads are the hooks that run pods, for any event, tests included.
	HookWorkloads []struct{ Kind, Name string }
	// Subcharts are the enabled dependencies, by alias if they have one. Helm does not record their crds folders.
	Subcharts []string
}

// HasVersion says whether wanted names the chart's version or the app's. A leading v makes no difference, and
// the chart's build suffix, as in Flux's 1.2.0+4f2a9c1, counts only if wanted has one.
func (r Release) HasVersion(wanted string) bool {
	chartWithoutBuild, _, _ := strings.Cut(r.ChartVersion, "+")
	return slices.ContainsFunc([]string{r.ChartVersion, chartWithoutBuild, r.AppVersion}, func(version string) bool {
		return version != "" && withoutV(version) == withoutV(wanted)
	})
}

// withoutV keeps the v of a word, as an app's version may be any text.
func withoutV(version string) string {
	if len(version) > 1 && version[0] == 'v' && '0' <= version[1] && version[1] <= '9' {
		return version[1:]
	}
	return version
}

var kindsThatRunPods = []string{"Pod", "Job", "CronJob", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet"}

func describe(stored *storedRelease) Release {
	release := Release{
		Namespace:    stored.Namespace,
		ChartVersion: stored.Chart.Metadata.Version,
		AppVersion:   stored.Chart.Metadata.AppVersion,
		Subcharts:    subcharts(stored),
	}
	// The description is the only trace that a rollback leaves.
	if revision, ok := strings.CutPrefix(stored.Info.Description, "Rollback to "); ok {
		release.RolledBackTo, _ = strconv.Atoi(revision)
	}
	for _, hook := range stored.Hooks {
		if slices.Contains(kindsThatRunPods, hook.Kind) {
			release.HookWorkloads = append(release.HookWorkloads, hook)
		}
	}
	return release
}

func subcharts(stored *storedRelease) []string {
	var names []string
	// Helm drops the disabled dependencies before it writes the record.
	for _, dependency := range stored.Chart.Metadata.Dependencies {
		names = append(names, dependency.Name)
	}
	// A chart that lies in charts/ with no entry in Chart.yaml shows only as "# Source: shop/charts/NAME/templates/...".
	for line := range strings.Lines(stored.Manifest) {
		if source, ok := strings.CutPrefix(line, "# Source: "); ok {
			parts := strings.SplitN(source, "/", 4)
			if len(parts) == 4 && parts[1] == "charts" {
				names = append(names, strings.Clone(parts[2])) // a part would keep the whole manifest in memory
			}
		}
	}
	slices.Sort(names)
	return slices.Clone(slices.Compact(names))
}

func (r Release) size() int {
	size := len(r.Namespace) + len(r.ChartVersion) + len(r.AppVersion)
	for _, hook := range r.HookWorkloads {
		size += len(hook.Kind) + len(hook.Name)
	}
	for _, name := range r.Subcharts {
		size += len(name)
	}
	return size
}
