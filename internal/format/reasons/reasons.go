// Package reasons has every reason that a requirement or an Event can show. Those of the pod's condition are in podstate.
//
// `make generate` turns the comments into docs/reference/reasons.md, so write them for users: what it means, then what
// to do. The first paragraph above a block is its heading.
package reasons

// Any requirement
const (
	// The object does not exist. Create it, or check its name and namespace.
	NotFound = "NotFound"
	// Nothing matches the selector. Check the labels and the namespace.
	NoMatch = "NoMatch"
	// The object is being deleted. Create it again.
	Terminating = "Terminating"
	// The status describes an older generation. Check that the controller runs.
	StaleStatus = "StaleStatus"
	// The cluster does not serve the resource. Install its CRD.
	UnknownResource = "UnknownResource"
	// A selector or CEL expression is invalid. Correct it.
	InvalidRequirement = "InvalidRequirement"
	// The pod requires itself or its own workload. Remove that requirement.
	SelfDependency = "SelfDependency"
	// The check depends on the pod's node, and runs after scheduling.
	NotScheduled = "NotScheduled"
	// A permission is missing. Grant the one that the message names.
	Forbidden = "Forbidden"
	// The API server rejected the credentials. Log in again.
	Unauthorized = "Unauthorized"
	// The connection failed. Check the kubeconfig and the network.
	APIServerUnreachable = "APIServerUnreachable"
	// The API server did not answer in time. Check its load.
	LookupTimedOut = "LookupTimedOut"
	// An API is unavailable. See `kubectl get apiservices`.
	DiscoveryFailed = "DiscoveryFailed"
	// Another read failed. The message has the error.
	LookupFailed = "LookupFailed"
	// The objects need too much memory. Raise the chart's `resources.limits.memory`.
	TooLarge = "TooLarge"
	// The injector's memory is full. Raise its limit, or require smaller sets.
	TooManyRequirements = "TooManyRequirements"
	// The check crashed. Report it, with the injector's log.
	InternalError = "InternalError"
	// readygate was uninstalled while the pod waited. Install it again, or run `kubectl ready release`.
	Uninstalled = "Uninstalled"
)

// What a pod may ask
//
// The hint has the command for an administrator to run.
const (
	// The pod's ServiceAccount may not read the target in another namespace.
	CrossNamespaceNotAllowed = "CrossNamespaceNotAllowed"
	// It may not read what `cel=` tests, or list Secrets.
	ReadNotAllowed = "ReadNotAllowed"
	// It may not ask what a user or group can do.
	ReviewNotAllowed = "ReviewNotAllowed"
	// The chart value `allowSecrets` is off.
	SecretsNotAllowed = "SecretsNotAllowed"
)

// Permissions
const (
	// Something in `can=` is not allowed. Grant it.
	PermissionDenied = "PermissionDenied"
	// No binding names the ServiceAccount. Bind it, or use `can=`.
	NoBinding = "NoBinding"
	// The binding's subject has another namespace. Correct it.
	WrongSubjectNamespace = "WrongSubjectNamespace"
	// The binding is being deleted. Create it again.
	BindingTerminating = "BindingTerminating"
	// The role has only `nonResourceURLs`. Use a ClusterRoleBinding.
	BindingGrantsNothing = "BindingGrantsNothing"
	// The binding's role does not exist. Create it.
	RoleNotFound = "RoleNotFound"
	// The role is being deleted. Create it again.
	RoleTerminating = "RoleTerminating"
	// The role has no rules. Add some.
	RoleEmpty = "RoleEmpty"
	// The aggregated role is empty. Label a ClusterRole for it.
	RoleNotAggregated = "RoleNotAggregated"
	// The authorizer has not seen the binding yet. Wait.
	NotYetAuthorized = "NotYetAuthorized"
	// One of the API servers has yet to learn of a change, or cannot be asked about a very new one. Wait.
	APIServerBehind = "APIServerBehind"
)

