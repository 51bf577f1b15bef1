package cli

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"ready.io/readygate/internal/apply/order"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/sanitize"
)

type orderDocument struct {
	Objects []stepDocument `json:"objects"`
	Notes   []string       `json:"notes,omitempty"`
}

type stepDocument struct {
	Object string               `json:"object"`
	Stage  int                  `json:"stage"`
	After  []dependencyDocument `json:"after,omitempty"`
}

type dependencyDocument struct {
	Objects   []string `json:"objects,omitempty"`
	Condition string   `json:"condition,omitempty"`
	Why       string   `json:"why"`
}

// printOrder asks the cluster nothing, so it takes the labels of a namespace that is not in the manifest as unknown.
func (a *app) printOrder(objects []manifest.Object) error {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil && !clientcmd.IsEmptyConfig(err) {
		return configError(err)
	}
	plan, err := order.Of(objects, order.Target{Namespace: cmp.Or(namespace, metav1.NamespaceDefault)})
	if err != nil {
		return usagef("%v", err)
	}
	document := orderDocument{Notes: plan.Notes}
	for _, s := range plan.Steps {
		step := stepDocument{Object: s.String(), Stage: s.Stage}
		for _, d := range s.After {
			after := dependencyDocument{Objects: order.Names(d.Steps), Why: d.Why}
			if d.Condition != nil {
				after.Condition = d.Condition.Text
			}
			step.After = append(step.After, after)
		}
		document.Objects = append(document.Objects, step)
	}
	if a.format == formatJSON {
		return a.printJSON(document)
	}
	for _, step := range document.Objects {
		printLine(a.Out, "%-3d %s", step.Stage, step.Object)
		for _, d := range step.After {
			what := "once " + d.Condition
			if d.Condition == "" {
				what = "after " + sanitize.FirstFew(d.Objects, ", ")
			}
			printLine(a.Out, "      %s: %s", what, d.Why)
		}
	}
	for _, note := range plan.Notes {
		printLine(a.Out, "note: %s", note)
	}
	return nil
}
