package main

import (
	"context"
	"errors"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ready.io/readygate/test/fixture"
)

var (
	crds         = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")
	clusterRoles = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")

	mutatingWebhooks   = admissionv1.SchemeGroupVersion.WithKind("MutatingWebhookConfiguration")
	validatingWebhooks = admissionv1.SchemeGroupVersion.WithKind("ValidatingWebhookConfiguration")
)

// removeClusterWide deletes the objects that are named after a namespace. They would slow later rounds down.
func (l *lab) removeClusterWide(ctx context.Context, n *fixture.Namespace, kinds ...schema.GroupVersionKind) error {
	for _, kind := range kinds {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		if err := l.Client.List(ctx, &list); err != nil {
			return err
		}
		for _, object := range list.Items {
			if strings.Contains(object.Name, n.Name) && object.DeletionTimestamp == nil {
				if err := client.IgnoreNotFound(l.Client.Delete(ctx, &object)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// clear removes what a race leaves, which would burden later ones.
func (l *lab) clear(ctx context.Context, n *fixture.Namespace) error {
	var now metav1.DeleteOptions
	return errors.Join(
		l.removeClusterWide(ctx, n, crds, clusterRoles, mutatingWebhooks),
		client.IgnoreNotFound(l.api.AppsV1().Deployments(n.Name).Delete(ctx, fixture.WebhookServer, now)),
		client.IgnoreNotFound(l.api.CoreV1().Services(n.Name).Delete(ctx, fixture.WebhookServer, now)),
		l.api.CoreV1().Pods(n.Name).DeleteCollection(ctx, now, metav1.ListOptions{}))
}