// CRDs, webhooks and APIServices
const (
	// The API server has not accepted the CRD yet. Wait.
	NotEstablished = "NotEstablished"
	// Another CRD uses one of its names. Rename one.
	NamesNotAccepted = "NamesNotAccepted"
	// The CRD does not serve that version. Upgrade it.
	VersionNotServed = "VersionNotServed"
	// Clients cannot find the resource yet. Wait.
	NotInDiscovery = "NotInDiscovery"
	// The CRD's conversion webhook does not work. See its pods.
	ConversionWebhookNotReady = "ConversionWebhookNotReady"
	// The webhook intercepts nothing. See its operator's log.
	NoRules = "NoRules"
	// `caBundle` is empty. Check whatever injects it.
	CABundleMissing = "CABundleMissing"
	// `caBundle` holds no PEM certificate. Check its encoding.
	CABundleInvalid = "CABundleInvalid"
	// The webhook's Service, or the gRPC service, is missing. Check the name.
	ServiceNotFound = "ServiceNotFound"
	// The webhook's Service is headless. Give it a cluster IP.
	HeadlessService = "HeadlessService"
	// The endpoints answer, but the Service does not. Check kube-proxy.
	ServiceUnreachable = "ServiceUnreachable"
	// An endpoint does not answer. Check the pod and NetworkPolicies.
	HandshakeTimedOut = "HandshakeTimedOut"
	// The webhook cannot be reached from here. Check from inside the cluster.
	NoRoute = "NoRoute"
	// The API server cannot call the webhook. Check its pods and path.
	WebhookCallFailed = "WebhookCallFailed"
	// The APIService is not Available. See its pods.
	NotAvailable = "NotAvailable"
)

// Services and workloads
const (
	// No running pod is behind the Service. Check its selector.
	NoEndpoints = "NoEndpoints"
	// No endpoint is ready. See the pods.
	EndpointsNotReady = "EndpointsNotReady"
	// Fewer than `min=` endpoints are ready. Scale up.
	TooFewEndpoints = "TooFewEndpoints"
	// The Service has no such port. Use its `port`, not its `targetPort`.
	PortNotFound = "PortNotFound"
	// The Service is node-local, and a node has no ready endpoint. See where its pods run.
	NoLocalEndpoint = "NoLocalEndpoint"
	// The Service is a DNS alias, without endpoints. Use `tcp:`.
	ExternalName = "ExternalName"
	// An endpoint or webhook is too new to be reachable everywhere. Wait.
	RoutePending = "RoutePending"
	// The workload wants no replicas. Scale it up.
	ScaledToZero = "ScaledToZero"
	// It wants fewer replicas than `min=`. Scale it up.
	TooFewReplicas = "TooFewReplicas"
	// Too few replicas are available. See the pods.
	ReplicasUnavailable = "ReplicasUnavailable"
	// Old pods remain. Wait, or accept them with `min=`.
	RolloutInProgress = "RolloutInProgress"
	// The rollout is paused. Resume it.
	RolloutPaused = "RolloutPaused"
	// The rollout is past its deadline. See the new pods.
	RolloutStalled = "RolloutStalled"
	// The update strategy is `OnDelete`. Delete the old pods.
	ManualUpdatePending = "ManualUpdatePending"
	// A pod is Ready, but has just crashed. See its log.
	RecentlyCrashed = "RecentlyCrashed"
	// The DaemonSet fits no node. Check its node selector and tolerations.
	NoEligibleNodes = "NoEligibleNodes"
	// The DaemonSet has no pod on this node. Check its tolerations.
	NoPodOnNode = "NoPodOnNode"
	// The pod is not Ready. See its Events and log.
	PodNotReady = "PodNotReady"
	// Too few matching pods are Ready. See the others.
	TooFewPodsReady = "TooFewPodsReady"
	// The pod has ended. To wait for finished work, use `job:`.
	PodFinished = "PodFinished"
)

// Jobs
const (
	// The Job has no pods yet. See its Events.
	JobNotStarted = "JobNotStarted"
	// The Job is suspended or queued. Resume it, or check the quota.
	JobSuspended = "JobSuspended"
	// The Job is running or retrying. See its log.
	JobIncomplete = "JobIncomplete"
	// The Job has failed. Fix it and create it again.
	JobFailed = "JobFailed"
	// The Job last ran before this rollout. Run it again.
	JobOfEarlierRelease = "JobOfEarlierRelease"
	// The Job last ran before this workload was installed. Run it again.
	JobOfEarlierInstall = "JobOfEarlierInstall"
	// The Job runs another image, despite `image=same`. Run it with the pod's.
	JobImageDiffers = "JobImageDiffers"
	// The pod has no such container. Correct `container=`.
	ContainerNotFound = "ContainerNotFound"
	// The pod's workload or ReplicaSet is gone. Delete the pod.
	OwnerNotFound = "OwnerNotFound"
	// The Job's ReadyRecord cannot be written. Check quotas and admission policies.
	NotRemembered = "NotRemembered"
)

