//go:build linux

package drivers_test

import (
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/servers"
)

func tellRedis(t *testing.T, address, password, command string, args ...any) {
	conn, err := redis.DialContext(t.Context(), "tcp", address, redis.DialPassword(password))
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Do(command, args...)
	require.NoError(t, err)
}

func TestRedis(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "valkey-server")
	settings := []string{"--port", s.Port, "--bind", "127.0.0.1", "--requirepass", password, "--enable-debug-command", "yes", "--rdbcompression", "no"}
	kill := s.Start("valkey-server", settings...)
	anonymous, app := "redis://"+s.Address, "redis://"+s.Address+" password=$(PASSWORD)"
	tell := func(command string, args ...any) { tellRedis(t, s.Address, password, command, args...) }
	await(t, app, ready)
	tell("DEBUG", "POPULATE", 20000, "key", 1024)
	tell("SAVE")
	kill()

	// At this pace the load would outlast the test.
	s.Start("valkey-server", append(settings, "--key-load-delay", "20000", "--loading-process-events-interval-bytes", "1024")...)
	await(t, app, "Starting")
	expect(t, map[string]string{"tcp:" + s.Address: ready, anonymous: "LoginRefused"})
	tell("CONFIG", "SET", "key-load-delay", 0)
	await(t, app, ready)

	tell("ACL", "SETUSER", "app", "on", ">"+password, "+ping", "+select")
	expect(t, map[string]string{
		"redis:" + stored(t, "redis", "", s.Address+"/3"):    ready,
		"redis:" + stored(t, "redis", "app", s.Address+"/3"): ready,
		"redis:" + stored(t, "redis", "", s.Address+"/99"):   "DatabaseNotFound",
		anonymous + " password=$(WRONG)":                     "LoginRefused",
		anonymous + " password=$(ABSENT)":                    "VariableUnset",
		app + " role=primary":                                ready,
		app + " user=app role=primary":                       ready,
	})
	closedPort := servers.Port(t)
	tell("REPLICAOF", "127.0.0.1", closedPort)
	expect(t, map[string]string{app: "Starting", app + " role=primary": "WrongRole", app + " user=app": "LoginRefused"})
	tell("CONFIG", "SET", "replica-serve-stale-data", "no")
	expect(t, map[string]string{app: "NotServing"})
	tell("REPLICAOF", "NO", "ONE")
	expect(t, map[string]string{app + " role=primary": ready})
}

func TestRedisClusterWithTLS(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "valkey-server")
	id := newIdentity(t, s.Write)
	tlsPort := servers.Port(t)
	busPort := servers.Port(t)
	s.Start("valkey-server", "--port", s.Port, "--bind", "127.0.0.1", "--cluster-enabled", "yes", "--cluster-port", busPort,
		"--tls-port", tlsPort, "--tls-cert-file", id.cert, "--tls-key-file", id.key, "--tls-ca-cert-file", id.ca)
	await(t, "redis://"+s.Address, "ClusterDown")
	tellRedis(t, s.Address, "", "ACL", "SETUSER", "app", "on", ">"+password, "+ping")
	expect(t, map[string]string{"redis://app:$(PASSWORD)@" + s.Address: "LoginRefused"})
	tellRedis(t, s.Address, "", "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
	await(t, "redis://"+s.Address, ready)

	client := " cert=" + id.cert + " key=" + id.key
	expect(t, map[string]string{
		"rediss://localhost:" + tlsPort + " ca=" + id.ca + client:        ready,
		"rediss://localhost:" + tlsPort + "?ssl_cert_reqs=none" + client: ready,
		"rediss://localhost:" + tlsPort + client:                         "CertificateUntrusted",
		"redis://" + s.Address + " password=$(PASSWORD)":                 "LoginRefused",
	})
}
