package drivers

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

// masterName is "" unless this host must be a Sentinel.
func (c *redisClient) masterName() string {
	if c.host.followed {
		return ""
	}
	return cmp.Or(c.Server.Master, c.url.Parameter("master_name", "sentinelmasterid"))
}

// findMaster leaves the verdict to the master itself.
func (c *redisClient) findMaster(ctx context.Context) *verdict.Item {
	address, err := redis.Strings(c.conn.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", c.masterName()))
	switch {
	case errors.Is(err, redis.ErrNil) || err == nil && len(address) != 2:
		return c.blocked(reasons.MasterNotFound, "is a Sentinel that knows no master of that name", "Check master= in the requirement; the command SENTINEL MASTERS lists the names.")
	case err != nil:
		return c.blocker(ctx, err, c.blocked(reasons.WrongRole, "is not a Sentinel", "Use the Sentinels' port, usually 26379, or leave master= out."))
	}
	c.primary = net.JoinHostPort(address[0], address[1])
	return nil
}

// checkAllMasters takes the Sentinel's word, since nothing says which master the app uses or how it logs in there.
func (c *redisClient) checkAllMasters(ctx context.Context) *verdict.Item {
	const hint = "Add master=NAME to the requirement, with the master that the app uses, to check that server itself."
	masters, err := redis.Values(c.conn.Do("SENTINEL", "MASTERS"))
	if err != nil {
		return c.blocker(ctx, err, c.notServing("refuses SENTINEL MASTERS"))
	}
	if len(masters) == 0 {
		return c.blocked(reasons.MasterNotFound, "is a Sentinel that monitors no master", hint)
	}
	for _, master := range masters {
		fields, _ := redis.StringMap(master, nil)
		if flags := fields["flags"]; flags == "" || strings.Contains(flags, "_down") || strings.Contains(flags, "disconnected") {
			return c.blocked(reasons.NotServing, "is a Sentinel that cannot reach one of its masters", hint)
		}
	}
	return nil
}
