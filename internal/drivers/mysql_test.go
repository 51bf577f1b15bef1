//go:build linux

package drivers_test

import (
	"database/sql"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/servers"
)

func TestMySQL(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "mysqld")
	id := newIdentity(t, s.Write)
	small := []string{"--no-defaults", "--datadir=" + s.Path("data"), "--innodb-redo-log-capacity=32M", "--innodb-flush-method=nosync", "--innodb-doublewrite=off", "--skip-log-bin"}
	s.Run("mysqld", append(small, "--initialize-insecure")...)
	// MySQL never blocks 127.0.0.1, nor an address without a name. So it gets a hosts file of its own.
	s.Wrapper = []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`, s.Write("hosts", "127.0.0.1 localhost\n127.0.0.2 client\n")}
	s.Start("mysqld", append(small, "--user=root", "--port="+s.Port, "--bind-address=127.0.0.1", "--socket="+s.Path("socket"), "--mysqlx=off",
		"--max-connect-errors=3", "--ssl-ca="+id.ca, "--ssl-cert="+id.cert, "--ssl-key="+id.key)...)
	anonymous, app := "mysql://"+s.Address, "mysql://app:$(PASSWORD)@"+s.Address+"/shop"
	await(t, anonymous, ready)

	db, err := sql.Open("mysql", "root@unix("+s.Path("socket")+")/?multiStatements=true")
	require.NoError(t, err)
	defer db.Close()
	run := func(statement string) {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
	migrated := app + ` role=primary query="select version >= 42, 1 from schema_version"`
	for _, step := range []struct{ reason, mend string }{
		{"LoginRefused", "create user app identified by '" + password + "'"},
		{"DatabaseNotFound", "grant all on shop.* to app"},
		{"DatabaseNotFound", "create database shop; set global offline_mode = on"},
		{"NotServing", "set global offline_mode = off, global read_only = on"},
		{"WrongRole", "set global read_only = off"},
		{"QueryFailed", "create table shop.schema_version (version int)"},
		{"QueryFalse", "insert into shop.schema_version values (null)"},
		{"QueryFalse", "update shop.schema_version set version = 41"},
		{"QueryFalse", "update shop.schema_version set version = 42"},
	} {
		expect(t, map[string]string{migrated: step.reason})
		run(step.mend)
	}
	expect(t, map[string]string{
		"mysql:" + stored(t, "jdbc:mariadb", "app", s.Address+"/shop?useSSL=true"): ready,
		"mysql://app:$(PASSWORD)@localhost:" + s.Port + " ca=" + id.ca:             ready,
		app + " ca=" + id.ca:                                 "CertificateNameMismatch",
		app + " password=$(WRONG)":                           "LoginRefused",
		app + "?tls=false":                                   ready,
		app + ` query="drop table schema_version"`:           "QueryFailed",
		app + ` query="select 1; drop table schema_version"`: "QueryFailed",
		app + ` query="select '$(PASSWORD)' from from"`:      "QueryFailed",
		app + ` query="select b'0'"`:                         "QueryFalse",
	})
	run("set global require_secure_transport = on")
	expect(t, map[string]string{migrated: ready, app + "?tls=false": "TLSRequired"})

	t.Run("repeated attempts do not get the host blocked", func(t *testing.T) {
		remote := loopback.TCP(t, func(client net.Conn) {
			server, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}).DialContext(t.Context(), "tcp", s.Address)
			if err != nil {
				return
			}
			defer server.Close()
			go func() {
				_, _ = io.Copy(server, client)
				_ = server.Close()
			}()
			_, _ = io.Copy(client, server)
		})
		// None of these logs in, which would reset the count.
		for range 8 {
			expect(t, map[string]string{
				"mysql://" + remote:                                         ready,
				"mysql://app:$(WRONG)@" + remote:                            "LoginRefused",
				"mysql://app:$(PASSWORD)@" + remote + "?ssl-mode=VERIFY_CA": "CertificateUntrusted",
			})
		}
		expect(t, map[string]string{"mysql://app:$(PASSWORD)@" + remote: ready})

		for range 8 {
			expect(t, map[string]string{"tcp:" + remote: ready})
		}
		await(t, "mysql://"+remote, "NotServing")
	})
}
