package requires

import (
	"slices"
	"strings"
)

// Kind is the word before a requirement's colon.
type Kind string

// The kinds, each in its canonical spelling.
const (
	RBAC        Kind = "rbac"
	CRD         Kind = "crd"
	Webhook     Kind = "webhook"
	APIService  Kind = "apiservice"
	Service     Kind = "service"
	Deployment  Kind = "deployment"
	StatefulSet Kind = "statefulset"
	DaemonSet   Kind = "daemonset"
	Pod         Kind = "pod"
	Job         Kind = "job"
	ConfigMap   Kind = "configmap"
	Secret      Kind = "secret"
	Certificate Kind = "certificate"
	Object      Kind = "object"
	Absent      Kind = "absent"
	TCP         Kind = "tcp"
	DNS         Kind = "dns"
	HTTP        Kind = "http"
	HTTPS       Kind = "https"
	DryRun      Kind = "dryrun"
	Postgres    Kind = "postgres"
	MySQL       Kind = "mysql"
	Redis       Kind = "redis"
	RedisTLS    Kind = "rediss"
	MongoDB     Kind = "mongodb"
	MongoDBSRV  Kind = "mongodb+srv"
	AMQP        Kind = "amqp"
	AMQPTLS     Kind = "amqps"
	Kafka       Kind = "kafka"
	GRPC        Kind = "grpc"
	GRPCTLS     Kind = "grpcs"
	Exec        Kind = "exec"
	Namespace   Kind = "namespace"
	Helm        Kind = "helm"
	Manifest    Kind = "manifest"
)

// kind is the grammar of one Kind.
type kind struct {
	name    Kind
	aliases []string // kubectl's plurals and short names
	target  target
	options options
	// check refuses options that are each valid but do not go together.
	check           func(Requirement) error
	inPod           bool
	needsDriver     bool
	commandLineOnly bool
	// isSet kinds stand for many objects. In a comment or in free text their names are only words.
	isSet bool
	// textAfterComma is set only by asStored.
	textAfterComma []string
}

var kinds = withOnce([]kind{
	{name: RBAC, target: accountTarget, options: options{subjectOption, canOption, nameOption, scopeOption}, check: checkRBAC},
	{name: CRD, aliases: []string{"crds", "customresourcedefinition", "customresourcedefinitions"}, target: crdTarget, options: options{probeOption}},
	{name: Webhook, aliases: []string{"webhooks"}, target: webhookTarget, options: options{typeOption, probeOption, onMissedOption}},
	{name: APIService, aliases: []string{"apiservices"}, target: apiServiceTarget},
	{name: Service, aliases: []string{"services", "svc"}, target: serviceTarget, options: options{minOption, portOption}},
	{name: Deployment, aliases: []string{"deployments", "deploy"}, target: workloadTarget, options: workloadOptions},
	{name: StatefulSet, aliases: []string{"statefulsets", "sts"}, target: workloadTarget, options: workloadOptions},
	{name: DaemonSet, aliases: []string{"daemonsets", "ds"}, target: workloadTarget, options: slices.Concat(workloadOptions, options{nodeOption}), check: checkDaemonSet},
	{name: Pod, aliases: []string{"pods", "po"}, target: orEvery(selectableTarget), options: options{selectorOption, inOption, minOrAllOption}, check: checkPod},
	{name: Job, aliases: []string{"jobs"}, target: orEvery(selectableTarget), options: options{selectorOption, inOption, minMatchesOption, onFailureOption, imageOption, containerOption}, check: checkJob},
	{name: ConfigMap, aliases: []string{"configmaps", "cm"}, target: namedTarget, options: options{keyOption}},
	{name: Secret, aliases: []string{"secrets"}, target: namedTarget, options: options{keyOption}},
	{name: Certificate, aliases: []string{"certificates", "cert", "certs"}, target: namedTarget},
	{name: Object, aliases: []string{"objects"}, target: orEvery(objectTarget), check: checkObject,
		options: options{conditionOption, celOption, existsOption, generationOption, selectorOption, inOption, minMatchesOption, onFailureOption}},
	{name: Absent, target: orEvery(objectTarget), options: options{selectorOption, inOption}},
	{name: Namespace, aliases: []string{"namespaces", "ns"}, target: namespaceTarget, options: options{setFailureOption}, isSet: true},
	{name: Helm, target: releaseTarget, options: options{versionOption, setFailureOption}, isSet: true},
	{name: Manifest, target: pathTarget, options: options{recursiveOption, kustomizeOption, setFailureOption}, check: checkManifest, isSet: true, commandLineOnly: true},
	{name: TCP, target: tcpTarget, options: options{attemptTimeoutOption, containerOption}, inPod: true},
	{name: DNS, target: dnsTarget, options: options{attemptTimeoutOption, containerOption}, inPod: true},
	{name: HTTP, target: urlTarget, options: httpOptions, check: checkHTTP, inPod: true},
	{name: HTTPS, target: urlTarget, options: httpOptions, check: checkHTTP, inPod: true},
	server(Postgres, sqlOptions, "postgresql"),
	server(MySQL, sqlOptions, "mariadb"),
	server(Redis, redisOptions, "valkey"),
	server(RedisTLS, redisOptions, "valkeys"),
	server(MongoDB, mongoOptions),
	server(MongoDBSRV, mongoOptions),
	server(AMQP, amqpOptions),
	server(AMQPTLS, amqpOptions),
	server(Kafka, kafkaOptions),
	server(GRPC, grpcOptions),
	server(GRPCTLS, grpcOptions),
	{name: Exec, target: commandTarget, options: options{attemptTimeoutOption, containerOption}, inPod: true},
	{name: DryRun, target: fileTarget, commandLineOnly: true},
})

