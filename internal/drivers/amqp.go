package drivers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

type amqpClient struct {
	*session
	conn *amqp.Connection
}

func openAMQP(ctx context.Context, s *session) (client, *verdict.Item) {
	stream, err := s.dial(s.address)
	if err != nil {
		return nil, s.broken(ctx, err)
	}
	config := amqp.Config{Vhost: cmp.Or(s.url.Path, "/"), Locale: "en_US"}
	if strings.EqualFold(s.url.Parameter("auth_mechanism"), "external") {
		config.SASL = []amqp.Authentication{&amqp.ExternalAuth{}}
	} else if !s.anonymous() {
		config.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: cmp.Or(s.Login.User, "guest"), Password: s.Login.Password}}
	}
	conn, err := amqp.Open(stream, config)
	switch {
	case err == nil:
		return amqpClient{s, conn}, nil
	case errors.Is(err, amqp.ErrSASL) && len(config.SASL) == 0:
		return nil, nil // it has greeted us, and we have no login to offer
	}
	return nil, amqpBlocker(ctx, s, err)
}

func (c amqpClient) check(ctx context.Context) *verdict.Item {
	channel, err := c.conn.Channel()
	if err == nil {
		err = channel.Close()
	}
	if err != nil {
		return amqpBlocker(ctx, c.session, err)
	}
	return nil
}

func (c amqpClient) close(context.Context) { _ = c.conn.Close() }

func amqpBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	switch refusal, _ := errors.AsType[*amqp.Error](err); {
	case errors.Is(err, amqp.ErrSASL):
		return s.blocked(reasons.LoginRefused, "does not offer this way of logging in", "The check logs in with PLAIN, or with a client certificate if the URL says auth_mechanism=external.")
	case ctx.Err() != nil || refusal == nil:
	case refusal.Code == amqp.NotAllowed && strings.HasSuffix(refusal.Reason, "not found"):
		return s.noDatabase("has no such virtual host")
	case refusal.Code == amqp.NotAllowed && strings.Contains(refusal.Reason, "limit"):
		return s.notServing("has no connection to spare")
	case refusal.Code == amqp.NotAllowed || errors.Is(err, amqp.ErrVhost):
		return s.blocked(reasons.LoginRefused, "does not let this user into the virtual host", "Give the user permissions on that virtual host.")
	case refusal.Code == amqp.AccessRefused:
		return s.loginRefused()
	case refusal.Server:
		return s.starting("is starting or stopping, or the virtual host is")
	}
	return s.broken(ctx, err)
}
