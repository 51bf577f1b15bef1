package api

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

	"ready.io/readygate/pkg/gates"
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
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
		Conversion struct {
			Webhook *struct {
				ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
			} `json:"webhook"`
		} `json:"conversion"`
	} `json:"spec"`
	Status struct {
		Conditions     gates.Conditions `json:"conditions"`
		StoredVersions []string         `json:"storedVersions"`
	} `json:"status"`
}

// CRD serves crd:.
func CRD(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	// A full name needs no search.
	if strings.Contains(c.Object.Name, ".") {
		if result, err := c.crdWorks(ctx, strings.ToLower(c.Object.Name)); err != nil || result.Reason != gates.ReasonNotFound {
			return result, err
		}
	}
	all, err := reader.CRDs(ctx, c.Object.Name)
	if err != nil {
		return gates.Result{}, gates.WhileTrying(gates.CRDs.Ref("", "").Permission("list"), err)
	}
	names := matchingCRDs(all, c.Object.Name)
	if len(names) == 0 {
		var known []string
		for _, crd := range all {
			known = append(known, crd.Name, crd.Plural)
		}
		return gates.Waits(gates.ReasonNotFound, "no CRD has this name").
			WithHint("Install it, or check the name with: kubectl get crds").Suggesting(c.Object.Name, known), nil
	}
	parts := make([]gates.Result, len(names))
	for i, name := range names {
		parts[i], err = c.crdWorks(ctx, name)
		if err != nil {
			return gates.Result{}, err
		}
	}
	result := gates.AllOf(parts...)
	if len(names) > 1 {
		result.Notes = append(result.Notes, gates.Note{Warning: true, Reason: "AmbiguousCRD", Message: fmt.Sprintf(
			"crd:%s matches %s, and all must be ready. Write the full name of the one you mean.", c.Object.Name, strings.Join(names, ", "))})
	}
	return result, nil
}

func matchingCRDs(all []gates.CRDName, typed string) []string {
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

func (c check) crdWorks(ctx context.Context, name string) (gates.Result, error) {
	r := gates.CRDs.Ref("", name)
	var crd definition
	return gates.WhenPresent(ctx, c.reader, gates.Target{Object: r, Brief: true}, &crd, func() (gates.Result, error) {
		// An Established CRD goes on serving under its old names if a new one is refused.
		established := crd.Status.Conditions.Find("Established").IsTrue()
		if accepted := crd.Status.Conditions.Find("NamesAccepted"); !established && accepted.Status == string(metav1.ConditionFalse) {
			return gates.Waits("NamesNotAccepted", "%s has a name that another CRD uses", r).Quoting(r, accepted.Reason, accepted.Message).
				WithHint("Rename or remove one of them: %s", r.Describe()), nil
		}
		if !established {
			return gates.Waits("NotEstablished", "%s is not Established", r).
				WithHint("This takes a few seconds at most; otherwise see: %s", r.Describe()), nil
		}
		versions := crd.servedVersions()
		if len(versions) == 0 {
			return gates.Waits("VersionNotServed", "%s serves no version", r).WithHint("Set served: true on one of its versions."), nil
		}
		if c.Version != "" {
			if !slices.Contains(versions, c.Version) {
				return gates.Waits("VersionNotServed", "%s serves %s, not %s", r, strings.Join(versions, ", "), c.Version).
					WithHint("Upgrade the CRD, or require a version that it serves."), nil
			}
			versions = []string{c.Version}
		}
		if listed, err := c.versionsInDiscovery(ctx, &crd, versions); err != nil || listed.State != gates.Ready {
			return listed, err
		}
		conversion, err := c.conversionWorks(ctx, &crd)
		return gates.AllOf(gates.Holds(crd.UID), conversion, c.servedEverywhere(ctx, r, &crd, versions)), err
	})
}

// servedEverywhere also wants the CRD itself loaded: a server with an older schema drops the fields that it does not know.
func (c check) servedEverywhere(ctx context.Context, r gates.Ref, crd *definition, versions []string) gates.Result {
	change := gates.LastChangeTo(c.reader, r, crd, crd.Generation)
	isListed := func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		listed, err := check{server, c.Target}.versionsInDiscovery(ctx, crd, versions)
		return change.Known(listed.State == gates.Ready), err
	}
	return change.OnEveryServer(ctx, c.reader, isListed, change.IsLoaded(c.reader, r, crd))
}

func (c check) versionsInDiscovery(ctx context.Context, crd *definition, versions []string) (gates.Result, error) {
	for _, version := range versions {
		gv := schema.GroupVersion{Group: crd.Spec.Group, Version: version}
		if listed, err := c.inDiscovery(ctx, gv.WithResource(crd.Spec.Names.Plural)); err != nil || listed.State != gates.Ready {
			return listed, err
		}
	}
	return gates.Holds(), nil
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
func (c check) inDiscovery(ctx context.Context, gvr schema.GroupVersionResource) (gates.Result, error) {
	missing := gates.Waits("NotInDiscovery", "discovery does not list %s in %s yet", gvr.Resource, gvr.GroupVersion()).
		WithHint("This should pass in a moment; if not, see: kubectl get apiservice %s.%s", gvr.Version, gvr.Group)

	switch found, err := gates.Resolve(ctx, c.reader, gvr.Resource+"."+gvr.Version+"."+gvr.Group); {
	case errors.Is(err, gates.ErrUnknownResource):
		return missing, nil
	case err != nil:
		return gates.Result{}, err
	case found.GroupVersionResource != gvr:
		return missing.Polled(), nil
	}
	switch names, err := gates.Discover(ctx, c.reader, gvr.GroupVersion()); {
	case err != nil && !apierrors.IsNotFound(err):
		return gates.Result{}, err
	case !slices.Contains(names, gvr.Resource):
		return missing.Polled(), nil
	}
	return gates.Holds(), nil
}

// converts says whether any request can make the API server call the conversion webhook.
func (d *definition) converts() bool {
	versions := slices.Concat(d.servedVersions(), d.Status.StoredVersions)
	return d.Spec.Conversion.Webhook != nil && slices.ContainsFunc(versions, func(v string) bool { return v != versions[0] })
}

func (c check) conversionWorks(ctx context.Context, crd *definition) (gates.Result, error) {
	if !crd.converts() {
		return gates.Holds(), nil
	}
	result, err := c.serverWorks(ctx, crd.Spec.Conversion.Webhook.ClientConfig, nil)
	return result.About("conversion webhook of " + crd.Name).Each(func(b *gates.Blocker) {
		b.Reason, b.Needs = "ConversionWebhookNotReady", unlessOwn(b.Needs)
	}), err
}
