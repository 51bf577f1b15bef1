//go:build linux

package drivers_test

import (
	"crypto/tls"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ready.io/readygate/test/loopback"
	"ready.io/readygate/test/servers"
)

func startKafka(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	cluster, err := kfake.NewCluster(options...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

func TestKafka(t *testing.T) {
	t.Parallel()
	cluster := startKafka(t, kfake.NumBrokers(2), kfake.SeedTopics(2, "orders", "refunds"), kfake.AllowAutoTopicCreation())
	brokers := "kafka://" + loopback.Closed(t) + "," + strings.Join(cluster.ListenAddrs(), ",")
	for range 2 { // asking does not create it
		expect(t, map[string]string{brokers: ready, brokers + " topic=orders,refunds": ready, brokers + " topic=orders,absent": "TopicNotFound"})
	}

	misconfigured := startKafka(t, kfake.NumBrokers(1))
	nowhere, _ := strconv.Atoi(servers.Port(t))
	misconfigured.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		misconfigured.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(nowhere)}}
		return response, nil, true
	})
	expect(t, map[string]string{"kafka://" + misconfigured.ListenAddrs()[0]: "Unreachable"})

	// kfake is never in these states, so its next answer is replaced.
	cluster = startKafka(t, kfake.NumBrokers(1), kfake.SeedTopics(2, "orders"))
	orders := "kafka://" + cluster.ListenAddrs()[0] + " topic=orders"
	for reason, registered := range map[string][]kmsg.MetadataResponseBroker{"Starting": nil, "NoLeader": {{Host: "127.0.0.1", Port: 1}}} {
		cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			response := request.ResponseKind().(*kmsg.MetadataResponse)
			response.Brokers = registered
			response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("orders"), Partitions: []kmsg.MetadataResponseTopicPartition{{}, {Partition: 1, Leader: -1}}}}
			return response, nil, true
		})
		expect(t, map[string]string{orders: reason})
		expect(t, map[string]string{orders: ready})
	}
}

func TestKafkaWithSASLAndTLS(t *testing.T) {
	t.Parallel()
	id := newIdentity(t, inTempDir(t))
	cluster := startKafka(t, kfake.NumBrokers(1), kfake.EnableSASL(), kfake.TLS(&tls.Config{Certificates: []tls.Certificate{id.certificate}}),
		kfake.Superuser("SCRAM-SHA-512", "hashed", password), kfake.Superuser("PLAIN", "plain", password))
	_, port, _ := net.SplitHostPort(cluster.ListenAddrs()[0])
	broker := "kafka://localhost:" + port + " ca=" + id.ca + " server-name=localhost" // it advertises 127.0.0.1
	expect(t, map[string]string{
		broker + " user=hashed password=$(PASSWORD)":                                       ready,
		broker + " user=plain password=$(PASSWORD) sasl=plain":                             ready,
		broker + " user=hashed password=$(WRONG)":                                          "ConnectionClosed",
		"kafka://localhost:" + port + " ca=" + id.ca + " user=hashed password=$(PASSWORD)": "CertificateNameMismatch",
		broker: "ConnectionClosed",
		"kafka://localhost:" + port + " tls=true": "CertificateUntrusted",
	})

	// kfake hangs up on a bad login. Kafka answers with this error.
	cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("not "+password)
		return response, nil, true
	})
	expect(t, map[string]string{broker + " user=hashed password=$(WRONG)": "LoginRefused"})
}
