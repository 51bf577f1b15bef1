// Package doctor examines an installation of readygate from outside. It changes nothing.
package doctor

import (
	"context"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"ready.io/readygate/internal/cluster"
)

const (
	period = 500 * time.Millisecond
	// examinationLimit bounds one look at the installation; an admission call alone may take 30 s.
	examinationLimit = time.Minute
)

// Doctor looks at a cluster as one user, who works in Namespace.
type Doctor struct {
	Config    *rest.Config
	Client    kubernetes.Interface
	Cluster   *cluster.Cluster
	Pods      cluster.Pods
	Namespace string
}

// The values of a Check's Status.
const (
	OK      = "ok"
	Warning = "warning" // could not be looked at, or does not stop gating
	Problem = "problem"
)

// Check is one finding.
type Check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Healthy reports that no check found a problem.
func Healthy(checks []Check) bool {
	return !slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Problem })
}

// AwaitInstallation reports each new problem until there is none or ctx ends. It returns the last examination that
// ran to its end, if one did.
func (d Doctor) AwaitInstallation(ctx context.Context, report func(Check)) (last []Check) {
	for {
		checks := d.Installation(ctx)
		if Healthy(checks) || ctx.Err() != nil && last == nil {
			return checks
		} else if ctx.Err() != nil {
			return last
		}
		for _, found := range checks {
			if found.Status == Problem && !slices.Contains(last, found) {
				report(found)
			}
		}
		last = checks
		select {
		case <-time.After(period):
		case <-ctx.Done():
		}
	}
}
