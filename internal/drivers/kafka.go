package drivers

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/serverurl"
)

type kafkaClient struct {
	*session
	driver *kgo.Client
}

func openKafka(ctx context.Context, s *session) (client, *verdict.Item) {
	dial := func(_ context.Context, _, address string) (net.Conn, error) { return s.dial(address) }
	driver, err := kgo.NewClient(kgo.SeedBrokers(s.address), kgo.Dialer(dial), kgo.SASL(kafkaMechanisms(s)...), kgo.ClientID("readygate"),
		kgo.FetchMaxBytes(maxAnswer), kgo.BrokerMaxReadBytes(maxAnswer), kgo.DisableClientMetrics())
	if err != nil {
		return nil, s.broken(ctx, err)
	}
	return kafkaClient{s, driver}, nil
}

func (c kafkaClient) close(context.Context) { c.driver.Close() }

func (c kafkaClient) check(ctx context.Context) *verdict.Item {
	s := c.session
	// An empty list asks for no topic, and nil for all of them.
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{}, false
	for _, topic := range s.Server.Topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	metadata, err := request.RequestWith(ctx, c.driver.SeedBrokers()[0])
	if err != nil {
		return kafkaBlocker(ctx, s, err)
	}
	if len(metadata.Brokers) == 0 {
		return s.starting("knows of no broker that is in service")
	}
	for i, name := range s.Server.Topics {
		// A name may be a variable's value.
		which := "the topic"
		if len(s.Server.Topics) > 1 {
			which = "topic " + strconv.Itoa(i+1) + " of the list"
		}
		at := slices.IndexFunc(metadata.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == name })
		switch {
		case at < 0 || metadata.Topics[at].ErrorCode == kerr.UnknownTopicOrPartition.Code || metadata.Topics[at].ErrorCode == kerr.InvalidTopicException.Code:
			return s.blocked(reasons.TopicNotFound, "does not have "+which, "Check its name, and that whatever creates it has run.")
		case metadata.Topics[at].ErrorCode == kerr.TopicAuthorizationFailed.Code:
			return s.blocked(reasons.LoginRefused, "does not let this user describe "+which, "Add an ACL that allows this user to describe the topic.")
		case !hasLeaders(metadata.Topics[at]):
			return s.blocked(reasons.NoLeader, "has a partition of "+which+" without a leader", "The topic is new, or the brokers that hold it are down.")
		}
	}
	return c.checkAdvertised(ctx, metadata)
}

// checkAdvertised goes where a client does its work: to each leader of the topics, or else to any broker.
func (c kafkaClient) checkAdvertised(ctx context.Context, metadata *kmsg.MetadataResponse) *verdict.Item {
	var brokers []int32
	for _, topic := range metadata.Topics {
		for _, partition := range topic.Partitions {
			brokers = append(brokers, partition.Leader)
		}
	}
	anyWillDo := len(brokers) == 0
	if anyWillDo {
		for _, broker := range metadata.Brokers {
			brokers = append(brokers, broker.NodeID)
		}
	}
	slices.Sort(brokers)
	brokers = slices.Compact(brokers)
	brokers = brokers[:min(len(brokers), serverurl.MaxHosts)]

	answers := make(chan error, len(brokers))
	for _, id := range brokers {
		go func() {
			_, err := c.driver.Broker(int(id)).Request(ctx, kmsg.NewPtrApiVersionsRequest())
			answers <- err
		}()
	}
	var failure error
	for range brokers {
		err := <-answers
		if err == nil && anyWillDo {
			return nil
		}
		failure = cmp.Or(failure, err)
	}
	if failure == nil {
		return nil
	}
	if _, answered := errors.AsType[*kerr.Error](failure); answered || c.fault.Load() != nil {
		return kafkaBlocker(ctx, c.session, failure)
	}
	return c.blocked(reasons.Unreachable, "advertises a broker that does not answer from here", "Clients go on to the addresses in advertised.listeners. Check those, and that the brokers are up.")
}

func hasLeaders(topic kmsg.MetadataResponseTopic) bool {
	return topic.ErrorCode == 0 && len(topic.Partitions) > 0 &&
		!slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 })
}

// kafkaMechanisms offers all, the safest first, unless sasl= names one.
func kafkaMechanisms(s *session) (offered []sasl.Mechanism) {
	if !s.hasCredentials() {
		return nil
	}
	hashed := scram.Auth{User: s.Login.User, Pass: s.Login.Password}
	all := []sasl.Mechanism{hashed.AsSha512Mechanism(), hashed.AsSha256Mechanism(), plain.Auth{User: s.Login.User, Pass: s.Login.Password}.AsMechanism()}
	return slices.DeleteFunc(all, func(m sasl.Mechanism) bool { return s.Server.SASL != "" && !strings.EqualFold(m.Name(), s.Server.SASL) })
}

func kafkaBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	switch refusal, answered := errors.AsType[*kerr.Error](err); {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		b := s.loginRefused()
		b.Hint = "If the broker offers several mechanisms, add sasl= with the one that this user has. " + b.Hint
		return b
	case errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState):
		return s.blocked(reasons.LoginRefused, "does not offer this way of logging in", "Check sasl=, and that the port is that of a SASL listener.")
	case answered:
		return s.notServing("answers " + refusal.Message)
	}
	b := s.broken(ctx, err)
	if b.Reason == reasons.ConnectionClosed {
		b.Hint = "A broker does that if the listener wants TLS (tls=true) or a login (user=, password=), or refuses the login."
	}
	return b
}
