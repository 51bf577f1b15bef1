//go:build linux

package drivers_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/hack/tools"
	"ready.io/readygate/test/servers"
)

// mariaDB is a server in which app, and open with no password, may use the table shop.orders.
type mariaDB struct {
	*servers.Server
	t        *testing.T
	client   *servers.Server
	settings []string
	kill     func()
}

func newMariaDB(t *testing.T, settings ...string) *mariaDB {
	m := &mariaDB{Server: servers.New(t, "mariadbd"), t: t, client: servers.New(t, "mariadb")}
	program, err := tools.Path("mariadbd")
	require.NoError(t, err)
	usr := filepath.Dir(filepath.Dir(program))
	m.settings = []string{"--no-defaults", "--basedir=" + usr, "--lc-messages-dir=" + usr + "/share/mysql", "--datadir=" + m.Dir, "--tmpdir=" + m.Dir,
		"--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--innodb-use-native-aio=0", "--debug-no-sync"}
	script := "create database mysql;\nuse mysql;\nset @auth_root_socket = null;\n"
	for _, name := range []string{"mysql_system_tables.sql", "mysql_system_tables_data.sql"} {
		part, err := os.ReadFile(filepath.Join(usr, "share/mysql", name))
		require.NoError(t, err)
		script += string(part)
	}
	m.Wrapper = []string{"sh", "-c", `exec "$@" < "$0"`, m.Write("script", script)}
	m.Run("mariadbd", append(m.settings, "--bootstrap")...)
	m.Wrapper = nil
	m.start(settings...)
	m.sql("create database shop; create table shop.orders (id int); create user app identified by '" + password + "'; create user open; grant all on `shop%`.* to app, open")
	return m
}

func (m *mariaDB) start(settings ...string) {
	m.kill = m.Start("mariadbd", append(append(m.settings, "--port="+m.Port, "--bind-address=127.0.0.1", "--socket="+m.Path("socket"), "--skip-name-resolve"), settings...)...)
	await(m.t, "mysql://root@"+m.Address, ready)
}

func (m *mariaDB) sql(statement string) string {
	output, err := m.client.Try(nil, "mariadb", "--no-defaults", "--socket="+m.Path("socket"), "--user=root", "--skip-column-names", "--execute", statement)
	require.NoError(m.t, err, output)
	return output
}

// rise is how much a counter grows while do runs.
func (m *mariaDB) rise(counter string, do func()) int {
	read := func() int {
		value, err := strconv.Atoi(strings.Fields(m.sql("show global status like '" + counter + "'"))[1])
		require.NoError(m.t, err)
		return value
	}
	before := read()
	do()
	return read() - before
}

// runs is the mariadb client, which takes the parts of a URL as flags.
func (m *mariaDB) runs(statement string) realClient {
	return func(text string, variables variables) (string, error) {
		u, err := url.Parse(strings.ReplaceAll(text[strings.Index(text, "//"):], "\n", "%0A"))
		require.NoError(m.t, err)
		args := []string{"--no-defaults", "--protocol=tcp", "--host=" + u.Hostname(), "--user=" + u.User.Username(), "--execute=" + statement}
		if secret, _ := u.User.Password(); secret != "" {
			args = append(args, "--password="+secret)
		}
		if u.Port() != "" {
			args = append(args, "--port="+u.Port())
		}
		return m.client.Try(variables, "mariadb", append(args, strings.TrimPrefix(u.Path, "/"))...)
	}
}

const (
	mariaDBApp  = "mysql://app:PASSWORD@HOST:PORT/shop"
	readsOrders = "select * from orders"
	addsAnOrder = "insert into orders values (1)"
)

