package set

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/hooks"
	"ready.io/readygate/pkg/gates"
	"ready.io/readygate/pkg/gates/object/readiness"
	"ready.io/readygate/pkg/requires"
)

// declared is what matters of one object of a manifest or a release.
type declared struct {
	objectName
	// unsought says why the object is not looked for at all.
	unsought string
	role     role
	manifest []byte
	hasRule  bool // in its annotations
	hasTTL   bool

	podLabels labels.Set       // of a workload
	selector  labels.Set       // of a Service
	subjects  []rbacv1.Subject // of a binding
	servers   []gates.Ref      // the Services that the hooks of a webhook configuration call
}

type objectName struct {
	schema.GroupKind
	namespace, name string // with no namespace if the object names none
}

func (n objectName) is(r gates.Resource) bool { return n.Group == r.Group && n.Kind == r.Kind }

// describe takes JSON. Fields of an unexpected type count as missing.
func describe(object []byte) (declared, hooks.Hook) {
	var o struct {
		metav1.TypeMeta
		Metadata struct {
			Name, GenerateName, Namespace string
			Annotations                   map[string]string
		}
		Subjects []rbacv1.Subject
		Webhooks []struct {
			ClientConfig struct {
				Service struct{ Namespace, Name string }
			}
		}
		Spec struct {
			Type                    string
			TTLSecondsAfterFinished *int64
			Selector                labels.Set
			Template                struct{ Metadata struct{ Labels labels.Set } }
		}
	}
	_ = json.Unmarshal(object, &o)
	d := declared{
		objectName: objectName{o.GroupVersionKind().GroupKind(), o.Metadata.Namespace, o.Metadata.Name},
		hasRule:    readiness.HasOwnRule(o.Metadata.Annotations),
	}
	switch {
	case d.name == "":
		d.name, d.unsought = o.Metadata.GenerateName, "has a generated name"
	case d.name == requires.Every || d.namespace == requires.Every:
		d.unsought = "has a name that would stand for other objects"
	case d.is(gates.Jobs):
		d.hasTTL = o.Spec.TTLSecondsAfterFinished != nil
	case d.is(gates.Deployments), d.is(gates.StatefulSets), d.is(gates.DaemonSets):
		d.podLabels = o.Spec.Template.Metadata.Labels
	case d.is(gates.Services) && o.Spec.Type != "ExternalName":
		d.selector = o.Spec.Selector
	case d.is(gates.RoleBindings), d.is(gates.ClusterRoleBindings):
		d.subjects = o.Subjects
	case slices.ContainsFunc(gates.Webhooks, d.is):
		for _, hook := range o.Webhooks {
			d.servers = append(d.servers, gates.Services.Ref(hook.ClientConfig.Service.Namespace, hook.ClientConfig.Service.Name))
		}
	}
	return d, hooks.Read(o.Metadata.Annotations)
}

// typed is the kind as discovery takes it.
func (n objectName) typed() string { return n.Kind + "." + cmp.Or(n.Group, "v1") }

func (n objectName) isMeantBy(test requires.Requirement) bool {
	name, group, _ := strings.Cut(strings.ToLower(test.Resource), ".")
	plural, _ := meta.UnsafeGuessKindToResource(n.WithVersion(""))
	return (strings.EqualFold(name, n.Kind) || name == plural.Resource) && (group == "" || group == n.Group)
}
