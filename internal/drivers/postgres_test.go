//go:build linux

package drivers_test

import (
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/servers"
)

// startStandby starts a PostgreSQL that stays in recovery until it is promoted.
func startStandby(t *testing.T, s *servers.Server, settings ...string) (promote func()) {
	s.Run("initdb", "--pgdata=data", "--username=postgres", "--pwfile="+s.Write("password", password), "--auth=scram-sha-256", "--no-sync")
	s.Write("data/standby.signal", "")
	s.StopSignal = syscall.SIGQUIT
	s.Start("postgres", append([]string{"-D", "data", "-p", s.Port, "-h", "127.0.0.1", "-k", "", "-F"}, settings...)...)
	return func() { s.Run("pg_ctl", "promote", "--pgdata=data") }
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "postgres")
	promote := startStandby(t, s, "--hot_standby=off")
	anonymous, app := "postgres://"+s.Address, "postgres://app:$(PASSWORD)@"+s.Address+"/shop"
	await(t, anonymous, "Starting")
	expect(t, map[string]string{"tcp:" + s.Address: ready, app: "Starting"})
	promote()
	await(t, anonymous, ready)

	config, err := pgconn.ParseConfig("sslmode=disable user=postgres host=127.0.0.1 port=" + s.Port)
	require.NoError(t, err)
	run := func(database, statement string) {
		config.Database, config.Password = database, password
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		require.NoError(t, conn.Exec(t.Context(), statement).Close())
	}
	migrated := app + ` query="select version >= 42 from schema_version"`
	for _, step := range []struct{ reason, database, mend string }{
		{"LoginRefused", "postgres", "create user app password '" + password + "'"},
		{"DatabaseNotFound", "postgres", "create database shop owner app connection limit 0"},
		{"NotServing", "postgres", "alter database shop connection limit -1"},
		{"QueryFailed", "shop", "create table schema_version (version int); grant all on schema_version to app"},
		{"QueryFalse", "shop", "insert into schema_version values (null)"},
		{"QueryFalse", "shop", "update schema_version set version = 41"},
		{"QueryFalse", "shop", "update schema_version set version = 42"},
	} {
		expect(t, map[string]string{migrated: step.reason})
		run(step.database, step.mend)
	}
	expect(t, map[string]string{
		migrated: ready,
		anonymous + "/shop user=app password=$(PASSWORD) role=primary":                       ready,
		"postgres:" + stored(t, "postgresql+psycopg2", "app", s.Address+"/shop?pool_size=5"): ready,
		"postgres:" + stored(t, "postgresql", "app", s.Address+"/"+marker):                   "DatabaseNotFound",
		"postgres:" + stored(t, "mysql", "app", s.Address):                                   "InvalidValue",
		"postgres://app:$(PASSWORD)@" + loopback.Closed(t) + "," + s.Address + "/shop":       ready,
		"postgres://app:$(WRONG)@" + loopback.Closed(t) + "," + s.Address + "/shop":          "LoginRefused",
		anonymous + "/shop user=app":                                                         "LoginRefused",
		anonymous + ` query="select 1"`:                                                      "LoginRefused",
		app + "?sslmode=require":                                                             "NotTLS",
		app + ` query="select 0.0"`:                                                          "QueryFalse",
		app + ` query="select ''"`:                                                           ready,
		app + ` query="select '$(PASSWORD)'::int"`:                                           "QueryFailed", // the server's error quotes it
		app + ` query="delete from schema_version returning 1"`:                              "QueryFailed",
		app + ` query="commit; delete from schema_version"`:                                  "QueryFailed",
		app + ` query="select repeat('x', 1000) from generate_series(1, 100000)"`:            "BadResponse",
	})
	expect(t, map[string]string{migrated: ready})
}

func TestPostgresAsAReplicaWithTLS(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "postgres")
	id := newIdentity(t, s.Write)
	promote := startStandby(t, s, "-l", "--ssl_cert_file="+id.cert, "--ssl_key_file="+id.key, "--ssl_ca_file="+id.ca,
		"--hba_file="+s.Write("hba", "hostssl all all all scram-sha-256 clientcert=verify-ca\n"))
	byName, byAddress := "postgres://postgres:$(PASSWORD)@localhost:"+s.Port, "postgres://postgres:$(PASSWORD)@"+s.Address
	client := " cert=" + id.cert + " key=" + id.key
	await(t, byName+" ca="+id.ca+client, ready)
	expect(t, map[string]string{
		byName + client:                                                             "CertificateUntrusted",
		byName + " ca=" + id.ca:                                                     "LoginRefused",
		byName + "?sslmode=require" + client:                                        ready,
		byAddress + " ca=" + id.ca + client:                                         "CertificateNameMismatch",
		byAddress + "?sslmode=verify-ca&sslrootcert=" + id.ca + client:              ready,
		byAddress + "?sslmode=verify-ca ca=" + id.ca + client:                       "CertificateNameMismatch",
		byAddress + "?sslmode=verify-ca" + client:                                   "CertificateUntrusted",
		byName + " ca=" + s.Path("absent"):                                          "FileUnreadable",
		byName + " ca=" + id.key:                                                    "FileInvalid",
		byName + " insecure=true role=primary" + client:                             "WrongRole",
		byName + "?target_session_attrs=read-write insecure=true" + client:          "WrongRole",
		"postgres:" + stored(t, "postgres", "postgres", s.Address) + " ca=" + id.ca: "CertificateNameMismatch",
	})
	promote()
	await(t, byName+" insecure=true role=primary"+client, ready)
}
