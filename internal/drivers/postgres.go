package drivers

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

type postgresClient struct {
	*session
	conn *pgconn.PgConn
	// role is an SQL expression that is true on a server that will do.
	role string
}

func openPostgres(ctx context.Context, s *session) (client, *verdict.Item) {
	config, err := postgresConfig(s)
	role, known := postgresRole(s)
	if err != nil || !known {
		return nil, s.blocked(reasons.InvalidValue, "was not tried, because a parameter or a PG… variable has a value that libpq does not know",
			"Check target_session_attrs, channel_binding, require_auth and sslcertmode.")
	}
	needsSession := s.needsSession() || role != anyRole
	conn, err := connectPostgres(ctx, s, config, needsSession)
	switch {
	case err == nil:
		return postgresClient{s, conn, role}, nil
	case needsSession:
		return nil, postgresBlocker(ctx, s, err)
	}
	return nil, judgePostgresStranger(ctx, s, config, err)
}

// connectPostgres falls back from TLS as libpq does, but never after a password, which would be refused twice.
func connectPostgres(ctx context.Context, s *session, config *pgconn.Config, needsSession bool) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err == nil || s.tls.mode != tlsPreferred || s.fault.Load() != nil || ctx.Err() != nil {
		return conn, err
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	noRuleForTLS := answered && needsSession && (refusal.Routine == "ClientAuthentication" || refusal.Message == "login rejected")
	if !noRuleForTLS && !strings.Contains(err.Error(), "tls error") && !isTLSError(err) {
		return nil, err
	}
	plain := config.Copy()
	plain.TLSConfig = nil
	return pgconn.ConnectConfig(ctx, plain)
}

