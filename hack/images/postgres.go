package images

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"ready.io/readygate/hack/tools"
)

// PostgresTag is the name of the public image that Postgres stands in for, where none can be pulled.
const PostgresTag = "docker.io/library/postgres:18"

const postgresEntrypoint = `#!/bin/sh -e
printf %s "$POSTGRES_PASSWORD" >/tmp/password
initdb --username=postgres --pwfile=/tmp/password --auth=scram-sha-256 --no-sync --encoding=UTF8 /tmp/data
echo 'host all all all scram-sha-256' >>/tmp/data/pg_hba.conf
exec postgres -D /tmp/data -h '*' -F
`

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// Postgres builds an image of the pinned PostgreSQL, with psql. Like the public one it takes POSTGRES_PASSWORD and has user 999.
func Postgres(ctx context.Context) (Image, error) {
	server, err := tools.Path("postgres")
	if err != nil {
		return Image{}, err
	}
	bin := filepath.Dir(server)
	prefix := filepath.Dir(bin)
	paths := []string{server, bin + "/initdb", bin + "/psql", prefix + "/lib/plpgsql.so", prefix + "/lib/dict_snowball.so"}
	libraries, err := exec.CommandContext(ctx, "ldd", paths[:3]...).Output()
	if err != nil {
		return Image{}, err
	}
	for _, match := range libraryPath.FindAllSubmatch(libraries, -1) {
		paths = append(paths, filepath.Clean(string(match[1])))
	}
	for _, pattern := range []string{"*.*", "extension/plpgsql*", "timezonesets/*", "tsearch_data/*", "zoneinfo/UTC"} {
		shared, _ := filepath.Glob(filepath.Join(prefix, "share", pattern))
		paths = append(paths, shared...)
	}

	files, err := BusyboxFiles(ctx)
	if err != nil {
		return Image{}, err
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		data, err := os.ReadFile(path)
		if err != nil {
			return Image{}, err
		}
		files = append(files, File{Path: path, Mode: 0o755, Data: data})
	}
	files = append(files, File{Path: "/entrypoint", Mode: 0o755, Data: []byte(postgresEntrypoint)},
		File{Path: "/etc/passwd", Mode: 0o644, Data: []byte("postgres:x:999:999::/tmp:/bin/sh\n")})
	return New(PostgresTag, v1.Config{Entrypoint: []string{"/entrypoint"}, User: "999", Env: []string{"PATH=" + bin + ":/bin"}}, Options{}, files...)
}
