//go:build faults && linux

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/fixture"
)

// testMetrics needs a new installation of one replica, so that one process has counted everything.
func testMetrics(t *testing.T) {
	leader := &awaitReplicas(t, 1)[0]
	x := env.Test(t)
	holdInBothModes(x, "configmap:late", "[NotFound]")
	awaitMetrics(t, leader, map[string]float64{
		`readygate_leader`:                                       1,
		`readygate_waiting_pods{mode="init"}`:                    1,
		`readygate_waiting_pods{mode="scheduling"}`:              1,
		`readygate_blockers{kind="configmap",reason="NotFound"}`: 2,
	})

	x.Create(fixture.ConfigMap("late"))
	succeedInBothModes(x)
	samples := awaitMetrics(t, leader, map[string]float64{
		`readygate_waiting_pods{mode="init"}`:                             0,
		`readygate_waiting_pods{mode="scheduling"}`:                       0,
		`readygate_blockers{kind="configmap",reason="NotFound"}`:          0,
		`readygate_wait_seconds_count{mode="init",outcome="ready"}`:       1,
		`readygate_wait_seconds_count{mode="scheduling",outcome="ready"}`: 1,
	})

	documented, served := map[string][]string{}, map[string][]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `(readygate_\\w+)` \\|([^|]*)").FindAllStringSubmatch(readDoc(t, "operations/running.md"), -1) {
		documented[row[1]] = regexp.MustCompile(`\w+`).FindAllString(row[2], -1)
	}
	for series := range samples {
		name, labels, _ := strings.Cut(series, "{")
		if !strings.HasPrefix(name, "readygate_") || strings.HasSuffix(name, "_bucket") || strings.HasSuffix(name, "_sum") {
			continue
		}
		var keys []string
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(labels, -1) {
			keys = append(keys, label[1])
		}
		served[strings.TrimSuffix(name, "_count")] = keys
	}
	assert.Len(t, served, len(documented), "served: %v", served)
	for name, labels := range documented {
		assert.Contains(t, served, name)
		assert.ElementsMatch(t, labels, served[name], name)
	}
}

// awaitMetrics scrapes a replica until each series has its value, and returns that scrape.
func awaitMetrics(t *testing.T, replica *corev1.Pod, want map[string]float64) (samples map[string]float64) {
	t.Helper()
	await(t, "the metrics of "+replica.Name, func(ctx context.Context) error {
		text, err := env.Clientset.CoreV1().Pods(replica.Namespace).ProxyGet("http", replica.Name, "8080", "/metrics", nil).DoRaw(ctx)
		if err != nil {
			return err
		}
		samples = map[string]float64{}
		for _, sample := range regexp.MustCompile(`(?m)^([^#].*) (\S+)$`).FindAllStringSubmatch(string(text), -1) {
			if samples[sample[1]], err = strconv.ParseFloat(sample[2], 64); err != nil {
				return fixture.Final(err)
			}
		}
		for series, value := range want {
			if got, ok := samples[series]; !ok || got != value {
				return fmt.Errorf("%s is %v (served: %t), want %v", series, got, ok, value)
			}
		}
		return nil
	})
	return samples
}

func readDoc(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(tools.Root(), "docs", page))
	require.NoError(t, err)
	return string(text)
}