// judgePostgresStranger decides without credentials. Like pg_isready it hangs up when it is asked for a password, which
// is no refused login. But a pooler asks too while its database is down, and only the refusal of a login tells the two apart.
func judgePostgresStranger(ctx context.Context, s *session, config *pgconn.Config, err error) *verdict.Item {
	if asksForPassword(err) {
		if s.host.learnt.isPostgresItself {
			return nil
		}
		config.User, config.RequireAuth = stranger, ""
		var conn *pgconn.PgConn
		conn, err = connectPostgres(ctx, s, config, false)
		if err == nil {
			s.client = postgresClient{s, conn, anyRole}
			return s.client.check(ctx)
		}
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered || !refusesLogin(refusal) && (!lacksDatabase(refusal) || s.url.Path != "") {
		return postgresBlocker(ctx, s, err)
	}
	// Only the server names the routine that refused. Pgpool-II may instead say that the server has asked it for a password.
	if refusal.Routine != "" || strings.Contains(refusal.Message, "authenticate with backend") {
		s.host.learnt.isPostgresItself = true
		return nil
	}
	return s.proxyWantsLogin()
}

// postgresConfig names every setting that pgconn would otherwise take from this process's environment.
func postgresConfig(s *session) (*pgconn.Config, error) {
	host, port, _ := net.SplitHostPort(s.address)
	settings := map[string]string{
		"host": host, "port": port, "dbname": s.url.Path, "user": cmp.Or(s.Login.User, "postgres"), "password": s.Login.Password,
		"channel_binding": s.url.Parameter("channel_binding", "channelbinding"), "require_auth": s.url.Parameter("require_auth"),
		"sslcertmode": cmp.Or(s.url.Parameter("sslcertmode"), "allow"), "sslnegotiation": s.url.Parameter("sslnegotiation"),
		"sslmode": "disable", "sslrootcert": "", "target_session_attrs": "any", "connect_timeout": "0",
	}
	if passfile := s.url.Parameter("passfile"); passfile != "" {
		settings["passfile"] = passfile
	}
	var keywords strings.Builder
	for name, value := range settings {
		keywords.WriteString(name + "='" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(value) + "' ")
	}
	config, err := pgconn.ParseConfig(keywords.String())
	if err != nil {
		return nil, err
	}
	if s.anonymous() {
		config.Password = ""
	}
	if config.Password == "" {
		config.RequireAuth = cmp.Or(config.RequireAuth, "none")
	}
	config.RuntimeParams = map[string]string{"application_name": "readygate"}
	for name, value := range map[string]string{"options": s.url.Parameter("options"), "search_path": s.url.Parameter("search_path", "currentschema")} {
		if value != "" {
			config.RuntimeParams[name] = value
		}
	}
	config.MaxProtocolMessageBodyLen = maxAnswer
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.DialFunc = s.DialContext
	config.TLSConfig = s.tls.configFor(s.address)
	if config.TLSConfig != nil && config.SSLNegotiation == "direct" {
		config.TLSConfig.NextProtos = []string{"postgresql"}
	}
	return config, nil
}

const (
	anyRole      = "true"
	primaryRole  = "not pg_is_in_recovery()"
	writableRole = "current_setting('transaction_read_only') = 'off'"
	readOnlyRole = "current_setting('transaction_read_only') = 'on'"
)

var (
	libpqRoles = map[string]string{
		"": anyRole, "any": anyRole, "prefer-standby": anyRole,
		"primary": primaryRole, "standby": "pg_is_in_recovery()", "read-write": writableRole, "read-only": readOnlyRole,
	}
	jdbcRoles = map[string]string{"primary": writableRole, "master": writableRole, "secondary": readOnlyRole, "slave": readOnlyRole}
)

func postgresRole(s *session) (role string, known bool) {
	role, known = libpqRoles[s.url.Parameter("target_session_attrs")]
	role = cmp.Or(jdbcRoles[strings.ToLower(s.url.Parameter("targetservertype"))], role)
	if s.Server.Primary {
		role += " and " + primaryRole
	}
	return role, known
}

func (c postgresClient) check(ctx context.Context) *verdict.Item {
	// A pooler accepts sessions by itself, so one statement is always run.
	_, fits, err := c.value(ctx, "select "+c.role)
	switch {
	case err != nil:
		return postgresBlocker(ctx, c.session, err)
	case string(fits) != "t" && c.Server.Primary:
		return c.notPrimary()
	case string(fits) != "t":
		return c.blocked(reasons.WrongRole, "is not of the kind that target_session_attrs or targetServerType asks for",
			"Use the Service that leads to such a server, or wait for the failover to end. With default_transaction_read_only, even a primary is read-only.")
	case c.Server.Query == "":
		return nil
	}
	if err := c.conn.Exec(ctx, "begin read only; set local statement_timeout = "+queryLimit(ctx)).Close(); err != nil {
		return postgresBlocker(ctx, c.session, err)
	}
	found, value, err := c.value(ctx, c.Server.Query)
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if err != nil && !answered {
		return c.broken(ctx, err)
	}
	// An open transaction would hold its locks, and a pooler would have to discard its connection.
	if err := c.conn.Exec(ctx, "rollback").Close(); err != nil {
		return postgresBlocker(ctx, c.session, err)
	}
	if answered {
		return queryFailed(cmp.Or(postgresQueryErrors[refusal.Code], "fails"), sqlState(refusal))
	}
	return judgeRow(found, value)
}

func (c postgresClient) close(ctx context.Context) { _ = c.conn.Close(ctx) }

var postgresQueryErrors = map[string]string{
	"42P01": missingTable, "42703": missingTable, "42883": missingTable, "3F000": missingTable,
	"42601": badSyntax, "42501": notPermitted, "25006": writes, "57014": tooSlow,
}

// value uses the extended protocol, which takes one statement only, so a query cannot leave its read-only transaction.
func (c postgresClient) value(ctx context.Context, query string) (found bool, value []byte, err error) {
	rows := c.conn.ExecParams(ctx, query, nil, nil, nil, nil)
	found = rows.NextRow()
	if found && len(rows.Values()) > 0 && rows.Values()[0] != nil {
		value = append([]byte{}, rows.Values()[0]...)
	}
	_, err = rows.Close()
	return found, value, err
}

// PgBouncer and Pgpool-II each have one code for all of their errors.
var poolerRefusesLogin = regexp.MustCompile(`authentication failed|failed to authenticate|no such user|login rejected|password`)

func refusesLogin(refusal *pgconn.PgError) bool {
	return strings.HasPrefix(refusal.Code, "28") || refusal.Code == "42501" || refusal.Routine == "" && poolerRefusesLogin.MatchString(refusal.Message)
}

func lacksDatabase(refusal *pgconn.PgError) bool {
	return refusal.Code == "3D000" || refusal.Code == "08P01" && strings.Contains(refusal.Message, "no such database")
}

// pgconn has no error types for what it refuses by itself.
func asksForPassword(err error) bool {
	return strings.Contains(err.Error(), "require_auth check failed")
}

func postgresBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	switch text := err.Error(); {
	case answered:
		return postgresRefusal(s, refusal)
	case asksForPassword(err) && s.url.Parameter("require_auth") == "":
		return s.loginNeeded()
	case asksForPassword(err) || strings.Contains(text, "channel binding") || strings.Contains(text, "sslcertmode"):
		return s.blocked(reasons.LoginRefused, "does not offer the way of logging in that is demanded", "Check channel_binding, require_auth and sslcertmode. Channel binding needs TLS and SCRAM.")
	case strings.Contains(text, "server refused TLS"):
		return s.noTLS()
	}
	return s.broken(ctx, err)
}

func postgresRefusal(s *session, refusal *pgconn.PgError) *verdict.Item {
	switch code := refusal.Code; {
	case refusesLogin(refusal):
		return s.loginRefused()
	case lacksDatabase(refusal):
		return s.noDatabase("has no such database")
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
