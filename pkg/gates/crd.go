package gates

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// definition is a CustomResourceDefinition without its schemas.
type definition struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Group string `json:"group"`
		Names struct {
			Plural string `json:"plural"`
		} `json:"names"`
		Versions []struct {
			Name    string `json:"name"`
			Served  bool   `json:"served"`
			Columns []struct {
				JSONPath string `json:"jsonPath"`
			} `json:"additionalPrinterColumns"`
		} `json:"versions"`
		Conversion struct {
			Webhook *struct {
				ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		Conditions     conditions `json:"conditions"`
		StoredVersions []string   `json:"storedVersions"`
	} `json:"status"`
}

func (c *check) crd(ctx context.Context) (Result, error) {
	// A full name needs no search.
	if strings.Contains(c.r.Name, ".") {
		if result, err := c.crdWorks(ctx, strings.ToLower(c.r.Name)); err != nil || result.Reason != reasonNotFound {
			return result, err
		}
	}
	all, err := c.crdsNamed(ctx, c.r.Name)
	if err != nil {
		return Result{}, whileTrying(crds.ref("", "").permission("list"), err)
	}
	names := matchingCRDs(all, c.r.Name)
	if len(names) == 0 {
		var known []string
		for _, crd := range all {
			known = append(known, crd.Name, crd.Plural)
		}
		return suggest(waiting(reasonNotFound, "no CRD has this name").withHint("Install it, or check the name with: kubectl get crds"), c.r.Name, known), nil
	}
	parts := make([]Result, len(names))
	for i, name := range names {
		if parts[i], err = c.crdWorks(ctx, name); err != nil {
			return Result{}, err
		}
	}
	result := AllOf(parts...)
	if len(names) > 1 {
		result.Notes = append(result.Notes, Note{Warning: true, Reason: "AmbiguousCRD", Message: fmt.Sprintf(
			"crd:%s matches %s, and all must be ready. Write the full name of the one you mean.", c.r.Name, strings.Join(names, ", "))})
	}
	return result, nil
}

// crdIndex is a Cluster that knows which CRDs go by which names.
type crdIndex interface {
	// CRDsNamed is CRDs, but may leave out those that do not go by the name.
	CRDsNamed(ctx context.Context, name string) ([]CRDName, error)
}

func (c *check) crdsNamed(ctx context.Context, name string) ([]CRDName, error) {
	if index, ok := c.cluster.(crdIndex); ok {
		return index.CRDsNamed(ctx, name)
	}
	return c.cluster.CRDs(ctx)
}

func matchingCRDs(all []CRDName, typed string) []string {
	typed = strings.ToLower(typed)
	name, group, _ := strings.Cut(typed, ".")
	var names []string
	for _, crd := range all {
		if crd.Name == typed {
			return []string{crd.Name}
		}
		if (group == "" || group == crd.Group) &&
			(name == crd.Plural || name == crd.Singular || strings.EqualFold(name, crd.Kind) || slices.Contains(crd.ShortNames, name)) {
			names = append(names, crd.Name)
		}
	}
	return names
}

func (c *check) crdWorks(ctx context.Context, name string) (Result, error) {
	r := crds.ref("", name)
	var crd definition
	return c.whenPresent(ctx, r, &crd, func() (Result, error) {
		// An Established CRD goes on serving under its old names if a new one is refused.
		established := crd.Status.Conditions.find("Established").isTrue()
		if accepted := crd.Status.Conditions.find("NamesAccepted"); !established && accepted.Status == string(metav1.ConditionFalse) {
			return waiting("NamesNotAccepted", "%s has a name that another CRD uses%s", r, c.why(accepted.Reason, accepted.Message)).
				withHint("Rename or remove one of them: %s", r.kubectl("describe")), nil
		}
		if !established {
			return waiting("NotEstablished", "%s is not Established", r).
				withHint("This takes a few seconds at most; otherwise see: %s", r.kubectl("describe")), nil
		}
		versions := crd.servedVersions()
		if len(versions) == 0 {
			return waiting("VersionNotServed", "%s serves no version", r).withHint("Set served: true on one."), nil
		}
		if c.r.Version != "" {
			if !slices.Contains(versions, c.r.Version) {
				return waiting("VersionNotServed", "%s serves %s, not %s", r, strings.Join(versions, ", "), c.r.Version).
					withHint("Upgrade the CRD, or require a version that it serves."), nil
			}
			versions = []string{c.r.Version}
		}
		for _, version := range versions {
			gv := schema.GroupVersion{Group: crd.Spec.Group, Version: version}
			if listed, err := c.inDiscovery(ctx, gv.WithResource(crd.Spec.Names.Plural)); err != nil || listed.State != Ready {
				return listed, err
			}
		}
		conversion, err := c.conversionWorks(ctx, &crd)
		return AllOf(ready(crd.UID), conversion), err
	})
}

func (d *definition) servedVersions() []string {
	var served []string
	for _, version := range d.Spec.Versions {
		if version.Served {
			served = append(served, version.Name)
		}
	}
	return served
}

// inDiscovery asks both forms of discovery. Clients use either, and the API
// server updates them one after the other.
func (c *check) inDiscovery(ctx context.Context, gvr schema.GroupVersionResource) (Result, error) {
	missing := waiting("NotInDiscovery", "discovery does not list %s in %s yet", gvr.Resource, gvr.GroupVersion()).
		withHint("This should pass in a moment; if not, see: kubectl get apiservice %s.%s", gvr.Version, gvr.Group)

	switch found, err := c.resolve(ctx, gvr.Resource+"."+gvr.Version+"."+gvr.Group); {
	case errors.Is(err, ErrUnknownResource):
		return missing, nil
	case err != nil:
		return Result{}, err
	case found.GroupVersionResource != gvr:
		return polled(missing), nil
	}
	switch names, err := c.discover(ctx, gvr.GroupVersion()); {
	case err != nil && !apierrors.IsNotFound(err):
		return Result{}, err
	case !slices.Contains(names, gvr.Resource):
		return polled(missing), nil
	}
	return ready(), nil
}
