//go:build linux

package drivers_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/servers"
)

// shop is a PostgreSQL in which app, and trusted with no password, may use the database shop.
type shop struct {
	*servers.Server
	t    *testing.T
	id   identity
	stop func()
}

func newShop(t *testing.T) *shop {
	s := &shop{Server: servers.New(t, "postgres"), t: t}
	s.StopSignal = syscall.SIGINT
	s.id = newIdentity(t, s.Write)
	s.Run("initdb", "--pgdata=data", "--username=postgres", "--pwfile="+s.Write("password", password), "--no-sync")
	s.Write("data/pg_hba.conf", "host all trusted all trust\nhostssl all plain all reject\nhost all all all scram-sha-256\n")
	s.start()
	s.sql("create user trusted; create user app password '" + password + "'; create user plain password '" + password + "'")
	s.sql("create database shop owner app")
	return s
}

func (s *shop) start() {
	s.stop = s.Start("postgres", "-D", "data", "-p", s.Port, "-h", "127.0.0.1", "-k", "", "-F", "-l", "--ssl_cert_file="+s.id.cert, "--ssl_key_file="+s.id.key, "--log_connections=on")
	await(s.t, "postgres://postgres:$(PASSWORD)@"+s.Address, ready)
}

func (s *shop) sql(statement string) {
	output, err := s.Try(variables{"PGPASSWORD": password}, "psql", "postgres://postgres@"+s.Address, "--command", statement)
	require.NoError(s.t, err, output)
}

func (s *shop) psql(url string, variables variables) (string, error) {
	return s.Try(variables, "psql", "--no-password", "--command", "select 1", "--dbname", url)
}

// logs counts how often the server logs this text while do runs.
func logs(s *servers.Server, text string, do func()) int {
	before := strings.Count(s.Output(), text)
	do()
	return strings.Count(s.Output(), text) - before
}

func TestPostgresAgreesWithPsql(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	const app, bare = "postgres://app:PASSWORD@HOST:PORT/shop", "postgres://HOST:PORT/shop"
	passfile := s.Write("pgpass", "*:*:shop:app:"+strings.ReplaceAll(password, ":", `\:`))
	services := s.Write("services", "[shop]\nhost=127.0.0.1\nport="+s.Port+"\nuser=trusted\ndbname=shop\n")
	agree(t, "postgres", "", s.Server, s.psql,
		works(app), fails(app+"\n"), fails(app+"x"), fails("postgres://app:wrong@HOST:PORT/shop"),
		works("postgres://app@HOST:PORT/shop", "PGPASSWORD", password), fails("postgres://app@HOST:PORT/shop"),
		works(app, "PGPASSWORD", "wrong", "PGUSER", "wrong", "PGPORT", "1"),
		works(bare, "PGUSER", "app", "PGPASSWORD", password), fails(bare, "PGUSER", "app", "PGPASSWORD", "wrong"), fails(bare, "PGUSER", "wrong", "PGPASSWORD", password),
		fails("postgres://HOST:PORT", "PGUSER", "app", "PGPASSWORD", password, "PGDATABASE", "wrong"),
		works("postgres://trusted:@HOST:PORT/shop"), fails("postgres://app:@HOST:PORT/shop"),
		works("postgresql:///shop?host=HOST&port=PORT&user=app&password=PASSWORD"), works("postgresql:///shop", "PGHOST", "127.0.0.1", "PGPORT", s.Port, "PGUSER", "trusted"),
		works("postgres://trusted@HOST/shop", "PGPORT", s.Port), works("postgres://trusted@HOST:1/shop?port=PORT"), fails(app+"?port="+servers.Port(t)),
		works("postgres://trusted@127.0.0.2:PORT/shop?host=HOST"), works("postgres://wrong@HOST:PORT/wrong?user=trusted&dbname=shop"),
		works("postgres://trusted@HOST:"+servers.Port(t)+",HOST:PORT/shop"),
		works("host=HOST port=PORT user=app dbname = shop password='"+password+"'\n"), fails("host=HOST port=PORT user=app dbname=shop password=wrong"),
		works("postgres://app@HOST:PORT/shop", "PGPASSFILE", passfile), works("service=shop", "PGSERVICEFILE", services), fails("service=other", "PGSERVICEFILE", services),
		works(app+"?channel_binding=require"), fails(app+"?channel_binding=require&sslmode=disable"), fails("postgres://trusted@HOST:PORT/shop", "PGCHANNELBINDING", "require"),
		works(app+"?require_auth=scram-sha-256"), fails(app+"?require_auth=md5"),
		works(app+"?ssl=true"), works(app+"?sslmode=require&sslnegotiation=direct"), fails(app+"?sslmode=verify-full"), fails(app, "PGSSLMODE", "verify-ca"), fails(app+"?sslrootcert=system"),
		works(app, "PGSSLMODE", "verify-ca", "PGSSLROOTCERT", s.id.ca), fails(app+"?sslmode=verify-full&sslrootcert="+s.id.ca),
		works("host=localhost hostaddr=HOST port=PORT user=trusted dbname=shop sslmode=verify-full sslrootcert="+s.id.ca),
		works("postgres://plain:PASSWORD@HOST:PORT/shop"), fails("postgres://plain:PASSWORD@HOST:PORT/shop?sslmode=require"),
		works(app+"?target_session_attrs=read-write"), fails(app+"?target_session_attrs=read-only"), fails(app, "PGTARGETSESSIONATTRS", "standby"),
		works(app+"?target_session_attrs=prefer-standby"), fails(app+"?target_session_attrs=wrong"), fails(app, "PGOPTIONS", "-c wrong=1"),
	)
	s.sql("alter database shop set default_transaction_read_only = on")
	agree(t, "postgres", "", s.Server, s.psql,
		works(app), fails(app+"?target_session_attrs=read-write"), works(app+"?target_session_attrs=primary"), works(app+"?target_session_attrs=read-only"))

	empty := variables{"EMPTY": ""}
	for text, reason := range map[string]string{"trusted:$(EMPTY)@" + s.Address + "/shop": ready, s.Address + " password=$(EMPTY)": "LoginRefused", "$(EMPTY)@" + s.Address: "VariableUnset"} {
		assert.Equal(t, reason, attemptWith(t.Context(), t, "postgres://"+text, empty).Reason, text)
	}

	t.Run("without credentials one login is refused", func(t *testing.T) {
		check, _ := waiter(t, "postgres://"+s.Address, nil)
		assert.Equal(t, 1, logs(s.Server, "FATAL", func() { rounds(t, 20, check, ready) }))
	})
	t.Run("a minute of query= opens one session, which sees a change and survives a restart", func(t *testing.T) {
		check, _ := waiter(t, "postgres://app:$(PASSWORD)@"+s.Address+`/postgres query="select count(*) from migrations"`, nil)
		assert.Equal(t, 1, logs(s.Server, "authorized: user=app", func() {
			rounds(t, roundsPerMinute/2, check, "QueryFailed")
			s.sql("create table migrations (version int); grant all on migrations to app")
			rounds(t, roundsPerMinute/2, check, "QueryFalse")
			s.sql("set lock_timeout = 1000; alter table migrations add name text; insert into migrations values (1)")
			rounds(t, 1, check, ready)
		}))
		s.stop()
		s.start()
		rounds(t, 1, check, ready)
		s.stop()
		rounds(t, 1, check, "ConnectionRefused")
	})
}

