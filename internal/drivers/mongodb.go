package drivers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

// The other mechanisms take credentials from the environment, or from a cloud's metadata service.
var mongoMechanisms = []string{"", "SCRAM-SHA-1", "SCRAM-SHA-256", "PLAIN", "MONGODB-X509"}

type mongoClient struct {
	*session
	driver *mongo.Client
	logsIn bool
}

func openMongoDB(ctx context.Context, s *session) (client, *verdict.Item) {
	mechanism := strings.ToUpper(s.url.Parameter("authmechanism"))
	if mechanism == "DEFAULT" {
		mechanism = ""
	}
	if !slices.Contains(mongoMechanisms, mechanism) {
		return nil, s.blocked(reasons.InvalidValue, "was not tried, because its authMechanism is not supported", "Use SCRAM, PLAIN or MONGODB-X509, or run the app's own client with an exec: requirement.")
	}
	// The first heartbeat tells all but the login. Waiting for the driver to select a server would only time out.
	described, failed := make(chan event.ServerDescription, 1), make(chan error, 1)
	settings := options.Client().SetHosts([]string{s.address}).SetDirect(true).SetDialer(s).SetAppName("readygate").
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetRetryReads(false).SetServerMonitor(&event.ServerMonitor{
		ServerHeartbeatSucceeded: func(e *event.ServerHeartbeatSucceededEvent) { offer(described, e.Reply) },
		ServerHeartbeatFailed:    func(e *event.ServerHeartbeatFailedEvent) { offer(failed, e.Failure) },
	})
	logsIn := s.hasCredentials() || mechanism != ""
	if logsIn {
		source := s.url.Parameter("authsource")
		if mechanism != "MONGODB-X509" {
			source = cmp.Or(source, s.url.Path)
		}
		settings.SetAuth(options.Credential{AuthMechanism: mechanism, AuthSource: source, Username: s.Login.User, Password: s.Login.Password, PasswordSet: s.Login.Password != ""})
	}
	connected, err := mongo.Connect(settings)
	if err != nil {
		return nil, s.blocked(reasons.InvalidValue, "was not tried, because the driver cannot use these credentials", "Give a user and a password, or a client certificate with MONGODB-X509.")
	}
	c := mongoClient{s, connected, logsIn}
	var b *verdict.Item
	select {
	case server := <-described:
		b = judgeMongoMember(s, server)
	case err := <-failed:
		b = mongoBlocker(ctx, s, err)
	case <-ctx.Done():
		b = s.broken(ctx, ctx.Err())
	}
	if b != nil {
		c.close(ctx)
		return nil, b
	}
	return c, nil
}

func (c mongoClient) close(ctx context.Context) { _ = c.driver.Disconnect(ctx) }

func judgeMongoMember(s *session, server event.ServerDescription) *verdict.Item {
	switch set := s.url.Parameter("replicaset"); {
	case server.Kind == "RSArbiter":
		return s.blocked(reasons.WrongRole, "is an arbiter, which holds no data", "Put the replica set's other members in the URL.")
	case !slices.Contains([]string{"Standalone", "Mongos", "RSPrimary", "RSSecondary"}, server.Kind):
		return s.holdsNoMongoRole()
	case set != "" && set != server.SetName:
		return s.blocked(reasons.WrongRole, "is not in the replica set that the URL names", "Check replicaSet= in the URL.")
	}
	return nil
}

func (s *session) holdsNoMongoRole() *verdict.Item {
	return s.blocked(reasons.Starting, "is neither primary nor secondary", "Its replica set is not initiated, or it is still syncing; see rs.status().")
}

// check goes on to the primary, at the address that the set gives for it, if the app's driver would.
func (c mongoClient) check(ctx context.Context) *verdict.Item {
	var member struct {
		IsPrimary   bool   `bson:"ismaster"`
		IsSecondary bool   `bson:"secondary"`
		Primary     string `bson:"primary"`
	}
	if err := c.run(ctx, "isMaster").Decode(&member); err != nil {
		return mongoBlocker(ctx, c.session, err)
	}
	if !c.logsIn && !c.anonymous() {
		// The password came out empty, so the server must do without one.
		if err := c.run(ctx, "listDatabases").Err(); err != nil {
			return mongoBlocker(ctx, c.session, err)
		}
	}
	mayFollow := !c.host.followed && !c.says("directconnection")
	namesASet := c.url.Parameter("replicaset") != "" || len(c.url.Hosts) > 1 || c.url.SRV
	usesPrimary := mayFollow && namesASet && strings.EqualFold(cmp.Or(c.url.Parameter("readpreference"), "primary"), "primary")
	switch {
	case !member.IsPrimary && !member.IsSecondary:
		return c.holdsNoMongoRole()
	case member.IsPrimary && (!usesPrimary || member.Primary == c.address):
		return nil
	case member.IsSecondary && !usesPrimary && !c.wantsPrimary():
		return nil
	case member.IsSecondary && (!mayFollow || member.Primary == ""):
		return c.notPrimary()
	}
	c.primary = member.Primary
	return nil
}

func (c mongoClient) run(ctx context.Context, command string) *mongo.SingleResult {
	return c.driver.Database("admin").RunCommand(ctx, bson.D{{Key: command, Value: 1}}, options.RunCmd().SetReadPreference(readpref.Nearest()))
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func mongoBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	const authenticationFailed, userNotFound, mechanismUnavailable, shuttingDown, unauthorized = 18, 11, 334, 91, 13
	if refusal, _ := errors.AsType[mongo.CommandError](err); refusal.Code == unauthorized {
		return s.loginNeeded()
	}
	switch refusal, _ := errors.AsType[driver.Error](err); refusal.Code {
	case authenticationFailed, userNotFound, mechanismUnavailable:
		b := s.loginRefused()
		b.Hint = "Users are looked up in the URL's database, unless it says authSource=admin. " + b.Hint
		return b
	case shuttingDown:
		return s.starting("is shutting down")
	}
	return s.broken(ctx, err)
}
