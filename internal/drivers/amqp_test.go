//go:build linux

package drivers_test

import (
	"strconv"
	"testing"

	"ready.io/readygate/test/servers"
)

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	s := servers.New(t, "rabbitmq-server")
	id := newIdentity(t, s.Write)
	tlsPort, mapperPort := servers.Port(t), servers.Port(t)
	users := s.Write("users.json", `{"vhosts": [{"name": "/"}], "users": [{"name": "app", "tags": [], "password": `+strconv.Quote(password)+`}]}`)
	const onLoopback = "+S 1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}"
	s.Env = append(s.Env, "RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT="+servers.Port(t), "ERL_EPMD_PORT="+mapperPort, "ERL_EPMD_ADDRESS=127.0.0.1",
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+onLoopback, "RABBITMQ_CTL_ERL_ARGS="+onLoopback, "RABBITMQ_LOGS=-", "RUNNING_UNDER_SYSTEMD=true",
		"RABBITMQ_MNESIA_BASE="+s.Dir, "RABBITMQ_LOG_BASE="+s.Dir, "RABBITMQ_ENABLED_PLUGINS_FILE="+s.Write("plugins", "[]."),
		"RABBITMQ_CONFIG_FILE="+s.Write("rabbitmq.conf", "listeners.tcp.1 = "+s.Address+"\nlisteners.ssl.1 = 127.0.0.1:"+tlsPort+
			"\nssl_options.certfile = "+id.cert+"\nssl_options.keyfile = "+id.key+"\nload_definitions = "+users+"\n"))
	// Left to itself, RabbitMQ starts one that outlives it.
	s.Start("epmd", "-port", mapperPort)
	await(t, "tcp:127.0.0.1:"+mapperPort, ready)
	s.Start("rabbitmq-server")
	await(t, "amqp://"+s.Address, ready)

	app := "amqp://app:$(PASSWORD)@" + s.Address + "/shop"
	for _, step := range []struct {
		reason string
		mend   []string
	}{
		{"DatabaseNotFound", []string{"add_vhost", "shop"}},
		{"LoginRefused", []string{"set_permissions", "--vhost=shop", "app", ".*", ".*", ".*"}},
		{ready, []string{"set_vhost_limits", "--vhost=shop", `{"max-connections": 0}`}},
		{"NotServing", []string{"clear_vhost_limits", "--vhost=shop"}},
	} {
		expect(t, map[string]string{app: step.reason})
		s.Run("rabbitmqctl", step.mend...)
	}
	expect(t, map[string]string{
		"amqp:" + stored(t, "amqp", "app", s.Address+"/shop"):                              ready,
		"amqp:" + stored(t, "amqp", "app", s.Address+"/"+marker):                           "DatabaseNotFound",
		"amqp:" + stored(t, "amqps", "app", "localhost:"+tlsPort+"/shop") + " ca=" + id.ca: ready,
		"amqps://localhost:" + tlsPort:                                                     "CertificateUntrusted",
		"amqps://" + s.Address:                                                             "NotTLS",
		"amqp://localhost:" + tlsPort:                                                      "TLSRequired",
		app + " password=$(WRONG)":                                                         "LoginRefused",
	})
}
