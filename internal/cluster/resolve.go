package cluster

import (
	"fmt"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"

	"ready.io/readygate/pkg/gates"
)

// resolve follows kubectl: a whole group name beats the start of one, a full
// resource name beats a short one, and the server's preference settles the rest.
func resolve(served []groupVersion, typed string) (gates.Resource, error) {
	name, qualifier, _ := strings.Cut(strings.ToLower(typed), ".")
	var silent []string
	for _, inGroup := range []func(groupVersion, string) bool{inWholeGroup, inAbbreviatedGroup} {
		for _, named := range []func(apidiscoveryv2.APIResourceDiscovery, string) bool{hasFullName, hasShortName} {
			silent = nil
			for _, gv := range served {
				if !inGroup(gv, qualifier) {
					continue
				}
				if gv.stale {
					silent = append(silent, gv.String())
					continue
				}
				for _, resource := range gv.resources {
					if named(resource, name) {
						return choose(gv, resource, silent)
					}
				}
			}
		}
		if qualifier != "" && len(silent) > 0 {
			return gates.Resource{}, fmt.Errorf("discovery of %s is failing", strings.Join(silent, ", "))
		}
		if qualifier == "" {
			break
		}
	}
	if len(silent) > 0 {
		return gates.Resource{}, fmt.Errorf("%w: %s (but discovery of %s is failing)", gates.ErrUnknownResource, typed, strings.Join(silent, ", "))
	}
	return gates.Resource{}, fmt.Errorf("%w: %s", gates.ErrUnknownResource, typed)
}

// choose refuses a match if a preferred group is silent: that group may have a
// resource of the same name, and absent: would pass on the wrong one.
func choose(gv groupVersion, resource apidiscoveryv2.APIResourceDiscovery, silent []string) (gates.Resource, error) {
	for _, preferred := range silent {
		if !strings.HasPrefix(preferred, gv.Group+"/") {
			return gates.Resource{}, fmt.Errorf("discovery of %s is failing, so the name is ambiguous; write %s.%s", preferred, resource.Resource, gv.Group)
		}
	}
	return gv.describe(resource), nil
}

// resolveAll includes what a silent group served when it last answered, as its objects may still be there.
func resolveAll(served []groupVersion, typed string) ([]gates.Resource, error) {
	first, err := resolve(served, typed)
	if err != nil {
		return nil, err
	}
	name, qualifier, _ := strings.Cut(strings.ToLower(typed), ".")
	inGroup := inWholeGroup
	if !inGroup(groupVersion{GroupVersion: first.GroupVersion()}, qualifier) {
		inGroup = inAbbreviatedGroup
	}
	all := []gates.Resource{first}
	for _, gv := range served {
		for _, resource := range gv.resources {
			same := func(r gates.Resource) bool { return r.Group == gv.Group && r.Resource == resource.Resource }
			if (hasFullName(resource, name) || hasShortName(resource, name)) && inGroup(gv, qualifier) && !slices.ContainsFunc(all, same) {
				all = append(all, gv.describe(resource))
			}
		}
	}
	return all, nil
}

func (gv groupVersion) describe(resource apidiscoveryv2.APIResourceDiscovery) gates.Resource {
	return gates.Resource{
		GroupVersionResource: gv.WithResource(resource.Resource),
		Kind:                 resource.ResponseKind.Kind,
		Namespaced:           resource.Scope == apidiscoveryv2.ScopeNamespace,
	}
}

func inWholeGroup(gv groupVersion, qualifier string) bool {
	return qualifier == "" || qualifier == gv.Group || qualifier == gv.Version+"."+gv.Group ||
		gv.Group == "" && qualifier == gv.Version
}

// inAbbreviatedGroup lets storageclass.storage mean storage.k8s.io.
func inAbbreviatedGroup(gv groupVersion, qualifier string) bool {
	return strings.HasPrefix(gv.Group, qualifier+".") || strings.HasPrefix(gv.Version+"."+gv.Group, qualifier+".") && qualifier != gv.Version
}

// An entry with no kind only carries subresources.
func hasKind(r apidiscoveryv2.APIResourceDiscovery) bool {
	return r.ResponseKind != nil && r.ResponseKind.Kind != ""
}

func hasFullName(r apidiscoveryv2.APIResourceDiscovery, name string) bool {
	return name != "" && hasKind(r) && (name == r.Resource || name == r.SingularResource || strings.EqualFold(name, r.ResponseKind.Kind))
}

func hasShortName(r apidiscoveryv2.APIResourceDiscovery, name string) bool {
	return hasKind(r) && slices.Contains(r.ShortNames, name)
}
