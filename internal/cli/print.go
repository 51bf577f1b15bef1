package cli

import (
	"slices"

	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/wait"
	"ready.io/readygate/pkg/requires"
)

// printRequirements prints the requirements with each set expanded, in the form that an annotation takes. A set that cannot be listed is an error.
func (a *app) printRequirements(list []requires.Requirement, report wait.Report) error {
	requirements, idle := []string{}, []string(nil)
	var unlisted []verdict.Item
	for i, item := range report.Items {
		objects := report.Objects[item.Requirement]
		switch {
		case !list[i].IsSet() || list[i].Min > 0 || list[i].Kind == requires.Absent:
			objects = []wait.Object{{Item: item}}
		case len(objects) == 0:
			unlisted = append(unlisted, item)
		}
		for _, object := range objects {
			parsed, err := requires.Parse(object.Requirement)
			switch {
			case object.Idle != "":
				idle = append(idle, "# "+object.Requirement+" "+object.Idle)
			case err == nil && parsed[0].IsSet() && object.Requirement != item.Requirement:
				unlisted = append(unlisted, object.Item)
			default:
				requirements = append(requirements, object.Requirement)
			}
		}
	}
	if len(unlisted) > 0 {
		return &exitError{code: exitFailed, message: "cannot list every object:", details: itemLines(unlisted)}
	}
	if len(requirements) > requires.MaxRequirements {
		printLine(a.ErrOut, "warning: these are %d requirements, and an annotation takes %d", len(requirements), requires.MaxRequirements)
	}
	if a.format == formatJSON {
		return a.printJSON(struct {
			Requirements []string `json:"requirements"`
		}{requirements})
	}
	for _, line := range slices.Concat(requirements, idle) {
		printLine(a.Out, "%s", line)
	}
	return nil
}
