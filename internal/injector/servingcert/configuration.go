package servingcert

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
)

const patchTimeout = 10 * time.Second

// configuration maintains the caBundles of one webhook configuration.
type configuration struct {
	*watch
	version    string
	bundles    []bundle // by webhook
	quietSince time.Time
}

// observe returns the bundle of each webhook; none if the configuration is missing.
func (c *configuration) observe(now time.Time) []bundle {
	var version string
	var encoded [][]byte
	switch object := c.current().(type) {
	case *admissionv1.MutatingWebhookConfiguration:
		version = object.ResourceVersion
		for _, hook := range object.Webhooks {
			encoded = append(encoded, hook.ClientConfig.CABundle)
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		version = object.ResourceVersion
		for _, hook := range object.Webhooks {
			encoded = append(encoded, hook.ClientConfig.CABundle)
		}
	}
	if version != c.version {
		c.version, c.bundles, c.quietSince = version, nil, now
		for _, data := range encoded {
			c.bundles = append(c.bundles, parseBundle(data))
		}
	}
	return c.bundles
}

// maintain patches caBundle and nothing else: some platforms rewrite other fields.
func (c *configuration) maintain(ctx context.Context, now time.Time, needed bundle, overlap time.Duration) error {
	var ops []jsonpatch.Operation
	for i, b := range c.bundles {
		if next, changed := b.next(needed, now.Sub(c.quietSince) >= overlap); changed {
			ops = append(ops, jsonpatch.NewOperation("add", fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i), next.encode()))
		}
	}
	if len(ops) == 0 {
		return nil
	}
	// The version makes a concurrent write a conflict instead of a lost CA.
	body, err := json.Marshal(append(ops, jsonpatch.NewOperation("replace", "/metadata/resourceVersion", c.version)))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patchTimeout)
	defer cancel()
	err = c.client.Patch(types.JSONPatchType).Resource(c.resource).Name(c.name).
		Param("fieldManager", "readygate").Body(body).Do(ctx).Error()
	switch {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return nil // the watch brings the newer state
	case err != nil:
		return fmt.Errorf("writing caBundle of %s/%s: %w", c.resource, c.name, err)
	}
	logr.FromContextOrDiscard(ctx).Info("Updated caBundle", "resource", c.resource, "name", c.name)
	return nil
}
