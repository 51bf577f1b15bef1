package drivers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"

	"ready.io/readygate/internal/format/verdict"
)

// The other mechanisms take credentials from the environment, or from a cloud's metadata service.
var mongoMechanisms = []string{"", "SCRAM-SHA-1", "SCRAM-SHA-256", "PLAIN", "MONGODB-X509"}

// checkMongoDB follows a secondary to its primary, as the app's driver would.
func checkMongoDB(ctx context.Context, s *session) *verdict.Item {
	b, primary := checkMongoMember(ctx, s)
	if primary != "" && s.url.Parameter("directconnection") != "true" {
		b, _ = checkMongoMember(ctx, s.session(primary))
	}
	return b
}

// checkMongoMember also returns the primary's address, if that is wanted and is another member's.
func checkMongoMember(ctx context.Context, s *session) (b *verdict.Item, primary string) {
	mechanism := strings.ToUpper(s.url.Parameter("authmechanism"))
	if !slices.Contains(mongoMechanisms, mechanism) {
		return s.blocked("InvalidValue", "was not tried, because its authMechanism is not supported", "Use SCRAM, PLAIN or MONGODB-X509, or check with the app's own client and exec:."), ""
	}
	// The first heartbeat tells all but the login. Waiting for the driver to select a server would only time out.
	described, failed := make(chan event.ServerDescription, 1), make(chan error, 1)
	settings := options.Client().SetHosts([]string{s.address}).SetDirect(true).SetDialer(s.dialer(ctx)).SetAppName("readygate").
		SetServerMonitoringMode(options.ServerMonitoringModePoll).SetRetryReads(false).SetServerMonitor(&event.ServerMonitor{
		ServerHeartbeatSucceeded: func(e *event.ServerHeartbeatSucceededEvent) { offer(described, e.Reply) },
		ServerHeartbeatFailed:    func(e *event.ServerHeartbeatFailedEvent) { offer(failed, e.Failure) },
	})
	logsIn := !s.anonymous() || mechanism != ""
	if logsIn {
		source := s.url.Parameter("authsource")
		if mechanism != "MONGODB-X509" {
			source = cmp.Or(source, s.url.Path)
		}
		settings.SetAuth(options.Credential{AuthMechanism: mechanism, AuthSource: source, Username: s.Login.User, Password: s.Login.Password, PasswordSet: s.Login.Password != ""})
	}
	client, err := mongo.Connect(settings)
	if err != nil {
		return s.blocked("InvalidValue", "was not tried, because the driver cannot use these credentials", "Give a user and a password, or a client certificate with MONGODB-X509."), ""
	}
	defer func() { _ = client.Disconnect(ctx) }() // the connections close with ctx anyway

	var server event.ServerDescription
	select {
	case server = <-described:
	case err := <-failed:
		return mongoBlocker(ctx, s, err), ""
	case <-ctx.Done():
		return s.broken(ctx, ctx.Err()), ""
	}
	switch set := s.url.Parameter("replicaset"); {
	case server.Kind == "RSArbiter":
		return s.blocked("WrongRole", "is an arbiter, which holds no data", "Name the other members."), ""
	case !slices.Contains([]string{"Standalone", "Mongos", "RSPrimary", "RSSecondary"}, server.Kind):
		return s.blocked("Starting", "is neither primary nor secondary", "Its replica set is not initiated, or it is still syncing; see rs.status()."), ""
	case set != "" && set != server.SetName:
		return s.blocked("WrongRole", "is not in the replica set that the URL names", "Check replicaSet= in the URL."), ""
	case s.Server.Primary && server.Kind == "RSSecondary":
		return s.notPrimary(), string(server.Primary)
	case logsIn:
		if err := client.Ping(ctx, readpref.Nearest()); err != nil {
			return mongoBlocker(ctx, s, err), ""
		}
	}
	return nil, ""
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func mongoBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	const authenticationFailed, userNotFound, mechanismUnavailable, shuttingDown = 18, 11, 334, 91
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
