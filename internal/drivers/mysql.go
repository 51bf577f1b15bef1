package drivers

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
)

const mysqlUnknownDatabase = 1049

type mysqlClient struct {
	*session
	db   *sql.DB
	conn *sql.Conn
	// limit is the time that the server now gives this session's statements.
	limit string
}

func openMySQL(ctx context.Context, s *session) (client, *verdict.Item) {
	if s.tls.mode > tlsPreferred && !s.host.learnt.hasTrustedTLS {
		refusal, b := tryMySQLTLS(ctx, s)
		if b != nil {
			return nil, b
		}
		s.host.learnt.hasTrustedTLS = true
		if refusal != nil && s.anonymous() {
			return nil, mysqlLoginBlocker(ctx, s, refusal)
		}
	}
	config := mysqlConfig(s)
	if !s.anonymous() {
		config.User, config.Passwd = cmp.Or(s.Login.User, "root"), s.Login.Password
	}
	config.AllowCleartextPasswords = s.tls.mode > tlsPreferred && s.says("allowcleartextpasswords")
	c, err := connectMySQL(ctx, s, config)
	if isTLSError(err) || errors.Is(err, mysql.ErrNoTLS) {
		s.host.learnt.hasTrustedTLS = false
	}
	if err != nil {
		return nil, mysqlLoginBlocker(ctx, s, err)
	}
	return c, nil
}

// mysqlConfig names no database, so that one session can wait for it to be created.
func mysqlConfig(s *session) *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.Addr, config.Logger, config.DialFunc = stranger, s.address, &mysql.NopLogger{}, s.DialContext
	config.TLS, config.AllowFallbackToPlaintext = s.tls.configFor(s.address), s.tls.mode == tlsPreferred
	return config
}

func connectMySQL(ctx context.Context, s *session, config *mysql.Config) (*mysqlClient, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	conn, err := db.Conn(ctx)
	if err != nil {
		_ = db.Close() // it has no connection
		return nil, err
	}
	return &mysqlClient{session: s, db: db, conn: conn}, nil
}

func (c *mysqlClient) close(context.Context) {
	_ = c.conn.Close()
	_ = c.db.Close()
}

// tryMySQLTLS judges the server's TLS in a handshake that has no password and runs to its end whatever it finds.
// MySQL blocks a host after max_connect_errors handshakes that were broken off, but does not count a refused login.
func tryMySQLTLS(ctx context.Context, s *session) (refusal *mysql.MySQLError, b *verdict.Item) {
	config := mysqlConfig(s)
	verify, outcome := config.TLS.VerifyConnection, mysql.ErrNoTLS
	config.AllowFallbackToPlaintext = true
	config.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		outcome = verify(state)
		return nil
	}
	c, err := connectMySQL(ctx, s, config)
	if err == nil {
		c.close(ctx)
	}
	refusal, answered := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err != nil && !answered, answered && refusal.SQLState == [5]byte{}: // an error without a state came before the handshake
		return nil, mysqlBlocker(ctx, s, err)
	case outcome == nil:
		return refusal, nil
	}
	s.refused = answered
	return nil, mysqlBlocker(ctx, s, outcome)
}

func (c *mysqlClient) check(ctx context.Context) *verdict.Item {
	// A proxy accepts sessions by itself, so one statement is always run.
	settings, err := c.show(ctx, "variables", "'read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only', 'wsrep_on', 'wsrep_provider', 'wsrep_reject_queries'")
	if err != nil {
		return mysqlBlocker(ctx, c.session, err)
	}
	if b := cmp.Or(c.checkGalera(ctx, settings), c.checkRole(settings)); b != nil {
		return b
	}
	if b := c.useDatabase(ctx); b != nil || c.Server.Query == "" {
		return b
	}
	return c.query(ctx)
}

// checkGalera asks for the state, since a node that is cut off still answers all that reads no table.
func (c *mysqlClient) checkGalera(ctx context.Context, settings map[string]string) *verdict.Item {
	if settings["wsrep_on"] != "ON" || settings["wsrep_provider"] == "NONE" {
		return nil
	}
	status, err := c.show(ctx, "status", "'wsrep_ready'")
	if err != nil {
		return mysqlBlocker(ctx, c.session, err)
	}
	if status["wsrep_ready"] != "ON" || cmp.Or(settings["wsrep_reject_queries"], "NONE") != "NONE" {
		return c.galeraNotReady()
	}
	return nil
}

func (s *session) galeraNotReady() *verdict.Item {
	return s.notServing("is a Galera node that is joining its cluster, cut off from it, or set to reject queries")
}

func (c *mysqlClient) checkRole(settings map[string]string) *verdict.Item {
	readOnly := settings["read_only"] != "OFF" || settings["innodb_read_only"] == "ON" || cmp.Or(settings["transaction_read_only"], settings["tx_read_only"]) == "ON"
	if c.Server.Primary && readOnly {
		return c.notPrimary()
	}
	return nil
}

