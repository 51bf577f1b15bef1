package gate

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/internal/format/gateargs"
)

// publish updates a source's volume as the kubelet does.
func publish(t *testing.T, dir, source string, keys map[string]string) {
	volume := filepath.Join(dir, source)
	require.NoError(t, os.MkdirAll(volume, 0o700))
	data, err := os.MkdirTemp(volume, "..version")
	require.NoError(t, err)
	for key, value := range keys {
		require.NoError(t, os.WriteFile(filepath.Join(data, key), []byte(value), 0o600))
	}
	require.NoError(t, os.Symlink(filepath.Base(data), filepath.Join(volume, "..data_tmp")))
	require.NoError(t, os.Rename(filepath.Join(volume, "..data_tmp"), filepath.Join(volume, "..data")))
}

func TestVariablesFollowTheirSources(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{
		gateargs.DefinitionsVariable: gateargs.EncodeDefinitions([]gateargs.Definition{
			{Name: "DB_", Source: "configmap/db"},
			{Name: "DB_NAME"},
			{Name: "DB_USER", Source: "secret/db", Key: "user"},
			{Name: "PASSWORD", Source: "secret/db", Key: "password"},
			{Name: "TOKEN", Source: "secret/db", Key: "token"},
			{Name: "URL", Template: gateargs.TemplatePrefix + "1"},
			{Name: "LATER"},
		}),
		gateargs.TemplatePrefix + "1": "$(DB_USER):$(PASSWORD)@$(DB_SERVICE_HOST)/$(DB_NAME)?$(LATER)$$(PASSWORD)",
		"URL":                         "$(DB_USER):wrong@10.0.0.1/shop?$(LATER)$(PASSWORD)",
		"PASSWORD":                    "wrong", "DB_NAME": "shop", "DB_SERVICE_HOST": "10.0.0.1", "LATER": "unseen", "DB_USER": "",
		"TOKEN": "filled in by a wrapper",
	} {
		t.Setenv(name, value)
	}
	require.NoError(t, os.Unsetenv("DB_USER"))
	publish(t, dir, "secret/db", map[string]string{"password": "wrong", "token": "vault:token"})
	publish(t, dir, "configmap/db", nil)
	v := newVariables(dir)
	assert.Empty(t, v.refresh())
	assert.Empty(t, os.Getenv(gateargs.TemplatePrefix+"1"))

	publish(t, dir, "configmap/db", map[string]string{"USER": "late", "NAME": "overruled"})
	assert.Equal(t, []string{"DB_USER", "URL"}, v.refresh())
	assert.Equal(t, "late:wrong@10.0.0.1/shop?$(LATER)$(PASSWORD)", os.Getenv("URL"))

	publish(t, dir, "secret/db", map[string]string{"user": "app", "password": "$(DB_NAME)\n", "token": "vault:token"})
	assert.Equal(t, []string{"DB_USER", "PASSWORD", "URL"}, v.refresh())
	assert.Equal(t, "app:$(DB_NAME)\n@10.0.0.1/shop?$(LATER)$(PASSWORD)", os.Getenv("URL"))
	assert.Equal(t, "filled in by a wrapper", os.Getenv("TOKEN"))

	publish(t, dir, "secret/db", nil)
	v.refresh()
	assert.Equal(t, "late", os.Getenv("DB_USER"))
	_, set := os.LookupEnv("PASSWORD")
	assert.False(t, set)
}
