package helm

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/apiserver"
)

var server *apiserver.Server

func TestMain(m *testing.M) { apiserver.Main(&server, m.Run) }

func TestAVersionIsTheChartsOrTheApps(t *testing.T) {
	for _, c := range []struct {
		chart, app, wanted string
		want               bool
	}{
		{"1.2.0", "7.1", "1.2.0", true},
		{"1.2.0", "7.1", "7.1", true},
		{"1.2.0", "7.1", "v1.2.0", true},
		{"v1.2.0", "v7.1", "7.1", true},
		{"1.2.0+4f2a9c1", "", "v1.2.0", true},
		{"1.2.0+4f2a9c1", "", "1.2.0+4f2a9c1", true},
		{"1.2.0+4f2a9c1", "", "1.2.0+0b77e30", false},
		{"1.2.0", "", "1.2.0+4f2a9c1", false},
		{"1.2.0-rc.1", "", "1.2.0", false},
		{"1.2.0", "7.1", "1.2", false},
		{"1.2.0", "vega", "ega", false},
		{"1.2.0", "", "", false},
	} {
		assert.Equal(t, c.want, Release{ChartVersion: c.chart, AppVersion: c.app}.HasVersion(c.wanted), "%+v", c)
	}
}

func shopChart(t *testing.T, version string) string {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"Chart.yaml": "{apiVersion: v2, name: shop, version: " + version + ", appVersion: v7." + version + `, dependencies: [
			{name: db, version: 1.0.0, alias: orders}, {name: cache, version: 1.0.0, condition: cache.enabled}]}`,
		"values.yaml":                    "{tier: web, cache: {enabled: false}}",
		"crds/carts.yaml":                "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.shop.test}}",
		"templates/settings.yaml":        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, labels: {tier: {{ .Values.tier }} }}}",
		"templates/migrate.yaml":         "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}}",
		"templates/seed.yaml":            "{apiVersion: v1, kind: ConfigMap, metadata: {name: seed, annotations: {helm.sh/hook: pre-upgrade}}}",
		"charts/db/Chart.yaml":           "{apiVersion: v2, name: db, version: 1.0.0}",
		"charts/cache/Chart.yaml":        "{apiVersion: v2, name: cache, version: 1.0.0}",
		"charts/copied/Chart.yaml":       "{apiVersion: v2, name: copied, version: 1.0.0}",
		"charts/copied/templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: copied}}",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return dir
}

func TestTheRecordsOfEitherHelmAreRead(t *testing.T) {
	for program, atomic := range map[string]string{"helm3": "--atomic", "helm": "--rollback-on-failure"} {
		t.Run(program, func(t *testing.T) {
			path, err := tools.Path(program)
			require.NoError(t, err)
			namespace, kubeconfig := server.Namespace(t), server.Kubeconfig(t, server.Config)
			helm := func(args ...string) (string, error) {
				cmd := exec.CommandContext(t.Context(), path, append(args, "-n", namespace, "--no-hooks", "--skip-crds")...)
				cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir()}
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			read := func(revision string) (Release, map[string]bool) {
				secret, err := server.Clientset.CoreV1().Secrets(namespace).Get(t.Context(), "sh.helm.release.v1.shop."+revision, metav1.GetOptions{})
				require.NoError(t, err)
				inCRDsFolder := map[string]bool{}
				release, err := Read(t.Context(), secret.Data["release"], func(object []byte, fromCRDsFolder bool) {
					var head metav1.PartialObjectMetadata
					require.NoError(t, json.Unmarshal(object, &head))
					inCRDsFolder[head.Name] = fromCRDsFolder
				})
				require.NoError(t, err)
				return release, inCRDsFolder
			}

			out, err := helm("install", "shop", shopChart(t, "1.0.0+4f2a9c1"))
			require.NoError(t, err, out)
			want := Release{
				Namespace: namespace, ChartVersion: "1.0.0+4f2a9c1", AppVersion: "v7.1.0.0+4f2a9c1",
				HookWorkloads: []struct{ Kind, Name string }{{"Job", "migrate"}}, Subcharts: []string{"copied", "orders"},
			}
			installed, objects := read("v1")
			assert.Equal(t, want, installed)
			assert.Equal(t, map[string]bool{"carts.shop.test": true, "settings": false, "copied": false}, objects)

			out, err = helm("upgrade", "shop", shopChart(t, "2.0.0"), atomic, "--set", "tier=not a label")
			require.Error(t, err, out)
			failed, _ := read("v2")
			assert.Equal(t, "2.0.0", failed.ChartVersion)
			assert.Equal(t, want.Subcharts, failed.Subcharts)
			assert.Zero(t, failed.RolledBackTo)
			restored, _ := read("v3")
			want.RolledBackTo = 1
			assert.Equal(t, want, restored, out)
		})
	}
}
