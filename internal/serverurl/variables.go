package serverurl

// ClientVariable is an environment variable that a protocol's usual client reads by itself.
type ClientVariable struct {
	Name string
	// Parameter is the one that it gives a value to, if the URL does not.
	Parameter string
	// IsPath is true if its value names a file that the check reads.
	IsPath bool
}

// clientVariables are those of libpq, the mysql client and valkey-cli that decide whether a session can be had.
var clientVariables = map[string][]ClientVariable{
	"postgres": {
		{Name: "PGHOST", Parameter: "host"},
		{Name: "PGHOSTADDR", Parameter: "hostaddr"},
		{Name: "PGPORT", Parameter: "port"},
		{Name: "PGDATABASE", Parameter: "dbname"},
		{Name: "PGUSER", Parameter: "user"},
		{Name: "PGPASSWORD", Parameter: "password"},
		{Name: "PGPASSFILE", Parameter: "passfile", IsPath: true},
		{Name: "PGSERVICE", Parameter: "service"},
		{Name: "PGSERVICEFILE", Parameter: "servicefile", IsPath: true},
		{Name: "PGOPTIONS", Parameter: "options"},
		{Name: "PGTARGETSESSIONATTRS", Parameter: "target_session_attrs"},
		{Name: "PGCHANNELBINDING", Parameter: "channel_binding"},
		{Name: "PGREQUIREAUTH", Parameter: "require_auth"},
		{Name: "PGSSLMODE", Parameter: "sslmode"},
		{Name: "PGSSLNEGOTIATION", Parameter: "sslnegotiation"},
		{Name: "PGSSLCERTMODE", Parameter: "sslcertmode"},
		{Name: "PGSSLROOTCERT", Parameter: "sslrootcert", IsPath: true},
		{Name: "PGSSLCERT", Parameter: "sslcert", IsPath: true},
		{Name: "PGSSLKEY", Parameter: "sslkey", IsPath: true},
	},
	"mysql": {
		{Name: "MYSQL_HOST", Parameter: "host"},
		{Name: "MYSQL_TCP_PORT", Parameter: "port"},
		{Name: "MYSQL_PWD", Parameter: "password"},
	},
	"redis": {
		{Name: "VALKEYCLI_AUTH", Parameter: "password"},
		{Name: "REDISCLI_AUTH", Parameter: "password"},
	},
}

// ClientVariables lists those that the scheme's client reads. None of them has to be set.
func (s Scheme) ClientVariables() []ClientVariable { return clientVariables[s.Protocol] }
