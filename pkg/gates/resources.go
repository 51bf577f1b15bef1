package gates

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/api/v1alpha1"
)

// Resource is an entry of discovery.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// The resources that checks know without discovery.
var (
	ServiceAccounts     = Namespaced("", "serviceaccounts", "ServiceAccount")
	Services            = Namespaced("", "services", "Service")
	Pods                = Namespaced("", "pods", "Pod")
	ConfigMaps          = Namespaced("", "configmaps", "ConfigMap")
	Secrets             = Namespaced("", "secrets", "Secret")
	Claims              = Namespaced("", "persistentvolumeclaims", "PersistentVolumeClaim")
	Events              = Namespaced("", "events", "Event")
	ReplicaSets         = Namespaced("apps", "replicasets", "ReplicaSet")
	ControllerRevisions = Namespaced("apps", "controllerrevisions", "ControllerRevision")
	CronJobs            = Namespaced("batch", "cronjobs", "CronJob")
	Deployments         = Namespaced("apps", "deployments", "Deployment")
	StatefulSets        = Namespaced("apps", "statefulsets", "StatefulSet")
	DaemonSets          = Namespaced("apps", "daemonsets", "DaemonSet")
	Jobs                = Namespaced("batch", "jobs", "Job")
	Certificates        = Namespaced("cert-manager.io", "certificates", "Certificate")
	EndpointSlices      = Namespaced("discovery.k8s.io", "endpointslices", "EndpointSlice")
	Roles               = Namespaced("rbac.authorization.k8s.io", "roles", "Role")
	RoleBindings        = Namespaced("rbac.authorization.k8s.io", "rolebindings", "RoleBinding")
	LocalAccessReviews  = Namespaced("authorization.k8s.io", "localsubjectaccessreviews", "LocalSubjectAccessReview")
	ReadyRecords        = Resource{GroupVersionResource: v1alpha1.Records, Kind: "ReadyRecord", Namespaced: true}

	Namespaces          = ClusterScoped("", "namespaces", "Namespace")
	ClusterRoles        = ClusterScoped("rbac.authorization.k8s.io", "clusterroles", "ClusterRole")
	ClusterRoleBindings = ClusterScoped("rbac.authorization.k8s.io", "clusterrolebindings", "ClusterRoleBinding")
	AccessReviews       = ClusterScoped("authorization.k8s.io", "subjectaccessreviews", "SubjectAccessReview")
	StorageClasses      = ClusterScoped("storage.k8s.io", "storageclasses", "StorageClass")
	CRDs                = ClusterScoped("apiextensions.k8s.io", "customresourcedefinitions", "CRD")
	APIServices         = ClusterScoped("apiregistration.k8s.io", "apiservices", "APIService")
	MutatingWebhooks    = ClusterScoped("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration")
	ValidatingWebhooks  = ClusterScoped("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration")

	Workloads = []Resource{Deployments, StatefulSets, DaemonSets, Jobs}
	Webhooks  = []Resource{MutatingWebhooks, ValidatingWebhooks}
)

// ClusterScoped describes a resource of version v1 that has no namespaces.
func ClusterScoped(group, resource, kind string) Resource {
	return Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, Kind: kind}
}

// Namespaced describes a resource of version v1 that has namespaces.
func Namespaced(group, resource, kind string) Resource {
	r := ClusterScoped(group, resource, kind)
	r.Namespaced = true
	return r
}

// Is ignores the version.
func (r Resource) Is(other Resource) bool { return r.GroupResource() == other.GroupResource() }

// The suffix alone does not tell: gateway.networking.k8s.io, for one, is a group of CRDs.
var builtInGroups = strings.Fields(`admissionregistration apiextensions apiregistration authentication authorization certificates
	coordination discovery events flowcontrol.apiserver internal.apiserver metrics networking node rbac.authorization resource
	scheduling storage storagemigration`)

// BuiltIn reports whether the resource is Kubernetes' own.
func (r Resource) BuiltIn() bool {
	name, ours := strings.CutSuffix(r.Group, ".k8s.io")
	return !strings.Contains(r.Group, ".") || ours && slices.Contains(builtInGroups, name)
}

// Ref names an object, or with no name all those in a namespace.
type Ref struct {
	Resource        Resource
	Namespace, Name string
}

// Ref ignores the namespace if the resource has none.
func (r Resource) Ref(namespace, name string) Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return Ref{r, namespace, name}
}

// Objects is the read of just this.
func (r Ref) Objects() Objects {
	return Objects{Resource: r.Resource.GroupVersionResource, Namespace: r.Namespace, Name: r.Name}
}

// Matching is the read of the objects beside this one that have some labels.
func (r Ref) Matching(selector string) Objects {
	return Objects{Resource: r.Resource.GroupVersionResource, Namespace: r.Namespace, Selector: selector}
}

// Need is for the object and so many of its pods.
func (r Ref) Need(pods int) Need {
	return Need{Kind: r.Resource.Kind, Namespace: r.Namespace, Name: r.Name, Pods: pods}
}

func (r Ref) String() string { return r.Resource.Kind + " " + JoinNonEmpty("/", r.Namespace, r.Name) }

// Kubectl returns a command that applies a verb to the object.
func (r Ref) Kubectl(verb string) string {
	return Kubectl(r.Namespace, verb, r.Resource.GroupResource().String(), r.Name)
}

// Describe returns the command that shows the object with its Events.
func (r Ref) Describe() string { return r.Kubectl("describe") }
