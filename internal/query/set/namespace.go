package set

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/internal/owner"
	"ready.io/readygate/internal/query/part"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/api"
	"ready.io/readygate/pkg/gates/kinds"
	"ready.io/readygate/pkg/requires"
)

// Namespace returns the part for a namespace's workloads, and for the webhooks and APIs that are served from it.
func Namespace(t gates.Target) part.Part {
	return part.Part{Key: part.KeyOf("namespace", t), Kind: t.Kind, Join: join,
		Step: func(context.Context, gates.Reader) (gates.Result, []part.Part) {
			own := gates.Holds()
			var parts []part.Part
			for _, l := range workloadsIn(t) {
				own.Children = append(own.Children, gates.Child{Requirement: kinds.Spell(kinds.AsOwnKind(l.Target))})
				parts = append(parts, l.part(part.KeyOf("in namespace", l.Target)))
			}
			own.Children = append(own.Children, gates.Child{Requirement: "namespace:" + t.Object.Namespace})
			return own, append(parts, servers(t))
		},
	}
}

// byDefault is the target of an object that is judged as object: with no test judges it.
func byDefault(object gates.Ref, settings gates.Settings) gates.Target {
	r := requires.Requirement{Kind: requires.Object, Resource: object.Resource.GroupResource().String()}
	return gates.Target{Requirement: r, Object: object, Settings: settings}
}

func workloadsIn(t gates.Target) (lists []list) {
	for _, resource := range gates.Workloads {
		l := every(byDefault(resource.Ref(t.Object.Namespace, requires.Every), t.Settings))
		anyMatch := l.choose
		l.choose = func(m member, metadata *metav1.PartialObjectMetadata, item []byte) (member, bool) {
			hook := hooks.Read(metadata.Annotations)
			if resource == gates.Jobs && hook.IsHook() {
				m.role = hookInNamespace{}
			}
			m, counts := anyMatch(m, metadata, item)
			return m, counts && !hook.NeverDeployed() && owner.Controller(metadata.OwnerReferences).Kind != gates.CronJobs.Kind
		}
		lists = append(lists, l)
	}
	return lists
}

func servers(t gates.Target) part.Part {
	return part.Part{Key: part.KeyOf("servers", t), Kind: t.Kind, Join: join,
		Step: func(ctx context.Context, reader gates.Reader) (gates.Result, []part.Part) {
			served, err := api.ServedFrom(ctx, reader, t.Object.Namespace)
			if err != nil {
				return gates.Explain(err), nil
			}
			own := gates.Result{State: gates.Ready, Children: []gates.Child{}}
			var parts []part.Part
			for _, r := range served {
				server := kinds.AsOwnKind(byDefault(r, t.Settings))
				own.Children, parts = append(own.Children, member{Target: server}.placeholder()), append(parts, part.Check(server))
			}
			return own, parts
		},
	}
}
