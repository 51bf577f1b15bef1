package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/test/fixture"
)

const (
	editor       = "default-editor"
	editorCanAct = "rbac:" + editor + " can=create:pods"
	notebook     = "notebook"
)

// profiles are namespaces as Kubeflow makes one for each user: an account, and a pod that waits for its binding.
type profiles struct {
	*run
	requirement string
	waiting     []string // oldest first
}

// growTo returns once that many pods are held.
func (p *profiles) growTo(ctx context.Context, count int) error {
	added := make([]string, count-len(p.waiting))
	for i := range added {
		added[i] = p.newName()
	}
	err := inParallel(ctx, len(added), 16, func(ctx context.Context, i int) error {
		core, name := p.api.CoreV1(), added[i]
		if _, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}); err != nil {
			return err
		}
		if _, err := core.ServiceAccounts(name).Create(ctx, fixture.Account(editor), metav1.CreateOptions{}); err != nil {
			return err
		}
		pod := p.unscheduled(notebook, fixture.Requires(p.requirement, scheduling))
		pod.Spec.ServiceAccountName = editor
		_, err := core.Pods(name).Create(ctx, pod, metav1.CreateOptions{})
		return err
	})
	for i := 0; err == nil && i < len(added); i++ {
		_, err = p.pods.awaitCount(ctx, added[i], 1, sighting.waiting)
	}
	p.waiting = append(p.waiting, added...)
	return err
}

// grant binds the account of the ith waiting namespace, and notes the time until its pod is released.
func (p *profiles) grant(ctx context.Context, i int, times *[]float64) error {
	namespace := p.waiting[i]
	p.waiting = append(p.waiting[:i], p.waiting[i+1:]...)
	if err := pause(ctx, 20*time.Millisecond+p.random.upTo(30*time.Millisecond)); err != nil {
		return err
	}
	granted := time.Now()
	if _, err := p.api.RbacV1().RoleBindings(namespace).Create(ctx, fixture.Binding(editor, "ClusterRole", "edit"), metav1.CreateOptions{}); err != nil {
		return err
	}
	seen, err := p.pods.awaitCount(ctx, namespace, 1, sighting.released)
	if err != nil {
		return err
	}
	if seen[0].releasedAt.Before(granted) {
		return fmt.Errorf("the pod in %s did not wait", namespace)
	}
	*times = append(*times, milliseconds(seen[0].releasedAt.Sub(granted)))
	return nil
}

func (p *profiles) grantNewcomer(ctx context.Context, times *[]float64) error {
	if err := p.growTo(ctx, len(p.waiting)+1); err != nil {
		return err
	}
	return p.grant(ctx, len(p.waiting)-1, times)
}

// bindElsewhere creates a ClusterRoleBinding for the editor of a namespace in which nothing waits.
func (l *lab) bindElsewhere(ctx context.Context, name string) error {
	return l.bindEverywhere(ctx, name, "edit", rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: name, Name: editor})
}

func (l *lab) bindEverywhere(ctx context.Context, name, role string, subject rbacv1.Subject) error {
	_, err := l.api.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Subjects: []rbacv1.Subject{subject}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
	}, metav1.CreateOptions{})
	return err
}
