package drivers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"ready.io/readygate/internal/format/verdict"
)

func checkAMQP(ctx context.Context, s *session) *verdict.Item {
	stream, err := s.dial(ctx)
	if err != nil {
		return s.broken(ctx, err)
	}
	config := amqp.Config{Vhost: cmp.Or(s.url.Path, "/"), Locale: "en_US"}
	if !s.anonymous() {
		config.SASL = []amqp.Authentication{&amqp.PlainAuth{Username: cmp.Or(s.Login.User, "guest"), Password: s.Login.Password}}
	}
	conn, err := amqp.Open(stream, config)
	if err == nil {
		_ = conn.Close() // it has let us in, which is all that was asked
		return nil
	}
	switch refusal, _ := errors.AsType[*amqp.Error](err); {
	case errors.Is(err, amqp.ErrSASL) && s.anonymous():
		return nil // it has greeted us, and we have no login to offer
	case ctx.Err() != nil || refusal == nil:
	case refusal.Code == amqp.NotAllowed && strings.HasSuffix(refusal.Reason, "not found"):
		return s.noDatabase("has no such virtual host")
	case refusal.Code == amqp.NotAllowed && strings.Contains(refusal.Reason, "limit"):
		return s.notServing("has no connection to spare")
	case refusal.Code == amqp.NotAllowed || errors.Is(err, amqp.ErrVhost):
		return s.blocked("LoginRefused", "does not let this user into the virtual host", "Give the user permissions on it.")
	case refusal.Code == amqp.AccessRefused:
		return s.loginRefused()
	case refusal.Server:
		return s.starting("is starting or stopping, or the virtual host is")
	}
	return s.broken(ctx, err)
}
