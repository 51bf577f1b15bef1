package gates

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// hook and configuration hold what the mutating and validating types share.
type hook struct {
	Name          string                           `json:"name"`
	ClientConfig  admissionv1.WebhookClientConfig  `json:"clientConfig"`
	Rules         []admissionv1.RuleWithOperations `json:"rules"`
	FailurePolicy admissionv1.FailurePolicyType    `json:"failurePolicy"`
}

type configuration struct {
	metav1.ObjectMeta `json:"metadata"`
	Hooks             []hook `json:"webhooks"`
	resource          Resource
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
	switch c.r.WebhookType {
	case "mutating":
		resources = resources[:1]
	case "validating":
		resources = resources[1:]
	}
	var matches []*configuration
	for _, resource := range resources {
		err := listIf(ctx, c, resource.ref("", "").objects(), mayMention(c.r.Name), func(config *configuration) {
			config.resource = resource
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
		if c.r.WebhookType != "" {
			what = c.r.WebhookType + " webhook"
		}
		return waiting(reasonNotFound, "no %s or configuration has this name", what).
			hint("Install it, or check the name with: kubectl get mutatingwebhookconfigurations,validatingwebhookconfigurations"), nil
	}
	var parts []Result
	probed := map[string]bool{}
	for _, config := range matches {
		r := config.resource.ref("", config.Name)
		if config.DeletionTimestamp != nil {
			parts = append(parts, terminating(r))
			continue
		}
		if len(config.Hooks) == 0 {
			parts = append(parts, noRules(r.String()))
		}
		parts = append(parts, ready(config.UID))
		for _, h := range config.Hooks {
			if len(h.Rules) == 0 {
				parts = append(parts, noRules("hook "+h.Name))
				continue
			}
			// An operator often has dozens of hooks on one server.
			if probed[h.server()] {
				continue
			}
			probed[h.server()] = true
			result, err := c.hookWorks(ctx, h)
			if err != nil {
				return Result{}, err
			}
			parts = append(parts, result)
		}
	}
	return allOf(parts...), nil
}

func (c *check) hookWorks(ctx context.Context, h hook) (Result, error) {
	result, err := c.serverWorks(ctx, h.ClientConfig)
	if result.State != Ready && h.FailurePolicy == admissionv1.Ignore {
		result.Message += "; its failurePolicy is Ignore, so requests succeed without it"
	}
	if h.Name != c.r.Name {
		result = result.about("hook " + h.Name)
	}
	return result, err
}

func noRules(subject string) Result {
	return waiting(reasonNoRules, "%s has no rules, so it intercepts nothing", subject).
		hint("Some operators add the rules once they run; see the operator's log.")
}

// server is equal for hooks that differ at most in their Service's path.
func (h hook) server() string {
	if s := h.ClientConfig.Service; s != nil {
		return fmt.Sprintf("%s/%s:%d %s", s.Namespace, s.Name, valueOr(s.Port, httpsPort), h.ClientConfig.CABundle)
	}
	return fmt.Sprintf("%s %s", valueOr(h.ClientConfig.URL, ""), h.ClientConfig.CABundle)
}

func (h hook) interceptsNewPods() bool {
	return slices.ContainsFunc(h.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return containsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) &&
			containsAny(rule.APIGroups, "", "*") && containsAny(rule.APIVersions, "v1", "*") &&
			containsAny(rule.Resources, "pods", "pods/*", "*", "*/*") &&
			valueOr(rule.Scope, admissionv1.AllScopes) != admissionv1.ClusterScope
	})
}

func containsAny[T comparable](items []T, wanted ...T) bool {
	return slices.ContainsFunc(items, func(item T) bool { return slices.Contains(wanted, item) })
}
