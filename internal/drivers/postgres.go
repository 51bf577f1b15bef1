package drivers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"ready.io/readygate/internal/format/verdict"
)

func checkPostgres(ctx context.Context, s *session) *verdict.Item {
	config, err := postgresConfig(ctx, s)
	if err != nil {
		return s.blocked("InvalidValue", "was not tried, because a PG… variable is not valid", "Correct or unset it.")
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return postgresBlocker(ctx, s, err)
	}
	defer conn.Close(ctx)

	// A pooler accepts sessions by itself, so one statement is always run.
	probe := "select true"
	if s.Server.Primary {
		probe = "select not pg_is_in_recovery()"
	}
	if _, primary, err := postgresValue(ctx, conn, probe); err != nil {
		return postgresBlocker(ctx, s, err)
	} else if string(primary) != "t" {
		return s.notPrimary()
	}
	if s.Server.Query == "" {
		return nil
	}
	if err := conn.Exec(ctx, "begin read only; set local statement_timeout = "+queryLimit).Close(); err != nil {
		return postgresBlocker(ctx, s, err)
	}
	found, value, err := postgresValue(ctx, conn, s.Server.Query)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return queryFailed(cmp.Or(postgresQueryErrors[refusal.Code], "fails"), sqlState(refusal))
	} else if err != nil {
		return s.broken(ctx, err)
	}
	return judgeRow(found, value)
}

var postgresQueryErrors = map[string]string{
	"42P01": missingTable, "42703": missingTable, "42883": missingTable, "3F000": missingTable,
	"42601": badSyntax, "42501": notPermitted, "25006": writes, "57014": tooSlow,
}

// postgresConfig takes nothing from the PG… variables or ~/.pgpass: the requirement says all that is sent.
func postgresConfig(ctx context.Context, s *session) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig("host=unused port=1 user=unused password=unused sslmode=disable sslnegotiation=postgres sslrootcert='' target_session_attrs=any connect_timeout=0")
	if err != nil {
		return nil, err
	}
	config.User, config.Password, config.Database = cmp.Or(s.Login.User, "postgres"), s.Login.Password, cmp.Or(s.url.Path, s.url.Parameter("dbname"))
	config.RuntimeParams = map[string]string{"application_name": "readygate"}
	for name, value := range map[string]string{"options": s.url.Parameter("options"), "search_path": s.url.Parameter("search_path", "currentschema")} {
		if value != "" {
			config.RuntimeParams[name] = value
		}
	}
	config.MaxProtocolMessageBodyLen = maxAnswer
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = s.dialer(ctx).DialContext
	config.TLSConfig = s.tls.configFor(s.address)
	if s.tls.mode == tlsPreferred {
		config.Fallbacks = []*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}
	}
	return config, nil
}

// postgresValue uses the extended protocol, which takes one statement only, so a query cannot leave its read-only transaction.
func postgresValue(ctx context.Context, conn *pgconn.PgConn, query string) (found bool, value []byte, err error) {
	rows := conn.ExecParams(ctx, query, nil, nil, nil, nil)
	found = rows.NextRow()
	if found && len(rows.Values()) > 0 && rows.Values()[0] != nil {
		value = append([]byte{}, rows.Values()[0]...)
	}
	_, err = rows.Close()
	return found, value, err
}

func postgresBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		if s.tls.mode > tlsPreferred && s.fault.Load() == nil && strings.Contains(err.Error(), "server refused TLS") {
			return s.noTLS()
		}
		return s.broken(ctx, err)
	}
	says := func(text string) bool { return refusal.Code == "08P01" && strings.Contains(refusal.Message, text) } // PgBouncer's one code
	needsSession := !s.anonymous() || s.Server.Query != "" || s.Server.Primary
	switch code := refusal.Code; {
	case strings.HasPrefix(code, "28") || code == "42501" || says("authentication failed") || says("no such user"):
		if needsSession {
			return s.loginRefused()
		}
		return nil
	case code == "3D000" || says("no such database"):
		if needsSession || s.url.Path != "" {
			return s.noDatabase("has no such database")
		}
		return nil
	case code == "57P03":
		return s.starting("is starting, recovering or shutting down")
	case code == "53300":
		return s.notServing("has no connection to spare")
	case code == "55000":
		return s.notServing("does not allow connections to this database")
	}
	return s.notServing("refuses the session (error " + sqlState(refusal) + ")")
}

func sqlState(refusal *pgconn.PgError) string {
	return refusal.Code[:min(len(refusal.Code), len("00000"))]
}