func TestMariaDBAgreesWithItsClient(t *testing.T) {
	t.Parallel()
	m := newMariaDB(t, "--max-password-errors=10")
	inState := func(reads, writes spelling) {
		t.Helper()
		agree(t, "mysql", "", m.Server, m.runs(readsOrders), reads)
		agree(t, "mysql", "role=primary", m.Server, m.runs(addsAnOrder), writes)
	}
	agree(t, "mysql", "", m.Server, m.runs(readsOrders),
		works(mariaDBApp), fails(mariaDBApp+"\n"), fails(mariaDBApp+"x"), fails("mysql://app:wrong@HOST:PORT/shop"), fails("mysql://app:@HOST:PORT/shop"),
		works("mysql://app@HOST:PORT/shop", "MYSQL_PWD", password), fails("mysql://app@HOST:PORT/shop", "MYSQL_PWD", "wrong"), works(mariaDBApp, "MYSQL_PWD", "wrong"),
		works("mysql://open:@HOST:PORT/shop"), fails("mysql://open@HOST:PORT/shop", "MYSQL_PWD", "wrong"), works("mysql://open@HOST/shop", "MYSQL_TCP_PORT", m.Port),
		works("jdbc:aws-wrapper:"+mariaDBApp), works("r2dbc:pool:"+mariaDBApp), works("jdbc:mysql:aurora://open@HOST:PORT/shop"),
	)
	app := "mysql://app:$(PASSWORD)@" + m.Address
	expect(t, map[string]string{
		"mysql://" + m.Address:                           ready,
		app + "/shop2?createDatabaseIfNotExist=true":     ready,
		app + "/shop2?createDatabaseIfNotExist=false":    "DatabaseNotFound",
		app + "/forbidden?createDatabaseIfNotExist=true": "DatabaseNotFound",
	})

	t.Run("a wrong password does not lock the account, and a corrected one passes at once", func(t *testing.T) {
		secret := variables{"SECRET": "wrong"}
		check, _ := waiter(t, "mysql://app:$(SECRET)@"+m.Address+"/shop", secret)
		assert.Equal(t, 4, m.rise("Access_denied_errors", func() { rounds(t, roundsPerMinute, check, "LoginRefused") }))
		assert.Equal(t, 3, m.rise("Access_denied_errors", func() { rounds(t, 9*roundsPerMinute, check, "LoginRefused") }))
		secret["SECRET"] = password
		rounds(t, 1, check, ready)

		for range 10 {
			expect(t, map[string]string{app + " password=$(WRONG)": "LoginRefused"})
		}
		expect(t, map[string]string{app: "LoginRefused"}) // that would have locked it
		m.sql("flush privileges")
	})
	t.Run("a minute of query= opens one session, holds no lock and closes cleanly", func(t *testing.T) {
		m.sql("alter user app with max_connections_per_hour 1; set global autocommit = 0")
		defer m.sql("alter user app with max_connections_per_hour 0; set global autocommit = 1")
		check, end := waiter(t, app+`/shop3 query="select count(*) from migrations"`, nil)
		rounds(t, roundsPerMinute/2, check, "DatabaseNotFound")
		m.sql("create database shop3; create table shop3.migrations (version int)")
		rounds(t, roundsPerMinute/2, check, "QueryFalse")
		m.sql("set lock_wait_timeout = 1; alter table shop3.migrations add name text; insert into shop3.migrations values (1, ''); commit")
		rounds(t, 1, check, ready)
		assert.Zero(t, m.rise("Aborted_clients", end))
	})
	t.Run("a check that lacks credentials is refused once", func(t *testing.T) {
		check, _ := waiter(t, "mysql://"+m.Address+" role=primary", nil)
		assert.Equal(t, 1, m.rise("Access_denied_errors", func() { rounds(t, 10*roundsPerMinute, check, "LoginRefused") }))
	})

	inState(works(mariaDBApp), works(mariaDBApp))
	m.sql("set global read_only = on")
	inState(works(mariaDBApp), fails(mariaDBApp))
	m.sql("set global read_only = off, global tx_read_only = on")
	inState(works(mariaDBApp), fails(mariaDBApp))
	m.sql("shutdown")
	await(t, "tcp:"+m.Address, "ConnectionRefused")
	require.Eventually(t, func() bool { return strings.Contains(m.Output(), "Shutdown complete") }, servers.Patience, pollPause)
	m.kill()
	m.start("--innodb-read-only")
	inState(works(mariaDBApp), fails(mariaDBApp))
}

func TestGaleraAgreesWithItsClient(t *testing.T) {
	t.Parallel()
	provider, err := tools.Path("galera")
	require.NoError(t, err)
	group := "127.0.0.1:" + servers.Port(t)
	m := newMariaDB(t, "--wsrep-on", "--wsrep-provider="+provider, "--wsrep-cluster-address=gcomm://", "--wsrep-node-address="+group, "--binlog-format=row",
		"--wsrep-provider-options=gcache.size=2M;gmcast.listen_addr=tcp://"+group)
	for _, state := range []struct {
		change string
		spelling
	}{
		{"do 1", works(mariaDBApp)},
		{"set global wsrep_reject_queries = 'ALL'", fails(mariaDBApp)},
		{"set global wsrep_reject_queries = 'NONE'", works(mariaDBApp)},
		{"set global wsrep_cluster_address = ''", fails(mariaDBApp)},
	} {
		m.sql(state.change)
		agree(t, "mysql", "", m.Server, m.runs(readsOrders), state.spelling)
		agree(t, "mysql", "role=primary", m.Server, m.runs(addsAnOrder), state.spelling)
	}
	assert.Contains(t, m.sql("show status like 'wsrep_ready'"), "OFF")
	expect(t, map[string]string{"mysql://open@" + m.Address: "NotServing"})
}
