package api

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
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
	ReviewVersions    []string                         `json:"admissionReviewVersions"`
	in                *configuration
}

type configuration struct {
	metav1.ObjectMeta `json:"metadata"`
	Hooks             []hook `json:"webhooks"`
	resource          gates.Resource
}

func (config *configuration) ref() gates.Ref { return config.resource.Ref("", config.Name) }

// calls is what the hooks intercept and call. It leaves out their selectors, over which a platform and an
// operator may fight without end.
func (config *configuration) calls() (hooks []hook) {
	for _, h := range config.Hooks {
		hooks = append(hooks, hook{Name: h.Name, ClientConfig: h.ClientConfig, Rules: h.Rules})
	}
	return hooks
}

// eachConfiguration leaves out most of those that do not mention a name.
func (c check) eachConfiguration(ctx context.Context, resource gates.Resource, name string, visit func(*configuration)) error {
	return gates.ListIf(ctx, c.reader, resource.Ref("", "").Objects(), gates.MayMention(name), func(config *configuration) {
		config.resource = resource
		for i := range config.Hooks {
			config.Hooks[i].in = config
		}
		visit(config)
	})
}

// Webhook serves webhook:.
func Webhook(ctx context.Context, reader gates.Reader, t gates.Target) (gates.Result, error) {
	c := check{reader, t}
	matches, err := c.matchingHooks(ctx)
	var result gates.Result
	if err == nil {
		result, err = c.hooksWork(ctx, matches)
	}
	result.MutatesPods = slices.ContainsFunc(matches, func(m *configuration) bool {
		return m.resource == gates.MutatingWebhooks && slices.ContainsFunc(m.Hooks, hook.interceptsNewPods)
	})
	return result, err
}

// matchingHooks returns configurations cut down to the hooks that the name means.
func (c check) matchingHooks(ctx context.Context) ([]*configuration, error) {
	resources := gates.Webhooks
	switch c.Webhook.Type {
	case "mutating":
		resources = resources[:1]
	case "validating":
		resources = resources[1:]
	}
	var matches []*configuration
	for _, resource := range resources {
		err := c.eachConfiguration(ctx, resource, c.Object.Name, func(config *configuration) {
			if config.Name != c.Object.Name {
				config.Hooks = slices.DeleteFunc(config.Hooks, func(h hook) bool { return h.Name != c.Object.Name })
			}
			if config.Name == c.Object.Name || len(config.Hooks) > 0 {
				matches = append(matches, config)
			}
		})
		if err != nil {
			return matches, err
		}
	}
	return matches, nil
}

func (c check) hooksWork(ctx context.Context, matches []*configuration) (gates.Result, error) {
	if len(matches) == 0 {
		what := "webhook"
		if c.Webhook.Type != "" {
			what = c.Webhook.Type + " webhook"
		}
		return gates.Waits(gates.ReasonNotFound, "no %s or configuration has this name", what).
			WithHint("Install it, or check the name with: kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations").
			Suggesting(c.Object.Name, c.hookNames(ctx)), nil
	}
	var parts, loaded []gates.Result
	var byServer [][]hook // an operator often has dozens of hooks on one
	for _, config := range matches {
		if config.DeletionTimestamp != nil {
			parts = append(parts, gates.Terminating(config.ref()))
			continue
		}
		if len(config.Hooks) == 0 {
			parts = append(parts, noRules(config.ref().String()))
		}
		parts = append(parts, gates.Holds(config.UID))
		// Before any dry run, which passes on a server that does not know of the hook.
		loaded = append(loaded, gates.LoadedEverywhere(ctx, c.reader, config.ref(), config, config.calls()))
		if c.Webhook.RefuseIfMissed {
			parts = append(parts, c.isLoaded(config))
		}
		for _, h := range config.Hooks {
			switch i := slices.IndexFunc(byServer, func(hooks []hook) bool { return h.sharesServer(hooks[0]) }); {
			case len(h.Rules) == 0:
				parts = append(parts, c.withServer(ctx, noRules("hook "+h.Name), h.ClientConfig.Service))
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
			return gates.Result{}, err
		}
		parts = append(parts, result)
	}
	if result := gates.AllOf(parts...); result.State != gates.Ready {
		return result, nil
	}
	return gates.AllOf(append(parts, loaded...)...), nil
}

func (c check) hookNames(ctx context.Context) (names []string) {
	for _, resource := range gates.Webhooks {
		if !c.Brief {
			names = append(names, c.reader.Names(ctx, resource.Ref("", "").Objects())...)
		}
	}
	return names
}

func (c check) serverOfHooksWorks(ctx context.Context, hooks []hook) (gates.Result, error) {
	h := hooks[0]
	result, err := c.serverWorks(ctx, h.ClientConfig, hooks)
	if result.Reason == reasonWebhookCallFailed {
		return result, err // it names the hook that was called
	}
	if result.State != gates.Ready && h.FailurePolicy == admissionv1.Ignore {
		result.Message += "; its failurePolicy is Ignore, so requests succeed without it"
	}
	if h.Name != c.Object.Name {
		result = result.About("hook " + h.Name)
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

func noRules(subject string) gates.Result {
	return gates.Waits("NoRules", "%s has no rules, so it intercepts nothing", subject).
		WithHint("Some operators add the rules once they run; see the operator's log.")
}

func (h hook) sharesServer(other hook) bool {
	return serverAddress(h.ClientConfig) == serverAddress(other.ClientConfig) && slices.Equal(h.ClientConfig.CABundle, other.ClientConfig.CABundle)
}

func interceptsCreation(rule admissionv1.RuleWithOperations) bool {
	return containsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll)
}

func (h hook) interceptsCreation() bool { return slices.ContainsFunc(h.Rules, interceptsCreation) }

// isObservable is true of a hook whose failure a dry run can show.
func (h hook) isObservable() bool {
	return h.FailurePolicy != admissionv1.Ignore && h.interceptsCreation()
}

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
