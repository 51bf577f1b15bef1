package admission_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"ready.io/readygate/internal/injector/admission"
	"ready.io/readygate/test/pods"
)

func handlers(o admission.Options) http.Handler {
	hooks := webhook.NewServer(webhook.Options{})
	admission.Register(hooks, o)
	return hooks.WebhookMux()
}

func review(t *testing.T, h http.Handler, path, kind string, object []byte) *admissionv1.AdmissionResponse {
	body := pods.Encode(t, admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: "1", Operation: admissionv1.Create, Kind: metav1.GroupVersionKind{Kind: kind}, Object: runtime.RawExtension{Raw: object},
		},
	})
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, request)

	var answer admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(recorder.Body.Bytes(), &answer))
	response := answer.Response
	// The server answers a panic with status 500.
	require.NotEqualValues(t, http.StatusInternalServerError, response.Result.Code, response.Result.Message)
	for _, text := range append(response.Warnings, response.Result.Message) {
		require.Less(t, len(text), 5000)
		require.False(t, strings.ContainsFunc(text, unicode.IsControl), "%q", text)
	}
	return response
}

func requireSettles(t *testing.T, h http.Handler, pod []byte) {
	response := review(t, h, admission.PodsPath, "Pod", pod)
	if len(response.Patch) == 0 {
		return
	}
	again := review(t, h, admission.PodsPath, "Pod", pods.Apply(t, pod, response.Patch))
	require.True(t, again.Allowed)
	require.Empty(t, string(again.Patch))
}

func FuzzAnnotation(f *testing.F) {
	for _, value := range []string{
		needs, "", "servcie:db", `["tcp:db:1", "dns:db"]`, "http://u:p@db/$(A)$$ contains='\"'", "\x00\x1b\u202e\xff",
		`object:pvc/a cel="size(spec) > 1"`, "pod:a=b,c!=d min=all", "deployment:web", strings.Repeat("crd:a,", 40_000),
	} {
		f.Add("requires", value)
	}
	f.Add("timeout", "99999999999999999999h")
	f.Add("mode", "scheduling")
	f.Add("\n", "")
	h := handlers(options)
	f.Fuzz(func(t *testing.T, key, value string) {
		pod := pods.New("default", needs)
		pod.Annotations["ready.io/"+key] = value
		requireSettles(t, h, pods.Encode(t, pod))
		forPod := review(t, h, admission.PodsPath, "Pod", pods.Encode(t, pod))
		forWorkload := review(t, h, admission.WorkloadsPath, "Deployment", pods.Encode(t, newWorkload("Deployment", "default", pod.Annotations)))
		require.Equal(t, forPod.Allowed, forWorkload.Allowed)
	})
}

func FuzzObject(f *testing.F) {
	f.Add(pods.Encode(f, pods.New("default", needs)))
	f.Add(pods.Encode(f, newWorkload("CronJob", "default", requiring("job:app=web"))))
	f.Add([]byte(`{"metadata":{"annotations":{"ready.io/requires":"dns:a"},"labels":null},"spec":{"initContainers":[null],"volumes":[{}]}}`))
	f.Add([]byte(`{"metadata":null,"spec":{"schedulingGates":[{"name":"ready.io/dependencies"}]}}`))
	h := handlers(options)
	f.Fuzz(func(t *testing.T, data []byte) {
		// Like the API server, send only JSON objects, with no key twice.
		var object map[string]any
		if json.Unmarshal(data, &object) == nil {
			requireSettles(t, h, pods.Encode(t, object))
			review(t, h, admission.WorkloadsPath, "CronJob", pods.Encode(t, object))
		}
	})
}

func TestLatencyIsCountedByOutcome(t *testing.T) {
	registry := prometheus.NewRegistry()
	o := options
	o.Registerer = registry
	h := handlers(o)
	for _, value := range []string{needs, needs, "typo", ""} {
		review(t, h, admission.PodsPath, "Pod", pods.Encode(t, pods.New("default", value)))
	}
	review(t, h, admission.WorkloadsPath, "Job", pods.Encode(t, newWorkload("Job", "default", requiring("typo"))))

	families, err := registry.Gather()
	require.NoError(t, err)
	require.Len(t, families, 1)
	require.Equal(t, "readygate_admission_seconds", families[0].GetName())
	counts := map[string]uint64{}
	for _, m := range families[0].GetMetric() {
		counts[m.GetLabel()[1].GetValue()+" "+m.GetLabel()[0].GetValue()] = m.GetHistogram().GetSampleCount()
	}
	require.Equal(t, map[string]uint64{"pods patched": 2, "pods denied": 1, "pods allowed": 1, "workloads denied": 1}, counts)
}
