package main

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/fixture"
)

// dependency sets up something of the given name that is not ready yet. One write, mend, makes it so.
type dependency func(ctx context.Context, n *fixture.Namespace, name string) (requirement string, mend func() error, err error)

func lateKey(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	l, err := newLatch(ctx, n, name)
	return l.requirement(), func() error { _, err := l.open(ctx); return err }, err
}

func lateBinding(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	return "rbac:" + name, func() error { return n.Create(ctx, fixture.Binding(name, "ClusterRole", "view")) }, n.Create(ctx, fixture.Account(name))
}

func latePermission(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	requirement, mend, err := lateBinding(ctx, n, name)
	return requirement + " can=get:pods", mend, err
}

func lateCRD(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	crd := widgets(n, name)
	return "crd:" + crd.Name, func() error { return n.Create(ctx, crd) }, nil
}

// establishedCRD is lateCRD with a mend that returns only once the API server has done its part.
func establishedCRD(ctx context.Context, n *fixture.Namespace, name string) (string, func() error, error) {
	crd := widgets(n, name)
	// With no version, the watch would wait for the API server's cache to catch up with etcd.
	fromCache := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	changes, err := n.Env.Client.Watch(ctx, &apiextensionsv1.CustomResourceDefinitionList{},
		fromCache, client.MatchingFields{metav1.ObjectNameField: crd.Name})
	return "crd:" + crd.Name, func() error {
		defer changes.Stop()
		if err := n.Create(ctx, crd); err != nil {
			return err
		}
		for change := range changes.ResultChan() {
			seen, ok := change.Object.(*apiextensionsv1.CustomResourceDefinition)
			if ok && apihelpers.IsCRDConditionTrue(seen, apiextensionsv1.Established) {
				return nil
			}
		}
		return fmt.Errorf("the watch ended before %s was Established", crd.Name)
	}, err
}

func widgets(n *fixture.Namespace, name string) *apiextensionsv1.CustomResourceDefinition {
	return fixture.CRD("Widget", "widgets", name+"."+n.Group(), "v1")
}
