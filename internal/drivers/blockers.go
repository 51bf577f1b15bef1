package drivers

import (
	"context"
	"strconv"
	"time"

	"ready.io/readygate/internal/format/reasons"
	"ready.io/readygate/internal/format/verdict"
	"ready.io/readygate/internal/netcheck"
)

func (s *session) blocked(reason, symptom, hint string) *verdict.Item {
	return netcheck.Blocked(reason, s.name+" "+symptom, hint)
}

func (s *session) starting(symptom string) *verdict.Item {
	return s.blocked(reasons.Starting, symptom, "This usually ends by itself; if it does not, see the server's log.")
}

func (s *session) notServing(symptom string) *verdict.Item {
	return s.blocked(reasons.NotServing, symptom, "See the server's log.")
}

// loginRefused is for a login that was made, which the server may count against the account.
func (s *session) loginRefused() *verdict.Item {
	s.refused = true
	if s.anonymous() {
		return s.loginNeeded()
	}
	return s.blocked(reasons.LoginRefused, "refuses the login", "Check the user and the password, and that the user may connect from here.")
}

func (s *session) loginNeeded() *verdict.Item {
	if s.anonymous() {
		return s.blocked(reasons.LoginRefused, "wants a login before it says more", "Add password=$(VARIABLE) to the requirement, and user=NAME if the server has users.")
	}
	return s.blocked(reasons.LoginRefused, "wants a password, and there is none", "Add password=$(VARIABLE) to the requirement. If it has one, give that variable a value.")
}

func (s *session) proxyWantsLogin() *verdict.Item {
	s.refused = true
	return s.blocked(reasons.LoginRefused, "is a pooler or proxy, which does not show without a login whether its database is up",
		"Add user= and password=$(VARIABLE) to the requirement, or require the database's own address.")
}

func (s *session) tlsRequired() *verdict.Item {
	return s.blocked(reasons.TLSRequired, "wants TLS", "Add tls=true to the requirement, or ca=PATH for a private CA.")
}

func (s *session) noTLS() *verdict.Item {
	return s.blocked(reasons.NotTLS, "does not offer TLS, which is asked for", "Turn TLS on in the server, or remove it from the requirement's URL and options.")
}

func (s *session) noDatabase(symptom string) *verdict.Item {
	return s.blocked(reasons.DatabaseNotFound, symptom, "Check the name in the URL's path, and that whatever creates the database has run.")
}

func (s *session) notPrimary() *verdict.Item {
	return s.blocked(reasons.WrongRole, "is not the primary", "Use the Service that leads to the primary, or wait for the failover to end.")
}

func queryFailed(cause, code string) *verdict.Item {
	return netcheck.Blocked(reasons.QueryFailed, "the query "+cause+" (error "+code+")", "If a migration has yet to run, the query may pass afterwards. Otherwise try the query by hand, as this user.")
}

// Causes of a failed query.
const (
	missingTable = "names a table, column or function that does not exist"
	badSyntax    = "is not one valid statement"
	notPermitted = "needs a right that the user lacks"
	writes       = "writes, but is run read-only"
	tooSlow      = "takes too long"
)

// queryLimit ends a query on the server before the attempt ends, so that attempts do not pile up there.
// It is in milliseconds: four fifths of the whole seconds that are left.
func queryLimit(ctx context.Context) string {
	deadline, _ := ctx.Deadline()
	left := max(time.Until(deadline).Round(time.Second), time.Second)
	return strconv.FormatInt(left.Milliseconds()*4/5, 10)
}

// judgeRow takes the first value of a query's first row, as text; nil is null.
func judgeRow(found bool, value []byte) *verdict.Item {
	number, err := strconv.ParseFloat(string(value), 64)
	answer := ""
	switch text := string(value); {
	case !found:
		answer = "no row"
	case value == nil:
		answer = "null"
	case text == "f" || text == "false":
		answer = "false"
	case err == nil && number == 0 || text == "\x00": // MySQL's BIT
		answer = "0"
	default:
		return nil
	}
	return netcheck.Blocked(reasons.QueryFalse, "the query returns "+answer, "It must return a row whose first value is not false, 0 or null.")
}
