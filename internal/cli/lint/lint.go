// Package lint checks ready.io annotations in manifests, without a cluster.
package lint

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"ready.io/readygate/internal/deadlock"
	"ready.io/readygate/internal/manifest"
	"ready.io/readygate/internal/sanitize"
)

// Severity says how bad a finding is.
type Severity string

const (
	// Error means that the pod is refused, does not wait, or waits for ever.
	Error Severity = "error"
	// Warning means that it works, but probably not as meant.
	Warning Severity = "warning"
	// Note is advice.
	Note Severity = "note"
)

// The codes of findings.
const (
	codeInvalid        = "InvalidAnnotation"
	codeNotString      = "NotAString"
	codeDuplicate      = "DuplicateKey"
	codeMisplaced      = "MisplacedAnnotation"
	codeLabel          = "AnnotationAsLabel"
	codeMode           = "ModeChanged"
	codeAdmission      = "AdmissionWarning"
	codeURLSplit       = "URLSplit"
	codeComment        = "CommentHidesRequirement"
	codeCRDGroup       = "CRDWithoutGroup"
	codeWaitsForSelf   = "SelfDependency"
	codeCycle          = "DependencyCycle"
	codeJobImage       = "JobImageDiffers"
	codeUpgradeHook    = "JobOnlyOnUpgrade"
	codePolicy         = "InvalidPolicy"
	codeNamespaceLabel = "InvalidNamespaceLabel"
	codePolicyIdle     = "PolicyNotEnabled"
)

// Finding is one thing to mend. Its text is safe to print.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Object   string   `json:"object"`
	Message  string   `json:"message"`
}

// Report is the outcome of a run.
type Report struct {
	// Findings are ordered by file and position.
	Findings []Finding `json:"findings"`
	// Files and Templates count the inputs, and the pods and pod templates in them.
	Files     int `json:"files"`
	Templates int `json:"templates"`
}

// Run checks files, folders and, for "-", stdin. Objects without a namespace
// are taken to be in the given one. An input that cannot be read is an error.
func Run(ctx context.Context, paths []string, stdin io.Reader, namespace string) (Report, error) {
	l := &linter{namespace: cmp.Or(namespace, "default"), report: Report{Findings: []Finding{}}, namespaceLabels: map[string]map[string]string{}}
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := manifest.Files(path)
		if err != nil {
			return Report{}, printable{fmt.Errorf("%s: %w", path, err)}
		}
		for _, file := range files {
			if seen[filepath.Clean(file)] {
				continue
			}
			seen[filepath.Clean(file)], l.file = true, file
			if file == manifest.Stdin {
				l.file = "<stdin>"
			}
			if err := manifest.Read(file, stdin, l.lintDocument); err != nil {
				return Report{}, printable{fmt.Errorf("%s: %w", l.file, err)}
			}
		}
	}
	l.report.Files = len(seen)
	l.reportCycles(ctx)
	l.reportJobs(ctx)
	l.reportIdlePolicies()

	slices.SortStableFunc(l.report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	l.report.Findings = slices.Compact(l.report.Findings)
	return l.report, nil
}

// printable keeps a file's name or content from reaching the terminal raw.
type printable struct{ error }

func (p printable) Error() string { return sanitize.Clip(sanitize.Line(p.error.Error()), maxMessage) }
func (p printable) Unwrap() error { return p.error }

const maxMessage = 2048

type linter struct {
	namespace string
	report    Report
	file      string // the one being read
	cluster   deadlock.Manifests
	objects   []placement
	nodes     []deadlock.Node
	// origins has, for each of nodes, where each of its requirements is written.
	origins         []origin
	policies        []placedPolicy
	namespaceLabels map[string]map[string]string

	hasPreUpgradeHook bool
}

type origin struct {
	file, object string
	positions    map[string]position // by the requirement's redacted form
	images       map[string]string   // by container
	argoStage    *deadlock.Stage
}

func (l *linter) add(at position, severity Severity, code string, o *object, message string) {
	l.addIn(l.file, at, severity, code, o.String(), message)
}

func (l *linter) addIn(file string, at position, severity Severity, code, object, message string) {
	l.report.Findings = append(l.report.Findings, Finding{
		File: sanitize.Line(file), Line: at.line, Column: at.column, Severity: severity, Code: code,
		Object: sanitize.Clip(sanitize.Line(object), maxMessage), Message: sanitize.Clip(sanitize.Line(message), maxMessage),
	})
}