func TestPostgresBehindPoolers(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	bouncer := servers.New(t, "pgbouncer")
	bouncer.Start("pgbouncer", bouncer.Write("ini", "[databases]\n* = host=127.0.0.1 port="+s.Port+"\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = "+bouncer.Port+
		"\nunix_socket_dir =\npool_mode = transaction\nclient_login_timeout = 1\nquery_wait_timeout = 1\nserver_login_retry = 0\nauth_type = hba\nauth_hba_file = "+
		bouncer.Write("hba", "host shop app 127.0.0.1/32 scram-sha-256\nhost postgres all 127.0.0.1/32 scram-sha-256\n")+
		"\nauth_file = "+bouncer.Write("users", `"app" "`+strings.ReplaceAll(password, `"`, `""`)+`"`+"\n")+"\n"))
	pool := servers.New(t, "pgpool")
	pool.StopSignal = syscall.SIGQUIT
	pool.Write("pool_passwd", "")
	pool.Start("pgpool", "--dont-detach", "--pcp-file", pool.Write("pcp.conf", ""), "--config-file", pool.Write("pgpool.conf", strings.Join([]string{
		"backend_clustering_mode = 'raw'", "listen_addresses = '127.0.0.1'", "port = " + pool.Port, "pcp_listen_addresses = ''", "num_init_children = 4",
		"socket_dir = '" + pool.Dir + "'", "pcp_socket_dir = '" + pool.Dir + "'", "logdir = '" + pool.Dir + "'", "pid_file_name = '" + pool.Path("pid") + "'",
		"backend_hostname0 = '127.0.0.1'", "backend_port0 = " + s.Port, "",
	}, "\n")))

	const app, trusted = "postgres://app:PASSWORD@HOST:PORT/shop", "postgres://trusted@HOST:PORT/shop"
	viaBouncer := "postgres://app:$(PASSWORD)@" + bouncer.Address + "/shop"
	await(t, viaBouncer, ready)
	await(t, "postgres://trusted@"+pool.Address+"/shop", ready)
	agree(t, "postgres", "", bouncer, s.psql, works(app), fails(app+"x"), fails(trusted), fails("postgres://app:wrong@HOST:PORT/shop"))
	agree(t, "postgres", "", pool, s.psql, works(trusted), fails(trusted+"x"))
	expect(t, map[string]string{"postgres://" + pool.Address: ready, "postgres://" + bouncer.Address + "/shop": "LoginRefused"})

	assert.Zero(t, logs(s.Server, "authorized: user=app", func() {
		for _, query := range []string{"select false", "select * from absent", "select false"} {
			check, end := waiter(t, viaBouncer+` query="`+query+`"`, nil)
			assert.Contains(t, check()+check(), "Query")
			end()
		}
		expect(t, map[string]string{viaBouncer: ready})
	}), "the pooled connection is never replaced")
	wrong, _ := waiter(t, viaBouncer+" password=$(WRONG)", nil)
	assert.Equal(t, 4, logs(bouncer, "login attempt", func() { rounds(t, roundsPerMinute, wrong, "LoginRefused") }))

	s.stop()
	agree(t, "postgres", "", bouncer, s.psql, fails(app))
	agree(t, "postgres", "", pool, s.psql, fails(trusted))
	assert.NotEqual(t, ready, attempt(t.Context(), t, "postgres://"+pool.Address).Reason)
	anonymous, _ := waiter(t, "postgres://"+bouncer.Address, nil)
	assert.Equal(t, 1, logs(bouncer, "pooler error", func() { rounds(t, 20, anonymous, "LoginRefused") }))
}
