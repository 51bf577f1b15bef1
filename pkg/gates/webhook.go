package gates

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// hook and configuration hold what the mutating and validating types share.
type hook struct {
	Name              string                           `json:"name"`
	ClientConfig      admissionv1.WebhookClientConfig  `json:"clientConfig"`
	Rules             []admissionv1.RuleWithOperations `json:"rules"`
	FailurePolicy     admissionv1.FailurePolicyType    `json:"failurePolicy"`
	TimeoutSeconds    int32                            `json:"timeoutSeconds"`
	NamespaceSelector *metav1.LabelSelector            `json:"namespaceSelector"`
	ObjectSelector    *metav1.LabelSelector            `json:"objectSelector"`
	MatchConditions   []admissionv1.MatchCondition     `json:"matchConditions"`
	in                *configuration
}

type configuration struct {
	metav1.ObjectMeta `json:"metadata"`
	Hooks             []hook `json:"webhooks"`
	resource          Resource
}

func (config *configuration) ref() ref { return config.resource.ref("", config.Name) }

// eachConfiguration leaves out most of those that do not mention a name.
func (c *check) eachConfiguration(ctx context.Context, resource Resource, name string, visit func(*configuration)) error {
	return listIf(ctx, c, resource.ref("", "").objects(), mayMention(name), func(config *configuration) {
		config.resource = resource
		for i := range config.Hooks {
			config.Hooks[i].in = config
		}
		visit(config)
	})
}

func (c *check) webhook(ctx context.Context) (Result, error) {
	matches, err := c.matchingHooks(ctx)
	var result Result
	if err == nil {
		result, err = c.hooksWork(ctx, matches)
	}
	result.MutatesPods = slices.ContainsFunc(matches, func(m *configuration) bool {
		return m.resource == mutatingWebhooks && slices.ContainsFunc(m.Hooks, hook.interceptsNewPods)
	})
	return result, err
}

// matchingHooks returns configurations cut down to the hooks that the name means.
func (c *check) matchingHooks(ctx context.Context) ([]*configuration, error) {
	resources := []Resource{mutatingWebhooks, validatingWebhooks}
	switch c.r.Webhook.Type {
	case "mutating":
		resources = resources[:1]
	case "validating":
		resources = resources[1:]
	}
	var matches []*configuration
	for _, resource := range resources {
		err := c.eachConfiguration(ctx, resource, c.r.Name, func(config *configuration) {
			if config.Name != c.r.Name {
				config.Hooks = slices.DeleteFunc(config.Hooks, func(h hook) bool { return h.Name != c.r.Name })
			}
			if config.Name == c.r.Name || len(config.Hooks) > 0 {
				matches = append(matches, config)
			}
		})
		if err != nil {
			return matches, err
		}
	}
	return matches, nil
}

func (c *check) hooksWork(ctx context.Context, matches []*configuration) (Result, error) {
	if len(matches) == 0 {
		what := "webhook"
		if c.r.Webhook.Type != "" {
			what = c.r.Webhook.Type + " webhook"
		}
		return suggest(waiting(reasonNotFound, "no %s or configuration has this name", what).
			withHint("Install it, or check the name with: kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations"), c.r.Name, c.hookNames(ctx)), nil
	}
	var parts []Result
	var byServer [][]hook // an operator often has dozens of hooks on one
	for _, config := range matches {
		if config.DeletionTimestamp != nil {
			parts = append(parts, terminating(config.ref()))
			continue
		}
		if len(config.Hooks) == 0 {
			parts = append(parts, noRules(config.ref().String()))
		}
		parts = append(parts, ready(config.UID))
		if c.r.Webhook.RefuseIfMissed {
			parts = append(parts, c.isLoaded(config))
		}
		for _, h := range config.Hooks {
			switch i := slices.IndexFunc(byServer, func(hooks []hook) bool { return h.sharesServer(hooks[0]) }); {
			case len(h.Rules) == 0:
				parts = append(parts, noRules("hook "+h.Name))
			case i < 0:
				byServer = append(byServer, []hook{h})
			default:
				byServer[i] = append(byServer[i], h)
			}
		}
	}
	for _, hooks := range byServer {
		result, err := c.serverOfHooksWorks(ctx, hooks)
		if err != nil {
			return Result{}, err
		}
		parts = append(parts, result)
	}
	return AllOf(parts...), nil
}

func (c *check) hookNames(ctx context.Context) (names []string) {
	for _, resource := range []Resource{mutatingWebhooks, validatingWebhooks} {
		if !c.forPod && !c.inSet() { // for many pods, decoding every configuration costs too much
			_ = c.eachConfiguration(ctx, resource, "", func(config *configuration) {
				for _, h := range config.Hooks {
					names = append(names, config.Name, h.Name)
				}
			})
		}
	}
	return names
}

func (c *check) serverOfHooksWorks(ctx context.Context, hooks []hook) (Result, error) {
	h := hooks[0]
	result, err := c.serverWorks(ctx, h.ClientConfig, hooks)
	if result.Reason == reasonWebhookCallFailed {
		return result, err // it names the hook that was called
	}
	if result.State != Ready && h.FailurePolicy == admissionv1.Ignore {
		result.Message += "; its failurePolicy is Ignore, so requests succeed without it"
	}
	if h.Name != c.r.Name {
		result = about("hook "+h.Name, result)
	}
	return result, err
}

// longestIgnoredCall is how long the API server may wait in vain for these hooks, and then admit a pod without them.
func longestIgnoredCall(hooks []hook) (longest time.Duration) {
	for _, h := range hooks {
		if h.FailurePolicy == admissionv1.Ignore {
			longest = max(longest, time.Duration(h.TimeoutSeconds)*time.Second)
		}
	}
	return longest
}

func noRules(subject string) Result {
	return waiting("NoRules", "%s has no rules, so it intercepts nothing", subject).
		withHint("Some operators add the rules once they run; see the operator's log.")
}

func (h hook) sharesServer(other hook) bool {
	return serverAddress(h.ClientConfig) == serverAddress(other.ClientConfig) && slices.Equal(h.ClientConfig.CABundle, other.ClientConfig.CABundle)
}

func interceptsCreation(rule admissionv1.RuleWithOperations) bool {
	return containsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll)
}

func (h hook) interceptsCreation() bool { return slices.ContainsFunc(h.Rules, interceptsCreation) }

func (h hook) interceptsNewPods() bool {
	return slices.ContainsFunc(h.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return interceptsCreation(rule) && containsAny(rule.APIGroups, "", "*") && containsAny(rule.APIVersions, "v1", "*") &&
			containsAny(rule.Resources, "pods", "pods/*", "*", "*/*") &&
			ptr.Deref(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
	})
}

func containsAny[T comparable](items []T, wanted ...T) bool {
	return slices.ContainsFunc(items, func(item T) bool { return slices.Contains(wanted, item) })
}
