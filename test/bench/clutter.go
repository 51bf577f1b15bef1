package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"ready.io/readygate/test/bench/report"
	"ready.io/readygate/test/bench/stats"
	"ready.io/readygate/test/fixture"
)

// bindings times a bare rbac: among thousands of ClusterRoleBindings for accounts of the same name.
func (r *run) bindings(ctx context.Context) error {
	p := &profiles{run: r, requirement: "rbac:" + editor}
	var times [2][]float64
	created := 0
	for i, size := range r.bothSizes(3000) {
		if err := inParallel(ctx, size-created, 16, func(ctx context.Context, j int) error {
			return r.bindElsewhere(ctx, fmt.Sprint("tenant-", created+j))
		}); err != nil {
			return err
		}
		created = size
		if err := p.growTo(ctx, max(1, size/10)); err != nil {
			return err
		}
		if err := r.awaitCalm(ctx); err != nil {
			return err
		}
		for range r.scaled(50) {
			if err := p.grantNewcomer(ctx, &times[i]); err != nil {
				return err
			}
		}
		r.AddSeries(fmt.Sprintf("%s bindings, %d pods", thousands(size), len(p.waiting)), "grant to release", "ms", times[i])
	}
	r.AddRatio("Time, against a tenth as many", times[1], times[0], report.AtMost(2))
	requests, err := r.requestsForEach(ctx, 30, func(name string) error { return r.bindElsewhere(ctx, name) })
	r.Add("Requests for an unrelated binding", requests, "", report.AtMost(unrelatedTarget))
	return err
}

// largeCRDs times a crd: that is already met, among hundreds of the size of a cloud provider's.
func (r *run) largeCRDs(ctx context.Context) error {
	n, err := r.NewNamespace(ctx)
	if err != nil {
		return err
	}
	spellings := [2]string{"crd:" + largeCRD(0).Name, "crd:" + largeCRD(0).Spec.Names.Kind}
	var times [2][2][]float64 // by size and spelling
	created := 0
	for i, size := range r.bothSizes(320) {
		if err := inParallel(ctx, size-created, 2, func(ctx context.Context, j int) error { return r.Client.Create(ctx, largeCRD(created+j)) }); err != nil {
			return err
		}
		created = size
		if err := r.awaitCalm(ctx); err != nil {
			return err
		}
		for round := range 2 * r.scaled(30) {
			pod := r.unscheduled(r.newName(), fixture.Requires(spellings[round%2], scheduling))
			began := time.Now()
			if err := n.Create(ctx, pod); err != nil {
				return err
			}
			if err := r.noteVerdict(ctx, pod, began, &times[i][round%2]); err != nil {
				return err
			}
		}
		r.AddSeries(fmt.Sprint(size, " CRDs"), "by full name", "ms", times[i][0])
		r.AddSeries(fmt.Sprint(size, " CRDs"), "by kind", "ms", times[i][1])
	}
	r.AddRatio("By full name: time, against a tenth as many", times[1][0], times[0][0], report.AtMost(2))
	r.AddRatio("By kind: the same", times[1][1], times[0][1], report.AtMost(2))
	r.Add("Slowest verdict", max(stats.Quantile(times[1][0], 1), stats.Quantile(times[1][1], 1)), "ms", nil)

	missing := make([]string, r.scaled(200))
	for i := range missing {
		missing[i] = fmt.Sprint("crd:missing", i)
	}
	if err := r.holdEach(ctx, n, missing); err != nil {
		return err
	}
	// The search for deadlocks comes once, three seconds into a wait.
	if err := pause(ctx, 7*time.Second); err != nil {
		return err
	}
	requests, err := r.requestsForEach(ctx, 5, func(name string) error { return n.Create(ctx, widgets(n, name)) })
	if err != nil {
		return err
	}
	r.Add(fmt.Sprintf("Requests for an unrelated CRD, while %d others are awaited", len(missing)), requests, "", report.AtMost(unrelatedTarget))
	usage, err := r.leaderUsage(ctx)
	r.Add("Leader's peak memory", mebibytes(usage.PeakRSS), "MiB", nil)
	return err
}

// largeCRD has 500 KB, nearly all of it descriptions, as real ones do.
func largeCRD(i int) *apiextensionsv1.CustomResourceDefinition {
	crd := fixture.CRD(fmt.Sprint("Cloud", i), fmt.Sprintf("cloud%ds", i), fmt.Sprintf("service%d.example.com", i/4), "v1")
	fields := map[string]apiextensionsv1.JSONSchemaProps{}
	for field := range 250 {
		fields[fmt.Sprint("field", field)] = apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("It is what it says. ", 98)}
	}
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object", Properties: fields}}
	return crd
}
