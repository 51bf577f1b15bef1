package gates

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"ready.io/readygate/internal/api/v1alpha1"
	"ready.io/readygate/pkg/requires"
)

// kind is a row of the table below. A check returns an error only when it
// could not look.
type kind struct {
	check func(*check, context.Context) (Result, error)
	// needs says what the check cannot pass without, for the search for deadlocks.
	needs func(*check, context.Context) []Need
	// public kinds may be asked about by any pod, in any namespace.
	public bool
	// target is the resource that the tenancy rules protect. It is empty for
	// kinds whose requirement names the resource.
	target Resource
}

var kinds = map[requires.Kind]kind{
	requires.RBAC:        {check: (*check).rbac, needs: (*check).needsTarget, target: serviceAccounts},
	requires.CRD:         {check: (*check).crd, needs: (*check).crdNeeds, public: true},
	requires.Webhook:     {check: (*check).webhook, needs: (*check).webhookNeeds, public: true},
	requires.APIService:  {check: (*check).apiService, needs: (*check).apiServiceNeeds, public: true},
	requires.Service:     {check: (*check).service, needs: (*check).serviceNeeds, public: true, target: services},
	requires.Deployment:  {check: (*check).deployment, needs: (*check).needsPods, target: deployments},
	requires.StatefulSet: {check: (*check).statefulSet, needs: (*check).needsPods, target: statefulSets},
	requires.DaemonSet:   {check: (*check).daemonSet, needs: (*check).needsPods, target: daemonSets},
	requires.Pod:         {check: (*check).pod, needs: (*check).needsPods, target: pods},
	requires.Job:         {check: (*check).job, needs: (*check).needsPods, target: jobs},
	requires.ConfigMap:   {check: (*check).hasKeys, needs: (*check).needsTarget, target: configMaps},
	requires.Secret:      {check: (*check).hasKeys, needs: (*check).needsTarget, target: secrets},
	requires.Certificate: {check: (*check).certificate, needs: (*check).needsTarget, target: certificates},
	requires.Object:      {check: (*check).object, needs: (*check).objectNeeds},
	requires.Absent:      {check: (*check).absent},
	requires.Namespace:   {check: (*check).wholeNamespace, target: deployments},
	requires.Helm:        {check: (*check).helmRelease, target: secrets},
	requires.Manifest:    {check: (*check).manifest},
}

// ownKinds has the requirement by which an object works, for the resources that have one of their own.
var ownKinds = map[schema.GroupResource]requires.Requirement{
	crds.GroupResource():               {Kind: requires.CRD},
	mutatingWebhooks.GroupResource():   {Kind: requires.Webhook, Webhook: requires.WebhookOptions{Type: "mutating"}},
	validatingWebhooks.GroupResource(): {Kind: requires.Webhook, Webhook: requires.WebhookOptions{Type: "validating"}},
	apiServices.GroupResource():        {Kind: requires.APIService},
	deployments.GroupResource():        {Kind: requires.Deployment},
	statefulSets.GroupResource():       {Kind: requires.StatefulSet},
	daemonSets.GroupResource():         {Kind: requires.DaemonSet},
	jobs.GroupResource():               {Kind: requires.Job},
	pods.GroupResource():               {Kind: requires.Pod},
	configMaps.GroupResource():         {Kind: requires.ConfigMap},
	secrets.GroupResource():            {Kind: requires.Secret},
	certificates.GroupResource():       {Kind: requires.Certificate},
}

// clusterKinds name something that has no namespace.
var clusterKinds = []requires.Kind{requires.CRD, requires.Webhook, requires.APIService}

var (
	serviceAccounts     = namespaced("", "serviceaccounts", "ServiceAccount")
	services            = namespaced("", "services", "Service")
	pods                = namespaced("", "pods", "Pod")
	configMaps          = namespaced("", "configmaps", "ConfigMap")
	secrets             = namespaced("", "secrets", "Secret")
	claims              = namespaced("", "persistentvolumeclaims", "PersistentVolumeClaim")
	events              = namespaced("", "events", "Event")
	replicaSets         = namespaced("apps", "replicasets", "ReplicaSet")
	controllerRevisions = namespaced("apps", "controllerrevisions", "ControllerRevision")
	cronJobs            = namespaced("batch", "cronjobs", "CronJob")
	deployments         = namespaced("apps", "deployments", "Deployment")
	statefulSets        = namespaced("apps", "statefulsets", "StatefulSet")
	daemonSets          = namespaced("apps", "daemonsets", "DaemonSet")
	jobs                = namespaced("batch", "jobs", "Job")
	certificates        = namespaced("cert-manager.io", "certificates", "Certificate")
	endpointSlices      = namespaced("discovery.k8s.io", "endpointslices", "EndpointSlice")
	roles               = namespaced("rbac.authorization.k8s.io", "roles", "Role")
	roleBindings        = namespaced("rbac.authorization.k8s.io", "rolebindings", "RoleBinding")

	readyRecords       = Resource{GroupVersionResource: v1alpha1.Records, Kind: "ReadyRecord", Namespaced: true}
	localAccessReviews = namespaced("authorization.k8s.io", "localsubjectaccessreviews", "LocalSubjectAccessReview")

	namespaces          = clusterScoped("", "namespaces", "Namespace")
	clusterRoles        = clusterScoped("rbac.authorization.k8s.io", "clusterroles", "ClusterRole")
	clusterRoleBindings = clusterScoped("rbac.authorization.k8s.io", "clusterrolebindings", "ClusterRoleBinding")
	accessReviews       = clusterScoped("authorization.k8s.io", "subjectaccessreviews", "SubjectAccessReview")
	storageClasses      = clusterScoped("storage.k8s.io", "storageclasses", "StorageClass")
	crds                = clusterScoped("apiextensions.k8s.io", "customresourcedefinitions", "CRD")
	apiServices         = clusterScoped("apiregistration.k8s.io", "apiservices", "APIService")
	mutatingWebhooks    = clusterScoped("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration")
	validatingWebhooks  = clusterScoped("admissionregistration.k8s.io", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration")
)

func clusterScoped(group, resource, kind string) Resource {
	return Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}, Kind: kind}
}

func namespaced(group, resource, kind string) Resource {
	r := clusterScoped(group, resource, kind)
	r.Namespaced = true
	return r
}

// ref names an object, or with no name all those in a namespace.
type ref struct {
	resource        Resource
	namespace, name string
}

func (r Resource) ref(namespace, name string) ref {
	if !r.Namespaced {
		namespace = ""
	}
	return ref{r, namespace, name}
}

func (r ref) objects() Objects {
	return Objects{Resource: r.resource.GroupVersionResource, Namespace: r.namespace, Name: r.name}
}

func (r ref) String() string {
	if r.namespace == "" {
		return r.resource.Kind + " " + r.name
	}
	return r.resource.Kind + " " + r.namespace + "/" + r.name
}

// kubectl returns a command that applies a verb to the object.
func (r ref) kubectl(verb string) string {
	return command("kubectl", inNamespace(r.namespace), []string{verb, r.resource.GroupResource().String(), r.name})
}
