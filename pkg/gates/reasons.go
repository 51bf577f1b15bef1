package gates

// The reasons that several checks give, or that code tests for. Any other stands in its check.
// docs/kinds.md explains each.
const (
	reasonCELFalse                 = "CELFalse"
	reasonConditionNotMet          = "ConditionNotMet"
	reasonCrossNamespaceNotAllowed = "CrossNamespaceNotAllowed"
	reasonNoMatch                  = "NoMatch"
	reasonNoRoute                  = "NoRoute"
	reasonNotFound                 = "NotFound"
	reasonPodNotReady              = "PodNotReady"
	reasonReadNotAllowed           = "ReadNotAllowed"
	reasonReplicasUnavailable      = "ReplicasUnavailable"
	reasonRoutePending             = "RoutePending"
	reasonSecretsNotAllowed        = "SecretsNotAllowed"
	reasonStaleStatus              = "StaleStatus"
	reasonStillExists              = "StillExists"
	reasonStillTerminating         = "StillTerminating"
	reasonUnknownResource          = "UnknownResource"
	reasonWebhookCallFailed        = "WebhookCallFailed"
)
