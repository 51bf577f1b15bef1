package drivers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gomodule/redigo/redis"

	"ready.io/readygate/internal/format/verdict"
)

func checkRedis(ctx context.Context, s *session) *verdict.Item {
	stream, err := s.dial(ctx)
	if err != nil {
		return s.broken(ctx, err)
	}
	conn := redis.NewConn(stream, 0, 0)
	defer conn.Close()

	if !s.anonymous() {
		login := redis.Args{s.Login.Password}
		if s.Login.User != "" {
			login = redis.Args{s.Login.User, s.Login.Password}
		}
		if _, err := conn.Do("AUTH", login...); err != nil {
			return redisBlocker(ctx, s, err, s.loginRefused())
		}
	}
	// A server that wants a login says so even while it loads, so that answer proves nothing.
	if _, err := conn.Do("PING"); err != nil {
		return redisBlocker(ctx, s, err, s.notServing("refuses PING"))
	}
	if database := cmp.Or(s.url.Path, s.url.Parameter("db"), "0"); database != "0" {
		if _, err := conn.Do("SELECT", database); err != nil {
			return redisBlocker(ctx, s, err, s.noDatabase("has no database of that number"))
		}
	}
	if b := checkRedisCluster(ctx, s, conn); b != nil {
		return b
	}
	if !s.Server.Primary {
		return nil
	}
	role, err := redis.Values(conn.Do("ROLE"))
	if err != nil {
		return redisBlocker(ctx, s, err, s.notServing("refuses ROLE"))
	}
	var name string
	if _, err := redis.Scan(role, &name); err != nil || name != "master" {
		return s.notPrimary()
	}
	return nil
}

func checkRedisCluster(ctx context.Context, s *session, conn redis.Conn) *verdict.Item {
	info, err := redis.String(conn.Do("CLUSTER", "INFO"))
	if err == nil && !strings.Contains(info, "cluster_state:ok") {
		return s.blocked("ClusterDown", "is in a cluster whose state is not ok", "Slots are unassigned, or their primaries are down; see CLUSTER NODES.")
	}
	if refusal, refused := errors.AsType[redis.Error](err); err == nil || refused && !strings.HasPrefix(string(refusal), "NOPERM") {
		return nil // a server that is in no cluster refuses the command
	}
	// Any user may ask HELLO whether there is a cluster to ask about.
	hello, _ := redis.Values(conn.Do("HELLO"))
	if slices.ContainsFunc(hello, func(field any) bool { text, _ := redis.String(field, nil); return text == "standalone" }) {
		return nil
	}
	return redisBlocker(ctx, s, err, nil)
}

// redisBlocker returns otherwise for a refusal whose code says nothing.
func redisBlocker(ctx context.Context, s *session, err error, otherwise *verdict.Item) *verdict.Item {
	refusal, answered := errors.AsType[redis.Error](err)
	if !answered {
		return s.broken(ctx, err)
	}
	switch code, text, _ := strings.Cut(string(refusal), " "); {
	case code == "LOADING":
		return s.starting("is loading its data")
	case code == "NOAUTH" || code == "WRONGPASS":
		return s.loginRefused()
	case code == "NOPERM":
		return s.blocked("LoginRefused", "does not let this user run the check's commands", "Allow +ping in its ACL, and +select, +role and +cluster|info if they are used.")
	case code == "DENIED":
		return s.notServing("is in protected mode, and takes no connection from elsewhere")
	case code == "MASTERDOWN":
		return s.notServing("is a replica that has lost its primary")
	case code == "BUSY":
		return s.notServing("is busy with a script")
	case code == "MISCONF":
		return s.notServing("cannot save to its disk")
	case strings.HasPrefix(text, "max number of clients"):
		return s.notServing("has no connection to spare")
	}
	return otherwise
}