// Other objects
const (
	// The ConfigMap or Secret lacks the key. Add it.
	KeyMissing = "KeyMissing"
	// The key's value is empty. Fill it in.
	KeyEmpty = "KeyEmpty"
	// The Certificate is not issued yet. Check its issuer.
	CertificateNotReady = "CertificateNotReady"
	// The object has no status. Check that its controller runs.
	NoStatus = "NoStatus"
	// The status shows work under way. Wait.
	InProgress = "InProgress"
	// The status shows a fault. Describe the object.
	Unhealthy = "Unhealthy"
	// The object has failed for good. Fix it and create it again.
	ObjectFailed = "ObjectFailed"
	// Its controller has given up. Describe the object.
	Stalled = "Stalled"
	// The object is paused or stopped. Resume it.
	Idle = "Idle"
	// readygate cannot tell whether the object works. Annotate it with `ready.io/ready-when`.
	NoReadinessRule = "NoReadinessRule"
	// `ready.io/ready-when` or `ready.io/failed-when` is invalid. Correct it.
	InvalidReadyWhen = "InvalidReadyWhen"
	// The object has no such condition. Check the spelling.
	ConditionMissing = "ConditionMissing"
	// The condition has another status. Describe the object.
	ConditionNotMet = "ConditionNotMet"
	// The expression is false. Compare it with the object.
	CELFalse = "CELFalse"
	// The expression cannot be evaluated. Guard unset fields with `has()`.
	CELError = "CELError"
	// The expression exceeds its cost limit. Simplify it.
	CELTooCostly = "CELTooCostly"
	// The Lease is free or has expired. Check its holder.
	LeaseNotHeld = "LeaseNotHeld"
	// The route has too many parents. Test it with `cel=`.
	TooManyParents = "TooManyParents"
	// The object that must be absent exists. Delete it.
	StillExists = "StillExists"
	// Its deletion has not finished. Check its finalizers.
	StillTerminating = "StillTerminating"
)

// Manifests, releases and namespaces
const (
	// The live object differs from the manifest. Apply the manifest.
	NotApplied = "NotApplied"
	// Helm is at work, or was interrupted. See `helm history`.
	ReleaseNotDeployed = "ReleaseNotDeployed"
	// The newest revision has failed. Upgrade or roll back.
	ReleaseFailed = "ReleaseFailed"
	// Helm's record is damaged or too large. Require the objects by name.
	ReleaseUnreadable = "ReleaseUnreadable"
	// The release has another version than `version=`. Upgrade it.
	VersionNotDeployed = "VersionNotDeployed"
	// The namespace has no workloads. Check its name.
	NoWorkloads = "NoWorkloads"
	// There is no object to wait for. Check the input.
	EmptySet = "EmptySet"
	// Everything is scaled to zero or suspended. Start something.
	AllIdle = "AllIdle"
	// Fewer than `min=` objects match. Create more.
	TooFewMatches = "TooFewMatches"
	// The set is too large. Split it.
	TooManyObjects = "TooManyObjects"
)

// Dry runs and `kubectl ready apply`
const (
	// The cluster does not serve the kind. Install its CRD.
	KindNotServed = "KindNotServed"
	// The namespace does not exist. Create it.
	NamespaceNotFound = "NamespaceNotFound"
	// The object needs a Namespace or CRD from the same input. Apply that first.
	NeedsObjectInFile = "NeedsObjectInFile"
	// Admission refused the object. The message says why.
	Denied = "Denied"
	// The object does not validate. Correct it.
	Invalid = "Invalid"
	// Another manager owns a field that the manifest sets. Remove the field, or pass `--force-conflicts`.
	Conflict = "Conflict"
	// A replaced pod of a webhook's server still answers. This passes when the pod has stopped.
	OldServerDraining = "OldServerDraining"
	// The request failed otherwise. The message has the error.
	RequestFailed = "RequestFailed"
)

// Network and TLS
const (
	// This check runs inside the pod. See the `readygate` container's log.
	InPodCheck = "InPodCheck"
	// DNS has no address. Check the name and its namespace.
	NameNotFound = "NameNotFound"
	// DNS gives another pod's address for this pod. Wait.
	StaleAddress = "StaleAddress"
	// DNS does not answer. Allow egress to port 53.
	DNSTimedOut = "DNSTimedOut"
	// The DNS query failed. Check the cluster's DNS.
	DNSFailed = "DNSFailed"
	// Nothing listens there. Check the port and the server.
	ConnectionRefused = "ConnectionRefused"
	// Packets are dropped. Check NetworkPolicies and firewalls.
	ConnectionTimedOut = "ConnectionTimedOut"
	// The connection failed otherwise. Check the address and routes.
	Unreachable = "Unreachable"
	// The server hung up. It may be starting, or expect TLS.
	ConnectionClosed = "ConnectionClosed"
	// The answer is late. See the server's log, or raise `attempt-timeout=`.
	ResponseTimedOut = "ResponseTimedOut"
	// The answer is invalid or too long. Check the port.
	BadResponse = "BadResponse"
	// The HTTP status does not pass. Check the path, or add `status=`.
	UnexpectedStatus = "UnexpectedStatus"
	// The body does not match. Check `contains=` or `matches=`.
	TextNotFound = "TextNotFound"
	// The redirect leaves the host or HTTPS. Name the final URL.
	RedirectRefused = "RedirectRefused"
	// The redirects do not end. Use another URL.
	TooManyRedirects = "TooManyRedirects"
	// The server does not speak TLS. Check the scheme.
	NotTLS = "NotTLS"
	// The TLS handshake failed. The server may want `cert=`.
	HandshakeFailed = "HandshakeFailed"
	// The certificate's CA is unknown. Add `ca=`, or correct `caBundle`.
	CertificateUntrusted = "CertificateUntrusted"
	// The certificate is not valid now. Renew it.
	CertificateExpired = "CertificateExpired"
	// Its validity has not begun. Check the clocks.
	CertificateNotYetValid = "CertificateNotYetValid"
	// The server's certificate has another name. Add `server-name=`.
	CertificateNameMismatch = "CertificateNameMismatch"
	// The webhook's certificate lacks its Service's name. Reissue it.
	CertificateWrongName = "CertificateWrongName"
)

