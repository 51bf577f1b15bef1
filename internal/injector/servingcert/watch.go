package servingcert

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// watch follows one object. Selecting by name lets RBAC confine it by resourceNames.
type watch struct {
	store    cache.Store
	informer cache.Controller
}

func newWatch(client rest.Interface, resource, namespace, name string, kind runtime.Object, changed func()) *watch {
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, resource, namespace, fields.OneTermEqualSelector("metadata.name", name)),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(_, _ any) { changed() },
			DeleteFunc: func(any) { changed() },
		},
	})
	return &watch{store: store, informer: informer}
}

// current returns nil if the object does not exist.
func (w *watch) current() any {
	if objects := w.store.List(); len(objects) > 0 {
		return objects[0]
	}
	return nil
}

type secretWatch struct {
	*watch
	name string
}

func watchSecret(client kubernetes.Interface, namespace, name string, changed func()) *secretWatch {
	return &secretWatch{
		watch: newWatch(client.CoreV1().RESTClient(), "secrets", namespace, name, &corev1.Secret{}, changed),
		name:  namespace + "/" + name,
	}
}

func (w *secretWatch) get() (*corev1.Secret, bool) {
	secret, ok := w.current().(*corev1.Secret)
	return secret, ok
}
