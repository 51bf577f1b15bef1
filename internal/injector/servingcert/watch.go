package servingcert

import (
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// watch follows one object. Selecting by name lets RBAC confine it by resourceNames.
type watch struct {
	client         rest.Interface
	resource, name string
	store          cache.Store
	informer       cache.Controller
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
	return &watch{client, resource, name, store, informer}
}

// current returns nil if the object does not exist.
func (w *watch) current() any {
	if objects := w.store.List(); len(objects) > 0 {
		return objects[0]
	}
	return nil
}