// withOnce gives once= to every kind that the controller checks.
func withOnce(all []kind) []kind {
	for i, k := range all {
		if !k.inPod && !k.commandLineOnly {
			all[i].options = slices.Concat(k.options, options{onceOption})
		}
	}
	return all
}

var (
	workloadTarget  = orEvery(namedTarget)
	workloadOptions = options{selectorOption, inOption, minOption, onFailureOption}
)

// server is the grammar of a database or broker.
func server(name Kind, all options, aliases ...string) kind {
	return kind{name: name, aliases: aliases, target: serverTarget, options: all, check: checkCredentials, inPod: true, needsDriver: true}
}

// mayStart reports whether text after the kind's name and colon could be its target. The names of servers
// are common in comments and in contains=, as in "redis:up", where they are only text.
func (k *kind) mayStart(target string) bool {
	switch {
	case k.needsDriver:
		return strings.HasPrefix(target, "//") || strings.HasPrefix(target, "$(")
	case k.name == Exec:
		return strings.IndexAny(target, `"'“‘/`) == 0
	}
	return true
}

// Kinds lists every kind.
func Kinds() []Kind {
	all := make([]Kind, len(kinds))
	for i := range kinds {
		all[i] = kinds[i].name
	}
	return all
}

// kindNamed accepts any letter case and any alias. It returns nil for an unknown word.
func kindNamed(word string) *kind {
	word = strings.ToLower(word)
	for i := range kinds {
		if k := &kinds[i]; word == string(k.name) || slices.Contains(k.aliases, word) {
			return k
		}
	}
	return nil
}

func checkRBAC(r Requirement) error {
	switch {
	case len(r.RBAC.Can) > 0:
	case r.RBAC.Subject != "":
		return problem("say what the " + r.RBAC.Subject + " must be allowed; add can=VERBS:RESOURCE")
	case r.RBAC.ResourceName != "":
		return problem("name= says which object can= is about; add can=VERBS:RESOURCE")
	case r.RBAC.In != "":
		return problem("in= says where can= must be allowed; add can=VERBS:RESOURCE, or write rbac:NAMESPACE/" + r.Name + " for an account elsewhere")
	}
	return nil
}

func checkDaemonSet(r Requirement) error {
	if r.SameNode && r.Min > 0 {
		return problem("node=same is about one pod and min= about all nodes; keep one, or write two requirements")
	}
	if r.SameNode && r.Once {
		return problem("once=true would let one node's pod count for every node; remove it, or node=same")
	}
	return nil
}

func checkJob(r Requirement) error {
	switch {
	case r.Container != "" && !r.SameImage:
		return problem("container= chooses the container whose image is compared with the Job's; add image=same")
	case (r.SameImage || r.Once) && r.Name == Every:
		return problem("image=same and once=true go with a name or a selector; write job:LABEL=VALUE")
	}
	return nil
}

func checkPod(r Requirement) error {
	if r.Selector == "" && r.Name != Every && r.Min > 1 {
		return problem("a name matches one pod, so this min= could never hold; use a selector, such as pod:app=" + r.Name)
	}
	return nil
}

func checkObject(r Requirement) error {
	const choices = `condition=TYPE[=STATUS], cel="EXPRESSION" or exists=true`
	tests := 0
	for _, given := range []bool{r.Test.Condition != "", r.Test.CEL != "", r.Test.Exists} {
		if given {
			tests++
		}
	}
	if tests > 1 {
		return problem("object: takes only one of " + choices + "; write a requirement for each")
	}
	return nil
}
