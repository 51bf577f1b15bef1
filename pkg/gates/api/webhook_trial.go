package api

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"ready.io/readygate/internal/refusal"
	"ready.io/readygate/pkg/gates"
)

const (
	parallelTrials = 8
	// otherHooksTried bounds the search for some hook that can prove the route to a server.
	otherHooksTried = 4
	// loadDelay is the time that the API server is given to load a changed configuration.
	loadDelay = time.Second

	reasonWebhookCallFailed = "WebhookCallFailed"
)

// tryEverywhere is tryServer on each API server, since each has its own node's routes. It reports whether all took part.
func (c check) tryEverywhere(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (_ gates.Result, onAll bool, _ error) {
	if result, err := c.tryServer(ctx, config, named); err != nil || result.State != gates.Ready {
		return result, false, err
	}
	result, onAll := gates.AskEachServer(ctx, c.reader, func(ctx context.Context, server gates.APIServer) (gates.Result, error) {
		return check{dryRunsOn{c.reader, server}, c.Target}.tryServer(ctx, config, named)
	})
	return result, onAll, nil
}

// dryRunsOn is a Reader whose dry runs go to one API server.
type dryRunsOn struct {
	gates.Reader
	server gates.APIServer
}

func (d dryRunsOn) DryRun(ctx context.Context, o gates.Objects, object []byte, fieldValidation string) ([]byte, error) {
	return d.server.DryRun(ctx, o, object, fieldValidation)
}

// tryServer has the API server call the named hooks, or failing that any other on their server. The result is Ready
// if a dry run reached the server, and has no State if the dry runs showed nothing.
func (c check) tryServer(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (gates.Result, error) {
	if c.DryRunNamespace == "" || c.Webhook.HandshakeOnly || c.Webhook.EndpointsOnly {
		return gates.Result{}, nil
	}
	others := c.otherHooks(ctx, config, named)
	try := func(hooks []hook) (gates.Result, error) {
		results, errs := make([]gates.Result, len(hooks)), make([]error, len(hooks))
		workqueue.ParallelizeUntil(context.WithoutCancel(ctx), parallelTrials, len(hooks), func(i int) {
			results[i], errs[i] = c.tryHook(ctx, hooks[i], named, others)
		})
		if err := cmp.Or(errs...); err != nil {
			return gates.Result{}, err
		}
		for _, state := range []gates.State{gates.Waiting, gates.Ready} {
			if i := slices.IndexFunc(results, func(r gates.Result) bool { return r.State == state }); i >= 0 {
				return results[i], nil
			}
		}
		return gates.Result{}, nil
	}
	if result, err := try(named); err != nil || result.State != "" {
		return result, err
	}
	observable := slices.DeleteFunc(slices.Clone(others), func(h hook) bool { return !h.isObservable() })
	return try(observable[:min(len(observable), otherHooksTried)])
}

// otherHooks lists the rest of a server's hooks, as far as the caller may, the mutating ones first.
func (c check) otherHooks(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook) (others []hook) {
	mention := ""
	if config.Service != nil {
		mention = config.Service.Name
	}
	for _, resource := range gates.Webhooks {
		_ = c.eachConfiguration(ctx, resource, mention, func(other *configuration) {
			for _, h := range other.Hooks {
				if h.sharesServer(hook{ClientConfig: config}) && !hasHook(named, h.Name) {
					others = append(others, h)
				}
			}
		})
	}
	return others
}

func (c check) tryHook(ctx context.Context, h hook, named, others []hook) (gates.Result, error) {
	if h.FailurePolicy == admissionv1.Ignore {
		return gates.Result{}, nil // the request succeeds whatever becomes of the call
	}
	for s := range c.stubs(ctx, h) {
		_, err := c.reader.DryRun(ctx, s.objects, s.body, metav1.FieldValidationIgnore)
		if status := apierrors.APIStatus(nil); err != nil && !errors.As(err, &status) {
			return gates.Result{}, gates.WhileTrying(gates.Permission{Verb: "create", Resource: s.objects.Resource.GroupResource(), Namespace: s.objects.Namespace}, err)
		}
		refused := refusal.Of(err)
		// Validation comes after the mutating hooks and before the validating ones, and storage after both.
		passed := err == nil || apierrors.IsAlreadyExists(err) || h.in.resource == gates.MutatingWebhooks && apierrors.IsInvalid(err) && refused.Hook == ""
		if passed && s.matches {
			return c.isLoaded(h.in), nil
		}
		if result := readRefusal(refused, named, others); result.State != "" {
			return result, nil
		}
	}
	return gates.Result{}, nil
}

func (c check) isLoaded(config *configuration) gates.Result {
	return IsLoaded(c.reader, config.ref(), config)
}

// IsLoaded holds once the API server has had time to load the last change of an object that configures it.
func IsLoaded(reader gates.Reader, r gates.Ref, object metav1.Object) gates.Result {
	if reader.Lasted(string(object.GetUID())+" "+object.GetResourceVersion(), gates.Age(reader, gates.LastWrite(object, nil)), loadDelay) {
		return gates.Holds()
	}
	return gates.Waits(gates.ReasonRoutePending, "%s has only just changed", r).WithHint("The API server needs a moment to load it; this passes by itself.")
}

// A handler may choke on a stub: it answers 500 or 400, answers nonsense, or panics and resets the stream.
var handlerChoked = regexp.MustCompile(`^an error on the server|^the server rejected our request|^received invalid webhook response|stream error`)

// readRefusal learns nothing from a refusal by anything but the server's own hooks.
func readRefusal(refused refusal.Refusal, named, others []hook) gates.Result {
	name, cause := refused.Hook, refused.Cause
	if !hasHook(named, name) && !hasHook(others, name) {
		return gates.Result{}
	}
	wrongPath := strings.HasPrefix(cause, "the server could not find the requested resource")
	switch {
	case refused.Denied, handlerChoked.MatchString(cause), wrongPath && !hasHook(named, name):
		return gates.Holds()
	case strings.HasSuffix(cause, ": EOF"):
		return gates.Result{} // a panic over HTTP/1, or a proxy with nothing behind it
	case wrongPath:
		return pathNotFound("the server", "hook "+name)
	}
	return gates.Waits(reasonWebhookCallFailed, "the API server cannot call hook %s: %s", name, gates.Quote(gates.WithoutLocalAddress(cause))).
		WithHint("Its node may have no route there yet. If this lasts, see kube-proxy, and any firewall or NetworkPolicy on the way.")
}

func hasHook(hooks []hook, name string) bool {
	return slices.ContainsFunc(hooks, func(h hook) bool { return h.Name == name })
}
