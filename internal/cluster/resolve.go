package cluster

import (
	"fmt"
	"slices"
	"strings"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"

	"ready.io/readygate/pkg/gates"
)

// resolve follows kubectl: a whole group name beats the start of one, a full resource name beats a short one, and
// the server's preference settles the rest. After that choice it returns the other resources that have the name.
func resolve(served []groupVersion, typed string) ([]gates.Resource, error) {
	name, qualifier, _ := strings.Cut(strings.ToLower(typed), ".")
	for _, inGroup := range []func(groupVersion, string) bool{inWholeGroup, inAbbreviatedGroup} {
		candidates := slices.DeleteFunc(slices.Clone(served), func(gv groupVersion) bool { return !inGroup(gv, qualifier) })
		first, stale := firstNamed(candidates, name)
		switch {
		case first.Resource != "":
			// A preferred group that is stale may have a resource of this name, and absent: would pass on the wrong one.
			if i := slices.IndexFunc(stale, func(gv string) bool { return !strings.HasPrefix(gv, first.Group+"/") }); i >= 0 {
				return nil, fmt.Errorf("discovery of %s is failing, so the name is ambiguous; write %s.%s", stale[i], first.Resource, first.Group)
			}
			return withNamesakes(first, candidates, name), nil
		case len(stale) > 0 && qualifier != "":
			return nil, fmt.Errorf("discovery of %s is failing", strings.Join(stale, ", "))
		case len(stale) > 0:
			return nil, fmt.Errorf("%w: %s (but discovery of %s is failing)", gates.ErrUnknownResource, typed, strings.Join(stale, ", "))
		}
	}
	return nil, fmt.Errorf("%w: %s", gates.ErrUnknownResource, typed)
}

// firstNamed also returns the stale group versions that it passed on the way.
func firstNamed(candidates []groupVersion, name string) (_ gates.Resource, stale []string) {
	for _, named := range []func(apidiscoveryv2.APIResourceDiscovery, string) bool{hasFullName, hasShortName} {
		stale = nil
		for _, gv := range candidates {
			i := slices.IndexFunc(gv.resources, func(r apidiscoveryv2.APIResourceDiscovery) bool { return named(r, name) })
			if gv.stale {
				stale = append(stale, gv.String())
			} else if i >= 0 {
				return gv.describe(gv.resources[i]), stale
			}
		}
	}
	return gates.Resource{}, stale
}

// withNamesakes includes what a stale group served when it last answered, as its objects may still be there.
func withNamesakes(first gates.Resource, candidates []groupVersion, name string) []gates.Resource {
	all := []gates.Resource{first}
	for _, gv := range candidates {
		for _, resource := range gv.resources {
			if (hasFullName(resource, name) || hasShortName(resource, name)) && !slices.ContainsFunc(all, gv.describe(resource).Is) {
				all = append(all, gv.describe(resource))
			}
		}
	}
	return all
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
