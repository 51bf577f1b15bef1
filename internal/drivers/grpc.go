package drivers

import (
	"context"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

type grpcClient struct {
	*session
	conn *grpc.ClientConn
}

func openGRPC(ctx context.Context, s *session) (client, *verdict.Item) {
	transport := insecure.NewCredentials()
	if s.tls.mode != tlsOff {
		transport = alreadySecure{transport}
	}
	conn, err := grpc.NewClient("passthrough:///"+s.address, grpc.WithTransportCredentials(transport), grpc.WithUserAgent("readygate"),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return s.dial(s.address, "h2") }),
		grpc.WithDisableRetry(), grpc.WithMaxHeaderListSize(maxAnswer), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxAnswer)))
	if err != nil {
		return nil, s.broken(ctx, err)
	}
	return grpcClient{s, conn}, nil
}

func (c grpcClient) close(context.Context) { _ = c.conn.Close() }

func (c grpcClient) check(ctx context.Context) *verdict.Item {
	s, call := c.session, ctx
	for _, header := range s.HTTP.Headers {
		name, value, _ := strings.Cut(header, ": ")
		call = metadata.AppendToOutgoingContext(call, name, strings.TrimSpace(value))
	}
	answer, err := health.NewHealthClient(c.conn).Check(call, &health.HealthCheckRequest{Service: s.url.Path})
	switch code := status.Code(err); {
	case err == nil && answer.GetStatus() == health.HealthCheckResponse_SERVING:
		return nil
	case code == codes.NotFound || answer.GetStatus() == health.HealthCheckResponse_SERVICE_UNKNOWN:
		return s.blocked(reasons.ServiceNotFound, "reports on no service of that name", "Write the service's full name as the URL's path, as in /shop.v1.Cart, or leave the path out to check the whole server.")
	case err == nil:
		return s.notServing("reports " + answer.GetStatus().String())
	case code == codes.Unimplemented:
		return s.blocked(reasons.NoHealthService, "does not have the service grpc.health.v1.Health", "Register the health service in the server, or require service:NAME, which waits for a ready endpoint.")
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		s.refused = code == codes.Unauthenticated && s.HTTP.HasSecrets()
		return s.blocked(reasons.LoginRefused, "refuses the call", `Send credentials with header="authorization: Bearer $(TOKEN)", or with cert= and key=.`)
	case code == codes.DeadlineExceeded:
		return s.broken(ctx, context.DeadlineExceeded)
	case s.fault.Load() != nil || s.readError.Load() != nil || ctx.Err() != nil:
		return s.broken(ctx, err)
	default:
		return s.notServing("answers " + code.String())
	}
}

// alreadySecure tells gRPC that the session's connection has TLS, so that its requests say https.
type alreadySecure struct {
	credentials.TransportCredentials
}

func (alreadySecure) Info() credentials.ProtocolInfo {
	return credentials.ProtocolInfo{SecurityProtocol: "tls"}
}