// Databases and brokers
const (
	// The server is starting, recovering or stopping. Wait.
	Starting = "Starting"
	// The server is full, offline or cut off. See its log.
	NotServing = "NotServing"
	// Another protocol answers. Check the port and the scheme.
	WrongProtocol = "WrongProtocol"
	// The server wants TLS. Add `tls=true` or `ca=`.
	TLSRequired = "TLSRequired"
	// The login is wrong, missing or lacks a right. Check the credentials.
	LoginRefused = "LoginRefused"
	// The database or virtual host does not exist. Create it.
	DatabaseNotFound = "DatabaseNotFound"
	// The server has another role, such as replica. Check the address.
	WrongRole = "WrongRole"
	// The query gives an error. Try it by hand.
	QueryFailed = "QueryFailed"
	// The query returns nothing, false, 0 or null. Check the data.
	QueryFalse = "QueryFalse"
	// The Redis cluster is down. See `CLUSTER NODES`.
	ClusterDown = "ClusterDown"
	// The Sentinel does not know the master. Check `master=`.
	MasterNotFound = "MasterNotFound"
	// The Kafka topic does not exist. Create it.
	TopicNotFound = "TopicNotFound"
	// A Kafka partition has no leader. Check the brokers.
	NoLeader = "NoLeader"
	// The gRPC server has no health service. Use `service:`.
	NoHealthService = "NoHealthService"
	// The image has no drivers. Use `gate-protocols`.
	NoDriver = "NoDriver"
)

// Variables, files and commands
const (
	// A variable is unset or empty. Set it in the container.
	VariableUnset = "VariableUnset"
	// A value is invalid once variables are filled in. Correct it.
	InvalidValue = "InvalidValue"
	// A file is missing or unreadable. Check its mount and mode.
	FileUnreadable = "FileUnreadable"
	// A file is too large, or not valid PEM. Replace it.
	FileInvalid = "FileInvalid"
	// The `exec:` command failed. The log has its output.
	CommandFailed = "CommandFailed"
	// It did not end in time. Raise `attempt-timeout=`.
	CommandTimedOut = "CommandTimedOut"
	// The program is not in the image. Check its path.
	CommandNotFound = "CommandNotFound"
	// The program cannot be run. Make it executable.
	CommandNotStarted = "CommandNotStarted"
	// A cluster check reached the pod's gate. Recreate the pod.
	NotANetworkCheck = "NotANetworkCheck"
)

// Events and notes
//
// These do not block by themselves.
const (
	// Pods wait for each other. Remove one requirement, or release one pod.
	Deadlock = "Deadlock"
	// A required webhook was down when the pod was created. Recreate the pod.
	MutationMayBeMissing = "MutationMayBeMissing"
	// Several CRDs match, and all must hold. Write the full name.
	AmbiguousCRD = "AmbiguousCRD"
	// Several API groups have that resource. Add the group.
	AmbiguousResource = "AmbiguousResource"
	// The release was rolled back. Add `version=` to await the upgrade.
	RolledBack = "RolledBack"
	// A `--test` fits no object. Check its kind.
	UnusedTest = "UnusedTest"
	// The message names something that was not checked.
	NotChecked = "NotChecked"
	// These objects are idle, and were left out.
	NotWaitedFor = "NotWaitedFor"
	// The webhook is on the API server's loopback, so it was not called.
	NotDialled = "NotDialled"
	// You may not list pods, so the workload's status alone decided.
	PodsNotChecked = "PodsNotChecked"
	// readygate noted a Job's run, for pods that come after its deletion.
	Noted = "Noted"
)
