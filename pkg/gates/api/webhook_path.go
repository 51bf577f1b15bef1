package api

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"

	"ready.io/readygate/pkg/gates"
)

// Each review is one that the API server could have sent. Handlers have been known to panic or exit on an empty or
// malformed body, and some routers answer 404 to any method but POST.
const (
	reviewUID = "00000000-0000-0000-0000-000000000000"

	// A dry run has no side effects. A hook for another kind turns the pod away before its own logic runs.
	admissionReview = `{"apiVersion":"admission.k8s.io/%s","kind":"AdmissionReview","request":{"uid":"` + reviewUID + `","dryRun":true,` +
		`"operation":"CREATE","namespace":"default","name":"` + stubName + `","userInfo":{"username":"` + stubName + `"},` +
		`"kind":` + podKind + `,"requestKind":` + podKind + `,"resource":` + podResource + `,"requestResource":` + podResource + `,` +
		`"options":{"apiVersion":"meta.k8s.io/v1","kind":"CreateOptions","dryRun":["All"]},` +
		`"object":{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"default","name":"` + stubName + `"},"spec":{` + sampleContainers + `}}}}`
	podKind     = `{"group":"","version":"v1","kind":"Pod"}`
	podResource = `{"group":"","version":"v1","resource":"pods"}`

	conversionReview = `{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","request":{"uid":"` + reviewUID + `","desiredAPIVersion":"v1","objects":[]}}`
)

// pathsExist asks each of a server's endpoints at the paths of the named hooks or, with none, of a conversion webhook.
// A server may listen long before it has registered its handlers.
func (c check) pathsExist(ctx context.Context, config admissionv1.WebhookClientConfig, named []hook, s server) (gates.Result, error) {
	if c.Webhook.HandshakeOnly {
		return gates.Holds(), nil
	}
	subjects, requests := hookRequests(config, named)
	targets := s.endpoints
	if len(targets) == 0 {
		targets = []gates.Endpoint{s.front}
	}
	missing := slices.Repeat([]int{-1}, len(targets))
	workqueue.ParallelizeUntil(ctx, parallelHandshakes, len(targets), func(i int) {
		missing[i] = c.reader.FirstNotFound(ctx, targets[i], s.name, s.ca, requests)
	})
	for i, request := range missing {
		if request >= 0 && targets[i].Pod != "" {
			return pathNotFound("pod "+targets[i].Namespace+"/"+targets[i].Pod, subjects[request]), nil
		} else if request >= 0 {
			return pathNotFound(targets[i].Address, subjects[request]), nil
		}
	}
	if err := ctx.Err(); err != nil { // some paths may not have been asked
		return gates.Result{}, gates.WhileTrying(gates.Permission{Verb: "connect to", Path: s.name}, err)
	}
	return gates.Holds(), nil
}

// hookRequests has one request for each distinct path, and says whose path that is.
func hookRequests(config admissionv1.WebhookClientConfig, named []hook) (subjects []string, requests []gates.HookRequest) {
	if len(named) == 0 {
		return []string{"the conversion webhook"}, []gates.HookRequest{{URL: hookURL(config), Body: conversionReview}}
	}
	for _, h := range named {
		address, version := hookURL(h.ClientConfig), "v1"
		if !slices.Contains(h.ReviewVersions, version) {
			version = "v1beta1"
		}
		if !slices.ContainsFunc(requests, func(r gates.HookRequest) bool { return r.URL == address }) {
			subjects = append(subjects, "hook "+h.Name)
			requests = append(requests, gates.HookRequest{URL: address, Body: fmt.Sprintf(admissionReview, version)})
		}
	}
	return subjects, requests
}

// hookURL cleans the path as the API server's client does.
func hookURL(config admissionv1.WebhookClientConfig) string {
	address := &url.URL{Scheme: "https"}
	if s := config.Service; s != nil {
		address.Host, address.Path = fmt.Sprintf("%s.%s.svc:%d", s.Name, s.Namespace, ptr.Deref(s.Port, httpsPort)), ptr.Deref(s.Path, "")
	} else if parsed, err := url.Parse(ptr.Deref(config.URL, "")); err == nil {
		address.Host, address.Path = parsed.Host, parsed.Path
	}
	address.Path = path.Join("/", address.Path)
	return address.String()
}

func pathNotFound(server, subject string) gates.Result {
	return gates.Waits(reasonWebhookCallFailed, "%s answers 404 at the path of %s", server, subject).
		WithHint("It may not have registered that handler yet; otherwise correct the path in clientConfig.")
}
