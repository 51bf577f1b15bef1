package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"

	"ready.io/readygate/internal/kubeproxy"
	"ready.io/readygate/pkg/gates"
)

const (
	// proxySyncLifetime spares the API server a read of the settings for each new endpoint.
	proxySyncLifetime = 5 * time.Second
	// proxiesSampled bounds the read of kube-proxy's pods, of which each node has one.
	proxiesSampled = "8"
)

// Where kubeadm, EKS, GKE, AKS and their like keep kube-proxy's settings, in kube-system.
var (
	proxyConfigMaps = []string{"kube-proxy", "kube-proxy-config"}
	proxySelectors  = []string{"k8s-app=kube-proxy", "component=kube-proxy"}
)

type proxySyncRead struct {
	kubeproxy.Sync
	at time.Time
}

// ProxySync returns how often kube-proxy writes its rules. The answer may be a few seconds old.
func (c *Cluster) ProxySync(ctx context.Context) (kubeproxy.Sync, error) {
	return c.proxySyncs.do(ctx, struct{}{}, func(ctx context.Context) (kubeproxy.Sync, error) {
		if time.Since(c.proxySync.at) < proxySyncLifetime {
			return c.proxySync.Sync, nil
		}
		found, err := c.readProxySync(ctx)
		if err != nil {
			return found, fmt.Errorf("reading the settings of kube-proxy: %w", err)
		}
		c.proxySync = proxySyncRead{found, time.Now()}
		return found, nil
	})
}

func (c *Cluster) readProxySync(ctx context.Context) (slowest kubeproxy.Sync, _ error) {
	var sources []func() (kubeproxy.Sync, error)
	for _, name := range proxyConfigMaps {
		sources = append(sources, func() (kubeproxy.Sync, error) { return c.proxyConfig(ctx, name) })
	}
	for _, selector := range proxySelectors {
		sources = append(sources, func() (kubeproxy.Sync, error) { return c.proxyFlags(ctx, selector) })
	}
	found, errs := make([]kubeproxy.Sync, len(sources)), make([]error, len(sources))
	var all sync.WaitGroup
	for i, read := range sources {
		all.Go(func() { found[i], errs[i] = read() })
	}
	all.Wait()

	for _, one := range found {
		slowest = kubeproxy.Slower(slowest, one)
	}
	forbidden := slices.ContainsFunc(errs, apierrors.IsForbidden)
	failure := cmp.Or(slices.DeleteFunc(errs, func(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsNotFound(err) })...)
	if failure != nil || !forbidden || slowest.Source != "" {
		return slowest, failure
	}
	var server version.Info
	err := fetch(ctx, c.client.Get().AbsPath("/version"), &server)
	if apierrors.IsForbidden(err) {
		return slowest, nil
	}
	return kubeproxy.FromVersion(server.GitVersion), err
}

func (c *Cluster) proxyConfig(ctx context.Context, name string) (slowest kubeproxy.Sync, _ error) {
	at := gates.ConfigMaps.Ref(metav1.NamespaceSystem, name)
	var configMap corev1.ConfigMap
	err := c.Get(ctx, at.Objects(), &configMap)
	for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
		slowest = kubeproxy.Slower(slowest, kubeproxy.FromConfig(configMap.Data[key], at.String()))
	}
	return slowest, err
}

func (c *Cluster) proxyFlags(ctx context.Context, selector string) (slowest kubeproxy.Sync, _ error) {
	request := c.request(http.MethodGet, gates.Pods.Ref(metav1.NamespaceSystem, "").Objects()).Param("labelSelector", selector).Param("limit", proxiesSampled)
	var pods corev1.PodList
	err := fetch(ctx, request, &pods)
	for _, pod := range pods.Items {
		for _, container := range pod.Spec.Containers {
			source := gates.Pods.Ref(pod.Namespace, pod.Name).String()
			slowest = kubeproxy.Slower(slowest, kubeproxy.FromCommand(slices.Concat(container.Command, container.Args), source))
		}
	}
	return slowest, err
}
