package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"ready.io/readygate/internal/budget"
	"ready.io/readygate/pkg/gates"
)

const (
	acceptJSON         = "application/json"
	acceptMetadata     = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + acceptJSON
	acceptMetadataList = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," + acceptJSON

	pageSize    = "500"
	namesSought = "200"
)

// Get reads one object. For a [metav1.PartialObjectMetadata] it asks the
// server for nothing more.
func (c *Cluster) Get(ctx context.Context, o gates.Objects, into any) error {
	request := c.request(http.MethodGet, o).Name(o.Name)
	if _, ok := into.(*metav1.PartialObjectMetadata); ok {
		request.SetHeader("Accept", acceptMetadata)
	}
	return fetch(ctx, request, into)
}

// sharesList says whether concurrent callers of List share one request. They do for the lists that every requirement
// of a kind reads again after one change.
func sharesList(o gates.Objects) bool {
	return slices.ContainsFunc([]gates.Resource{gates.MutatingWebhooks, gates.ValidatingWebhooks, gates.APIServices, gates.ClusterRoleBindings},
		func(r gates.Resource) bool { return o == r.Ref("", "").Objects() })
}

// List holds one item in memory at a time, unless the list is shared.
func (c *Cluster) List(ctx context.Context, o gates.Objects, each func(item []byte) error) error {
	if !sharesList(o) {
		return c.list(ctx, o, fieldSelector(o), pageSize, each)
	}
	items, err := c.lists.do(ctx, o.Resource, func(ctx context.Context) (items [][]byte, err error) {
		err = c.list(ctx, o, "", pageSize, func(item []byte) error {
			items = append(items, item)
			return nil
		})
		return items, err
	})
	for i := 0; err == nil && i < len(items); i++ {
		err = each(items[i])
	}
	return err
}

// Names returns those of the first page of objects, or none if it cannot be read.
func (c *Cluster) Names(ctx context.Context, o gates.Objects) []string {
	names, _ := c.names.do(ctx, o, func(ctx context.Context) (names []string, _ error) {
		type named struct {
			Name string `json:"name"`
		}
		type object struct {
			Metadata named   `json:"metadata"`
			Webhooks []named `json:"webhooks"`
		}
		request := c.request(http.MethodGet, o).SetHeader("Accept", acceptFor(o)).Param("limit", namesSought)
		_, err := page(ctx, request, gates.DecodeIf(func([]byte) bool { return true }, func(item *object) {
			for _, n := range append(item.Webhooks, item.Metadata) {
				names = append(names, n.Name)
			}
		}))
		return names, err
	})
	return names
}

// ListBindings is List: only the engine has an index of them.
func (c *Cluster) ListBindings(ctx context.Context, o gates.Objects, _ []rbacv1.Subject, each func(item []byte) error) error {
	return c.List(ctx, o, each)
}

func acceptFor(o gates.Objects) string {
	if o.MetadataOnly {
		return acceptMetadataList
	}
	return acceptJSON
}

// Count is the number of objects of a resource in the whole cluster. It reads the metadata of one.
func (c *Cluster) Count(ctx context.Context, resource schema.GroupVersionResource) (int, error) {
	return c.counts.do(ctx, resource, func(ctx context.Context) (int, error) {
		var page metav1.PartialObjectMetadataList
		err := fetch(ctx, c.request(http.MethodGet, gates.Objects{Resource: resource}).SetHeader("Accept", acceptMetadataList).Param("limit", "1"), &page)
		return len(page.Items) + int(ptr.Deref(page.RemainingItemCount, 0)), err
	})
}

func (c *Cluster) list(ctx context.Context, o gates.Objects, fields, limit string, each func(item []byte) error) error {
	for next := ""; ; {
		request := c.request(http.MethodGet, o).SetHeader("Accept", acceptFor(o)).Param("limit", limit)
		for name, value := range map[string]string{"labelSelector": o.Selector, "fieldSelector": fields, "continue": next} {
			if value != "" {
				request.Param(name, value)
			}
		}
		var err error
		next, err = page(ctx, request, each)
		if err != nil || next == "" {
			return err
		}
	}
}

// page charges the budget for each item before it is decoded.
func page(ctx context.Context, request *rest.Request, each func(item []byte) error) (next string, err error) {
	err = stream(ctx, request, func(body io.Reader) (err error) {
		next, err = readPage(body, func(item []byte) error {
			if err := budget.Need(ctx, budget.Weigh(item)); err != nil {
				return err
			}
			return each(item)
		})
		return err
	})
	return next, err
}

func (c *Cluster) request(method string, o gates.Objects) *rest.Request {
	return c.client.Verb(method).SetHeader("Content-Type", runtime.ContentTypeJSON).AbsPath(apiPath(o.Resource.GroupVersion())).
		NamespaceIfScoped(o.Namespace, o.Namespace != "").Resource(o.Resource.Resource)
}

func fieldSelector(o gates.Objects) string {
	set := fields.Set{}
	if o.Name != "" {
		set["metadata.name"] = o.Name
	}
	if o.Node != "" {
		set["spec.nodeName"] = o.Node
	}
	if o.About != "" {
		set["involvedObject.uid"] = string(o.About)
	}
	if o.AboutName != "" {
		set["involvedObject.name"] = o.AboutName
	}
	return fields.SelectorFromSet(set).String()
}

// readPage returns the token of the next page, which may precede or follow the items.
func readPage(body io.Reader, each func(item []byte) error) (string, error) {
	decoder := json.NewDecoder(body)
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return "", errors.Join(errors.New("the answer is not a list"), err)
	}
	var meta metav1.ListMeta
	for decoder.More() {
		field, err := decoder.Token()
		if err != nil {
			return "", err
		}
		switch field {
		case "items":
			err = readItems(decoder, each)
		case "metadata":
			err = decoder.Decode(&meta)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return "", err
		}
	}
	// Without its closing brace the list was cut short.
	if _, err := decoder.Token(); err != nil {
		return "", err
	}
	// Reading to the end lets an HTTP/1 connection be used again.
	_, err := io.Copy(io.Discard, body)
	return meta.Continue, err
}

func readItems(decoder *json.Decoder, each func(item []byte) error) error {
	if opening, err := decoder.Token(); err != nil || opening == nil {
		return err
	}
	for decoder.More() {
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return err
		}
		if err := each(item); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
