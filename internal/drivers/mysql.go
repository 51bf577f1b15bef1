package drivers

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"strconv"

	"github.com/go-sql-driver/mysql"

	"ready.io/readygate/internal/format/verdict"
)

// mysqlStranger is the user of a session without credentials. Failed logins may lock a real one.
const mysqlStranger = "readygate"

func checkMySQL(ctx context.Context, s *session) *verdict.Item {
	if s.tls.mode > tlsPreferred {
		if b := tryMySQLTLS(ctx, s); b != nil {
			return b
		}
	}
	config := mysqlConfig(ctx, s)
	if !s.anonymous() {
		config.User, config.Passwd = cmp.Or(s.Login.User, "root"), s.Login.Password
	}
	config.DBName = s.url.Path
	config.AllowCleartextPasswords = s.tls.mode > tlsPreferred && s.url.Parameter("allowcleartextpasswords") != ""
	db, err := openMySQL(config)
	if err != nil {
		return s.broken(ctx, err)
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return mysqlBlocker(ctx, s, err)
	}
	defer conn.Close()

	// A proxy accepts sessions by itself, so one statement is always run.
	_, readOnly, err := mysqlValue(ctx, conn, "select @@global.read_only")
	switch {
	case err != nil:
		return mysqlBlocker(ctx, s, err)
	case s.Server.Primary && string(readOnly) != "0" && string(readOnly) != "OFF":
		return s.notPrimary()
	case s.Server.Query == "":
		return nil
	}
	// For the session, because DDL would end a transaction and then run.
	if _, err := conn.ExecContext(ctx, "set session transaction read only"); err != nil {
		return mysqlBlocker(ctx, s, err)
	}
	// MySQL knows one of these, and MariaDB the other.
	if _, err := conn.ExecContext(ctx, "set max_execution_time = "+queryLimit); err != nil {
		_, _ = conn.ExecContext(ctx, "set max_statement_time = "+queryLimit+" / 1000")
	}
	found, value, err := mysqlValue(ctx, conn, s.Server.Query)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return queryFailed(cmp.Or(mysqlQueryErrors[refusal.Number], "fails"), strconv.Itoa(int(refusal.Number)))
	} else if err != nil {
		return s.broken(ctx, err)
	}
	return judgeRow(found, value)
}

var mysqlQueryErrors = map[uint16]string{
	1146: missingTable, 1054: missingTable, 1305: missingTable, 1049: missingTable,
	1064: badSyntax, 1142: notPermitted, 1143: notPermitted, 1792: writes, 3024: tooSlow, 1969: tooSlow,
}

func mysqlConfig(ctx context.Context, s *session) *mysql.Config {
	config := mysql.NewConfig()
	config.User, config.Addr, config.Logger = mysqlStranger, s.address, &mysql.NopLogger{}
	config.DialFunc = s.dialer(ctx)
	config.TLS, config.AllowFallbackToPlaintext = s.tls.configFor(s.address), s.tls.mode == tlsPreferred
	return config
}

func openMySQL(config *mysql.Config) (*sql.DB, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// tryMySQLTLS judges the server's TLS in a handshake that has no password and runs to its end whatever it finds.
// MySQL blocks a host after max_connect_errors handshakes that were broken off, but does not count a refused login.
func tryMySQLTLS(ctx context.Context, s *session) *verdict.Item {
	config := mysqlConfig(ctx, s)
	verify, outcome := config.TLS.VerifyConnection, mysql.ErrNoTLS
	config.AllowFallbackToPlaintext = true
	config.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		outcome = verify(state)
		return nil
	}
	db, err := openMySQL(config)
	if err != nil {
		return s.broken(ctx, err)
	}
	defer db.Close()
	err = db.PingContext(ctx)
	switch refusal, answered := errors.AsType[*mysql.MySQLError](err); {
	case err != nil && !answered:
		return s.broken(ctx, err)
	case outcome == nil, answered && refusal.SQLState == [5]byte{}: // an error without a state came before the handshake
		return nil
	case errors.Is(outcome, mysql.ErrNoTLS):
		return s.noTLS()
	}
	return s.broken(ctx, outcome)
}

func mysqlValue(ctx context.Context, conn *sql.Conn, query string) (found bool, value []byte, err error) {
	rows, err := conn.QueryContext(ctx, query)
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

func mysqlBlocker(ctx context.Context, s *session, err error) *verdict.Item {
	refusal, answered := errors.AsType[*mysql.MySQLError](err)
	if !answered {
		return s.broken(ctx, err)
	}
	needsSession := !s.anonymous() || s.Server.Query != "" || s.Server.Primary
	switch refusal.Number {
	case 1045, 1130, 1698, 1820, 1862, 3118, 3955, 4151: // denied, from this host too; password expired; account locked
		if needsSession {
			return s.loginRefused()
		}
		return nil
	case 1044: // to a user without rights, a missing database looks the same
		if needsSession {
			return s.noDatabase("has no such database, or none that this user may use")
		}
		return nil
	case 1049:
		return s.noDatabase("has no such database")
	case 1047, 1053:
		return s.starting("is joining its cluster or shutting down")
	case 1040, 1203, 1226:
		return s.notServing("has no connection to spare")
	case 3032:
		return s.notServing("is in offline mode")
	case 3159:
		return s.tlsRequired()
	case 1129:
		return s.blocked("NotServing", "has blocked this host after too many broken connections",
			"A tcp: check or probe of its port does that. Remove it, and run TRUNCATE performance_schema.host_cache.")
	}
	return s.notServing("refuses the session (error " + strconv.Itoa(int(refusal.Number)) + ")")
}
