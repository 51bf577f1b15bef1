//go:build linux

package drivers_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"ready.io/readygate/test/servers"
)

func startValkey(t *testing.T, s *servers.Server, settings ...string) (kill func()) {
	kill = s.Start("valkey-server", append(settings, "--port", s.Port, "--bind", "127.0.0.1")...)
	await(t, "tcp:"+s.Address, ready)
	return kill
}

// readsStock is valkey-cli reading a key that the app relies on. It goes on after a refused login, which no library does.
func readsStock(s *servers.Server) realClient {
	return func(url string, variables variables) (string, error) {
		output, err := s.Try(variables, "valkey-cli", "--no-auth-warning", "-u", url, "get", "stock")
		if strings.TrimSpace(output) != "42" {
			err = errors.Join(err, errors.New("no stock"))
		}
		return output, err
	}
}

func TestRedisAgreesWithValkeyCLI(t *testing.T) {
	t.Parallel()
	s, replica := servers.New(t, "valkey-server"), servers.New(t, "valkey-server")
	kill := startValkey(t, s, "--requirepass", password, "--repl-diskless-sync-delay", "0")
	tellRedis(t, s.Address, password, "SET", "stock", 42)
	tellRedis(t, s.Address, password, "ACL", "SETUSER", "app", "on", ">"+password, "~*", "+@all", "-@dangerous")
	const bare = "redis://HOST:PORT"
	agree(t, "redis", "", s, readsStock(s),
		works("redis://PASSWORD@HOST:PORT"), works("redis://default:PASSWORD@HOST:PORT/0"), works("valkey://app:PASSWORD@HOST:PORT"), works("redis://PASSWORD@HOST:PORT/0\n"),
		fails("redis://wrong@HOST:PORT"), fails("redis://app:wrong@HOST:PORT"), fails("redis://PASSWORD@HOST:PORT/99"),
		fails(bare), works(bare, "REDISCLI_AUTH", password), works(bare, "VALKEYCLI_AUTH", password), fails(bare, "REDISCLI_AUTH", "wrong"),
	)
	expect(t, map[string]string{"redis://app@" + s.Address + " password=$(PASSWORD)": ready})
	noPassword := func(s *servers.Server) string {
		return attemptWith(t.Context(), t, "redis://:$(EMPTY)@"+s.Address+" password=$(EMPTY)", variables{"EMPTY": ""}).Reason
	}
	require.Equal(t, "LoginRefused", noPassword(s))

	startValkey(t, replica, "--replicaof", "127.0.0.1", s.Port, "--masterauth", "wrong")
	agree(t, "redis", "", replica, readsStock(s), fails(bare))
	tellRedis(t, replica.Address, "", "CONFIG", "SET", "masterauth", password)
	await(t, "redis://"+replica.Address, ready)
	agree(t, "redis", "", replica, readsStock(s), works(bare))
	require.Equal(t, ready, noPassword(replica))

	proxy := servers.New(t, "nutcracker")
	proxy.Start("nutcracker", "--output="+proxy.Path("log"), "--stats-addr=127.0.0.1", "--stats-port="+servers.Port(t), "--conf-file="+proxy.Write("yml",
		"cache:\n  listen: "+proxy.Address+"\n  redis: true\n  redis_auth: '"+password+"'\n  servers:\n    - "+s.Address+":1\n"))
	await(t, "tcp:"+proxy.Address, ready)
	agree(t, "redis", "", proxy, readsStock(s), works("redis://PASSWORD@HOST:PORT"), fails(bare))

	kill()
	agree(t, "redis", "", proxy, readsStock(s), fails("redis://PASSWORD@HOST:PORT"))
	agree(t, "redis", "", replica, readsStock(s), works(bare))
}

func TestSentinelAgreesWithValkeyCLI(t *testing.T) {
	t.Parallel()
	master, sentinel := servers.New(t, "valkey-server"), servers.New(t, "valkey-server")
	kill := startValkey(t, master, "--requirepass", password)
	tellRedis(t, master.Address, password, "SET", "stock", 42)
	startValkey(t, sentinel, sentinel.Write("conf", "sentinel monitor main 127.0.0.1 "+master.Port+" 1\nsentinel auth-pass main '"+password+"'\n"), "--sentinel")
	// As an app's library does, it asks the Sentinel and goes where that says.
	via := func(name string) realClient {
		return func(url string, variables variables) (string, error) {
			address, err := sentinel.Try(nil, "valkey-cli", "-p", sentinel.Port, "sentinel", "get-master-addr-by-name", name)
			require.NoError(t, err)
			if strings.TrimSpace(address) == "" {
				return "", errors.New("no such master")
			}
			return readsStock(master)(strings.Replace(url, sentinel.Address, strings.Join(strings.Fields(address), ":"), 1), variables)
		}
	}
	const app = "redis://PASSWORD@HOST:PORT"
	agree(t, "redis", "master=main", sentinel, via("main"), works(app), fails("redis://wrong@HOST:PORT"), fails("redis://HOST:PORT"), fails(app+"/99"))
	agree(t, "redis", "master=other", sentinel, via("other"), fails(app))
	await(t, "redis://"+sentinel.Address, ready)
	expect(t, map[string]string{
		"redis:" + stored(t, "redis+sentinel", "", sentinel.Address+"/main/1"):  ready,
		"redis:" + stored(t, "redis-sentinel", "", sentinel.Address+"/1#other"): "MasterNotFound",
		"redis://" + master.Address + " password=$(PASSWORD) master=main":       "WrongRole",
	})

	kill()
	agree(t, "redis", "master=main", sentinel, via("main"), fails(app))
	await(t, "redis://"+sentinel.Address, "NotServing")
}
