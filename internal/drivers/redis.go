package drivers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/gomodule/redigo/redis"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/pkg/requires"
)

type redisClient struct {
	*session
	conn redis.Conn
	// hangsUpOnInfo is true for a proxy that does so on any command it does not know, as twemproxy does.
	hangsUpOnInfo bool
}

// redisInfo is what a server says of itself, by the names that INFO uses. It is empty for a proxy.
type redisInfo map[string]string

func (info redisInfo) mode() string { return cmp.Or(info["server_mode"], info["redis_mode"]) }

func openRedis(ctx context.Context, s *session) (client, *verdict.Item) {
	c := &redisClient{session: s}
	if b := c.connect(ctx); b != nil {
		return nil, b
	}
	return c, nil
}

func (c *redisClient) close(context.Context) { _ = c.conn.Close() }

func (c *redisClient) connect(ctx context.Context) *verdict.Item {
	stream, err := c.dial(c.address)
	if err != nil {
		return c.broken(ctx, err)
	}
	c.conn = redis.NewConn(stream, 0, 0)
	login := c.Login
	if c.masterName() != "" {
		// The password is the master's. A Sentinel may have the same, another or none.
		if _, err := c.conn.Do("PING"); redisCode(err) != "NOAUTH" {
			return nil
		}
		if password := c.url.Parameter("sentinelpassword", "sentinel_password"); password != "" {
			login = requires.Login{User: c.url.Parameter("sentinelusername", "sentinel_username"), Password: password}
		}
	}
	switch {
	case login.User != "":
		_, err = c.conn.Do("AUTH", login.User, login.Password)
	case login.Password != "":
		_, err = c.conn.Do("AUTH", login.Password)
	}
	if err == nil {
		return nil
	}
	if b := c.blocker(ctx, err, nil); b != nil {
		return b
	}
	return c.loginRefused()
}

func (c *redisClient) check(ctx context.Context) *verdict.Item {
	// A server that wants a login says so even while it loads, so that answer proves nothing.
	if _, err := c.conn.Do("PING"); err != nil {
		return c.blocker(ctx, err, c.notServing("refuses PING"))
	}
	info, b := c.describe(ctx)
	switch {
	case b != nil:
		return b
	case c.masterName() != "":
		return c.findMaster(ctx)
	case info.mode() == "sentinel":
		return c.checkAllMasters(ctx)
	}
	if database := strings.TrimSpace(cmp.Or(c.url.Path, c.url.Parameter("db"), "0")); database != "0" {
		if _, err := c.conn.Do("SELECT", database); err != nil {
			return c.blocker(ctx, err, c.noDatabase("has no database of that number"))
		}
	}
	if info["role"] == "" {
		return c.checkProxy(ctx)
	}
	return cmp.Or(c.checkCluster(ctx, info), c.checkRole(info))
}

func (c *redisClient) describe(ctx context.Context) (redisInfo, *verdict.Item) {
	info := redisInfo{}
	if c.hangsUpOnInfo {
		return info, nil
	}
	text, err := redis.String(c.conn.Do("INFO"))
	if err != nil && redisCode(err) == "" {
		if b := c.broken(ctx, err); b.Reason != reasons.ConnectionClosed {
			return nil, b
		}
		c.hangsUpOnInfo = true
		c.readError.Store(nil)
		return info, c.connect(ctx)
	}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[name] = value
	}
	if err != nil {
		// Any user may ask HELLO, which tells less.
		hello, _ := redis.Values(c.conn.Do("HELLO"))
		for i := 0; i+1 < len(hello); i += 2 {
			name, _ := redis.String(hello[i], nil)
			info[name], _ = redis.String(hello[i+1], nil)
		}
		info["server_mode"] = info["mode"]
	}
	return info, nil
}

// checkProxy asks for a key, since a proxy answers PING by itself.
func (c *redisClient) checkProxy(ctx context.Context) *verdict.Item {
	if _, err := c.conn.Do("EXISTS", "readygate"); err != nil && redisCode(err) != "MOVED" {
		return c.blocker(ctx, err, c.notServing("answers PING, but not a command on a key, as a proxy does whose servers are down"))
	}
	if !c.wantsPrimary() {
		return nil
	}
	role, err := redis.Values(c.conn.Do("ROLE"))
	if err != nil {
		return c.blocker(ctx, err, c.notServing("refuses ROLE"))
	}
	var name string
	if _, err := redis.Scan(role, &name); err != nil || name != "master" {
		return c.notPrimary()
	}
	return nil
}

func (c *redisClient) checkCluster(ctx context.Context, info redisInfo) *verdict.Item {
	if info.mode() != "cluster" {
		return nil
	}
	state, err := redis.String(c.conn.Do("CLUSTER", "INFO"))
	if err != nil {
		return c.blocker(ctx, err, c.notServing("refuses CLUSTER INFO"))
	}
	if !strings.Contains(state, "cluster_state:ok") {
		return c.clusterDown()
	}
	return nil
}

func (c *redisClient) checkRole(info redisInfo) *verdict.Item {
	switch {
	case info["role"] == "master":
		return nil
	case c.wantsPrimary():
		return c.notPrimary()
	case info["master_link_status"] == "":
		return c.blocked(reasons.LoginRefused, "is a replica, and does not let this user ask whether it has synced", "Allow +info in the user's ACL.")
	case info["master_link_status"] != "up" && info["master_link_down_since_seconds"] == "-1":
		return c.starting("is a replica that has not synced with its primary yet")
	}
	return nil
}

func (c *redisClient) clusterDown() *verdict.Item {
	return c.blocked(reasons.ClusterDown, "is in a cluster whose state is not ok", "Slots are unassigned, or their primaries are down; see CLUSTER NODES.")
}

// redisCode is the first word of a server's refusal, and "" for any other error.
func redisCode(err error) string {
	refusal, _ := errors.AsType[redis.Error](err)
	code, _, _ := strings.Cut(string(refusal), " ")
	return code
}

// blocker returns otherwise for a refusal whose code says nothing.
func (c *redisClient) blocker(ctx context.Context, err error, otherwise *verdict.Item) *verdict.Item {
	switch redisCode(err) {
	case "":
		return c.broken(ctx, err)
	case "LOADING":
		return c.starting("is loading its data")
	case "NOAUTH":
		return c.loginNeeded()
	case "NOPERM":
		return c.blocked(reasons.LoginRefused, "does not let this user run the check's commands", "Allow +ping in its ACL, and +select, +cluster|info and +sentinel if they are used.")
	case "DENIED":
		return c.notServing("is in protected mode, and takes no connection from elsewhere")
	case "MASTERDOWN":
		return c.notServing("is a replica that has lost its primary")
	case "CLUSTERDOWN":
		return c.clusterDown()
	case "BUSY":
		return c.notServing("is busy with a script")
	case "MISCONF":
		return c.notServing("cannot save to its disk")
	}
	if strings.Contains(err.Error(), "max number of clients") {
		return c.notServing("has no connection to spare")
	}
	return otherwise
}