func (c *mysqlClient) useDatabase(ctx context.Context) *verdict.Item {
	if c.url.Path == "" {
		return nil
	}
	_, err := c.conn.ExecContext(ctx, "use `"+strings.ReplaceAll(c.url.Path, "`", "``")+"`")
	refusal, answered := errors.AsType[*mysql.MySQLError](err)
	// Only a user who has rights on a database is told that it is missing.
	appCreatesIt := answered && refusal.Number == mysqlUnknownDatabase && c.says("createdatabaseifnotexist") && c.Server.Query == ""
	if err == nil || appCreatesIt {
		return nil
	}
	return mysqlBlocker(ctx, c.session, err)
}

func (c *mysqlClient) query(ctx context.Context) *verdict.Item {
	if limit := queryLimit(ctx); limit != c.limit {
		// Read-only for the session, because DDL would end a transaction and then run. Without
		// autocommit the session would go on seeing its first snapshot, and hold up a migration with its locks.
		for _, statement := range []string{"set autocommit = 1", "set session transaction read only"} {
			if _, err := c.conn.ExecContext(ctx, statement); err != nil {
				return mysqlBlocker(ctx, c.session, err)
			}
		}
		// MySQL knows one of these, and MariaDB the other.
		if _, err := c.conn.ExecContext(ctx, "set max_execution_time = "+limit); err != nil {
			_, _ = c.conn.ExecContext(ctx, "set max_statement_time = "+limit+" / 1000")
		}
		c.limit = limit
	}
	found, value, err := c.value(ctx, c.Server.Query)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return queryFailed(cmp.Or(mysqlQueryErrors[refusal.Number], "fails"), strconv.Itoa(int(refusal.Number)))
	} else if err != nil {
		return c.broken(ctx, err)
	}
	return judgeRow(found, value)
}

var mysqlQueryErrors = map[uint16]string{
	1146: missingTable, 1054: missingTable, 1305: missingTable, mysqlUnknownDatabase: missingTable,
	1064: badSyntax, 1142: notPermitted, 1143: notPermitted, 1792: writes, 3024: tooSlow, 1969: tooSlow,
}

// show returns those of the names that this server knows, with their values in upper case.
func (c *mysqlClient) show(ctx context.Context, what, names string) (map[string]string, error) {
	rows, err := c.conn.QueryContext(ctx, "show global "+what+" where variable_name in ("+names+")")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := map[string]string{}
	for rows.Next() {
		var name, value sql.NullString
		if err := rows.Scan(&name, &value); err != nil {
			return nil, err
		}
		values[name.String] = strings.ToUpper(value.String)
	}
	return values, rows.Err()
}

func (c *mysqlClient) value(ctx context.Context, query string) (found bool, value []byte, err error) {
	rows, err := c.conn.QueryContext(ctx, query)
	if err != nil {
		return false, nil, err
	}
	defer rows.Close()
	if !rows.Next() {
		return false, nil, rows.Err()
	}
	columns, _ := rows.Columns()
	row := []any{&value}
	for len(row) < len(columns) {
		row = append(row, new(sql.RawBytes))
	}
	err = rows.Scan(row...)
	return true, value, err
}

// mysqlLoginBlocker lets a refused login pass if no session is needed.
func mysqlLoginBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	b := mysqlBlocker(ctx, s, err)
	switch {
	case !s.refused || s.needsSession():
		return b
	case strings.Contains(err.Error(), "ProxySQL"):
		return s.proxyWantsLogin()
	}
	return nil
}

func mysqlBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	refusal, answered := errors.AsType[*mysql.MySQLError](err)
	switch {
	case errors.Is(err, mysql.ErrNoTLS):
		return s.noTLS()
	case errors.Is(err, mysql.ErrCleartextPassword) || errors.Is(err, mysql.ErrUnknownPlugin) || errors.Is(err, mysql.ErrOldPassword):
		s.refused = true
		return s.blocked(reasons.LoginRefused, "wants a way of logging in that the check does not offer", "For PAM or LDAP, use TLS and allowCleartextPasswords=true. Otherwise run the app's own client with an exec: requirement.")
	case !answered:
		return s.broken(ctx, err)
	}
	switch refusal.Number {
	case 1045, 1698, 1820, 1862, 3118, 3955, 4150, 4151: // denied; password expired; account locked
		return s.loginRefused()
	case 1130:
		return s.blocked(reasons.LoginRefused, "has no account that may connect from here", "Create the user, with a host that covers this address.")
	case 1044: // to a user without rights, a missing database looks the same
		return s.noDatabase("has no such database, or none that this user may use")
	case mysqlUnknownDatabase, 1102:
		return s.noDatabase("has no such database")
	case 1047:
		return s.galeraNotReady()
	case 1053:
		return s.starting("is shutting down")
	case 1040, 1203, 1226:
		return s.notServing("has no connection to spare")
	case 3032:
		return s.notServing("is in offline mode")
	case 3159:
		return s.tlsRequired()
	case 1129:
		return s.blocked(reasons.NotServing, "has blocked this host after too many broken connections",
			"Connecting without logging in causes that, as a tcp: requirement or a TCP probe does. Remove those, and run TRUNCATE performance_schema.host_cache.")
	}
	return s.notServing("refuses the session (error " + strconv.Itoa(int(refusal.Number)) + ")")
}
