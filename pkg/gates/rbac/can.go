package rbac

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"ready.io/readygate/internal/sanitize"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/requires"
)

// Requests returns what can= asks about. Notes tell of a resource's namesakes, on which it asks for nothing:
// the subject has no reason to hold rights there.
func Requests(ctx context.Context, reader gates.Reader, t gates.Target) (requests []gates.Permission, notes []gates.Note, _ error) {
	for _, wanted := range t.RBAC.Can {
		add := func(verb string, resource gates.Resource) {
			requests = append(requests, request(verb, resource, wanted.Subresource, namespaceOf(t), t.RBAC.ResourceName))
		}
		rest := wanted
		rest.Verbs = nil
		for _, verb := range wanted.Verbs {
			if identity, found := impersonatedIdentity(verb, wanted.Resource); found {
				add(verb, identity)
			} else {
				rest.Verbs = append(rest.Verbs, verb)
			}
		}
		if len(rest.Verbs) == 0 {
			continue
		}
		named, err := resolveForReview(ctx, reader, rest)
		if err != nil {
			return nil, nil, err
		}
		notes = append(notes, named.Notes()...)
		for _, verb := range rest.Verbs {
			add(verb, named.Resource)
		}
	}
	return requests, notes, nil
}

func namespaceOf(t gates.Target) string {
	if t.RBAC.In == requires.Every {
		return metav1.NamespaceAll
	}
	return cmp.Or(t.RBAC.In, t.Object.Namespace)
}

func (c check) can(ctx context.Context, s Subject) (gates.Result, error) {
	requests, notes, err := Requests(ctx, c.reader, c.Target)
	if err != nil {
		return gates.Result{}, err
	}
	result, err := c.allowsAll(ctx, s, namespaceOf(c.Target), requests)
	result.Notes = notes
	return result, err
}

// permissionID names, to the reader, the change that grants all that can= asks for.
const permissionID = "permission"

func (c check) allowsAll(ctx context.Context, s Subject, namespace string, requests []gates.Permission) (gates.Result, error) {
	denied, err := c.denied(ctx, s, requests)
	if err != nil {
		return gates.Result{}, err
	}
	if len(denied) > 0 {
		c.reader.LastSeen(permissionID, "denied")
		return gates.Waits("PermissionDenied", "%s may not %s", s, sanitize.FirstFew(joinVerbs(denied), ", nor ")).
			WithHint("Its binding or an aggregated rule may be still to come. See what it has: %s",
				gates.Kubectl(namespace, append([]string{"auth", "can-i", "--list"}, s.impersonation()...)...)), nil
	}
	grants, err := c.likelyGrants(ctx, s, namespace)
	if err != nil {
		return gates.Result{}, err
	}
	uids := make([]types.UID, len(grants))
	for i, grant := range grants {
		uids[i] = grant.GetUID()
	}
	everywhere, err := c.allowedEverywhere(ctx, s, namespace, requests, grants)
	return gates.AllOf(gates.Holds(uids...), everywhere), err
}

func (c check) denied(ctx context.Context, s Subject, requests []gates.Permission) (denied []gates.Permission, _ error) {
	for _, p := range requests {
		switch allowed, err := c.allows(ctx, s, p); {
		case err != nil:
			return nil, err
		case !allowed:
			denied = append(denied, p)
		}
	}
	return denied, nil
}

// allowedEverywhere asks the API servers however old the grants are, since no review says which of them counted.
func (c check) allowedEverywhere(ctx context.Context, s Subject, namespace string, requests []gates.Permission, grants []metav1.Object) (gates.Result, error) {
	change := gates.Change{What: "the last grant to " + s.String(), ID: permissionID}
	result, fromAll := gates.AskEachServer(ctx, c.reader, func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		denied, err := check{server, c.Target}.denied(ctx, s, requests)
		return change.Known(len(denied) == 0), err
	})
	if result.State != gates.Ready || fromAll {
		return result, nil
	}
	for _, group := range s.sharedGroups {
		shared, err := c.likelyGrants(ctx, userOrGroup("group", group), namespace)
		if err != nil {
			return gates.Result{}, err
		}
		grants = append(grants, shared...)
	}
	if wasDenied := c.reader.LastSeen(permissionID, "") != ""; !wasDenied {
		change.Age = gates.AgeOf(c.reader, grants...)
	}
	return change.HasSpread(c.reader), nil
}

// joinVerbs describes neighbours that differ only in their verb as one.
func joinVerbs(all []gates.Permission) (texts []string) {
	var last gates.Permission
	for _, p := range all {
		verbs := last.Verb
		last.Verb = p.Verb
		if last == p {
			p.Verb, texts = verbs+","+p.Verb, texts[:len(texts)-1]
		}
		last, texts = p, append(texts, p.String())
	}
	return texts
}

// likelyGrants decides nothing: it reads the subject's bindings and roles so
// that they are watched and are evidence, or stable-for would miss a permission
// that flaps between two reviews. A caller who may not read them goes without.
func (c check) likelyGrants(ctx context.Context, s Subject, namespace string) (grants []metav1.Object, _ error) {
	var granted []gates.Ref
	err := c.eachBinding(ctx, s, namespace, func(b *binding) {
		if b.names(s) || b.namesGroupOf(s) {
			grants, granted = append(grants, &b.ObjectMeta), append(granted, b.role())
		}
	})
	for i := 0; err == nil && i < len(granted); i++ {
		var role metav1.PartialObjectMetadata
		_, err = gates.Get(ctx, c.reader, granted[i], &role)
		grants = append(grants, &role)
	}
	if apierrors.IsForbidden(err) {
		return grants, nil
	}
	return grants, err
}
