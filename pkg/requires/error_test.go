package requires_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

func TestErrorsGivePositionAndFix(t *testing.T) {
	// "^" marks where the error must point, and is not part of the input.
	for marked, want := range map[string]string{
		"crd:a, ^servcie:db":                 `unknown kind "servcie"; did you mean "service:db"?`,
		"crd:a\r\n\r\n  ^deploymnet:web":     `did you mean "deployment:web"?`,
		"pod:app=db,^servcie:db":             `did you mean "service:db"?`,
		`["crd:\u0061", "^crb:b"]`:           `did you mean "crd:b"?`,
		"^sa:editor":                         `did you mean "rbac:"?`,
		"^pvc:data":                          "object: takes any resource",
		"^db:5432":                           `did you mean "postgres://db:5432" or "tcp:db:5432"?`,
		"^db.data:5433":                      `did you mean "tcp:db.data:5433"?`,
		"^service/db":                        `did you mean "service:db"?`,
		"^db":                                "put a kind before it",
		"crd:a,^b":                           `did you mean "crd:b"?`,
		"^dryrun:a.yaml":                     "only with `kubectl ready wait`",
		"service:^db:5432":                   `did you mean "service:db port=5432" or "tcp:db:5432"?`,
		"service:^db.data.svc":               `did you mean "service:data/db"`,
		"service:^My_DB":                     `did you mean "my-db"?`,
		"service:^/db":                       "the namespace is empty",
		"service:^a/b/c":                     `too many "/"`,
		"service:^\ncrd:a":                   "service: has no target",
		"service: ^crd:a":                    "service: has no target",
		"pod: ^min=2":                        "pod: has no target",
		"service:^{{ .Values.db }}":          "was not filled in",
		"service:^<no value>":                "was not filled in",
		"service:^app=db":                    "only pod: and job: take",
		"service:db ^prot=1":                 `did you mean "port="?`,
		"service:db ^namespace=data":         `did you mean "service:data/db"?`,
		"service:db ^timeout=5m":             "set the annotation ready.io/timeout",
		"service:db,^min=2":                  "follows a comma",
		"pod:app=db, ^min=2":                 "follows a comma",
		"job:migrate,^once=true":             "follows a comma",
		"pod:db-0,^once=true":                "follows a comma",
		"job:app=db,^image=same":             "follows a comma",
		"job:* selector=a=b,^min=2":          "follows a comma",
		"job:^container=web":                 "needs quotes",
		"object:a/b cel=ok,^once=true":       "follows a comma",
		"http://w contains=a,^user=b":        "follows a comma",
		"http://a/,job:b,^once=true":         "follows a comma",
		"http://a/^,servcie:b":               "is part of the URL",
		"http://a/^;db:5432":                 "write %3B",
		"http://a/^,object:pvc":              "is part of the URL",
		"http:$(API)/up^,status=204":         "is part of the URL",
		"postgres://a,b/shop^,job:Migrate":   "is part of the URL",
		"# the database # ^service:db crd:a": `start the value with "|"`,
		`crd:a # and ^"service:db"`:          `start the value with "|"`,
		"secret:a key=x,^key=y":              "follows a comma",
		"http://w contains=a,^status=200":    "follows a comma",
		"service:db\n  ^min=2":               "put it on the same line",
		"service:db min=2 ^MIN=3":            "min= is given twice",
		"service:db min=^ 2":                 "min= has no value",
		"service:db min=^0":                  "would pass with nothing ready",
		"service:db min=^-1":                 "not a whole number",
		"service:db min=^all":                "only pod: takes min=all",
		"service:db port=^70000":             "from 1 to 65535",
		"cert:a ^min=1":                      "it takes once=",
		"helm:a version=^1.*":                "is not one version",
		"crd:^istio.io/v1/Gateway":           `did you mean "crd:Gateway.istio.io/v1"?`,
		"crd:^a/":                            "the version is empty",
		"apiservice:^metrics.k8s.io/v1":      `did you mean "apiservice:v1.metrics.k8s.io"?`,
		"webhook:^ns/hook":                   "a webhook has no namespace",
		"webhook:a type=^mutatin":            `did you mean "mutating"?`,
		"rbac:^system:serviceaccount:a:b":    `did you mean "rbac:a/b"?`,
		"rbac:a can=^craete:pods":            `did you mean "create"?`,
		"rbac:a can=^pods:get":               `did you mean "can=get:pods"?`,
		"rbac:a can=^get,crd:b":              "is not VERBS:RESOURCE",
		"rbac:a can=get:pods,^nodes":         "each resource its own can=",
		`rbac:a can=^"get,pod:db"`:           `"pod" is not a verb`,
		"rbac:a can=^get:pods:log":           "each resource its own can=",
		`rbac:a can=^"get:pods,list:nodes"`:  "each resource its own can=",
		`rbac:a can=^"impersonate:users,impersonate:groups"`: "each resource its own can=",
		`rbac:a can=^"get,pod:db,crd:a"`:                     "is not a verb",
		"rbac:a can=use:scc,^servcie:db":                     `did you mean "service:db"?`,
		"rbac:a can=^impersonate:user-info":                  "names no resource",
		"rbac:a can=^impersonate-on:user-info:list":          "names no resource",
		"rbac:a can=^impersonate-on:user-info:lisst:pods":    `did you mean "impersonate-on:user-info:list"?`,
		"rbac:a can=^a::b:pods":                              "is not a verb",
		"^rbac:a name=b":                                     "add can=",
		"^rbac:Ann subject=user":                             "add can=",
		"rbac:^ann@example.com can=get:pods":                 "add subject=user",
		"rbac:Ann can=^craete:pods subject=user":             `did you mean "create"?`,
		"rbac:^${OWNER} subject=user can=get:pods":           "not filled in",
		"^rbac:a in=b":                                       "add can=",
		"pod:db in=^data":                                    `did you mean "pod:data/db"?`,
		"^pod:db min=2":                                      "could never hold",
		"pod:env ^in (a,b)":                                  "needs quotes",
		"pod:app ^= db":                                      "needs quotes",
		"pod:app=db ^tier=a":                                 "labels are joined by commas",
		`pod:^"app=db`:                                       "quote is not closed",
		`pod:^""`:                                            "has no target",
		"^daemonset:a node=same min=2":                       "keep one",
		"^daemonset:a node=same once=true":                   "every node",
		"^job:* once=true":                                   "a name or a selector",
		"deployment:^web-*":                                  "only for a whole name",
		"deployment:^*/web":                                  "only for a whole name",
		"deployment:^app=web":                                "add selector=",
		"deployment:web selector=^a=b":                       `write "*" for the name`,
		"pod:a=b in=^*":                                      `only with "*"`,
		"job:a min=^2":                                       `counts the matches of "*"`,
		"object:^*":                                          "say which resource",
		"object:pvc/a/* in=^b":                               "only once",
		"^manifest:a.yaml":                                   "wait --print",
		"^object:pvc/a exists=true condition=Ready":          "only one of",
		"object:^pvc":                                        "is not RESOURCE[.GROUP]/",
		"object:pvc/a exists=^false":                         `did you mean "absent:pvc/a"?`,
		"object:pvc/a condition=^Ready=Ture":                 `did you mean "True"?`,
		"object:pvc/a cel=a ^== b":                           "a value with spaces needs quotes",
		`object:pvc/a cel="a == "^b""`:                       "quotes have no escapes",
		"absent:^pods/":                                      "the name is empty",
		"tcp:^db":                                            "is not HOST:PORT",
		"tcp:^db:0":                                          "from 1 to 65535",
		"tcp:^::1:80":                                        "needs brackets",
		"tcp:^10.0.0.256:80":                                 "not a host name or IP address",
		"tcp:^data/db:80":                                    `did you mean "tcp:db.data:80"?`,
		"redis:^6379":                                        `did you mean "redis://redis:6379" or "tcp:redis:6379"?`,
		"postgres:^db:5432":                                  `did you mean "postgres://db:5432"?`,
		"kafka:^a:9092,b:9092":                               `did you mean "kafka://a:9092,b:9092"?`,
		"^k-0.k:9092,k-1.k:9092":                             `did you mean "kafka://k-0.k:9092,k-1.k:9092"?`,
		"kafka://a:9092, ^b:9092":                            "joined by commas, with no space",
		"^SASL_SSL://a:9093":                                 "write kafka:// in place of SASL_SSL://, and add tls=true",
		"^jdbc:postgresql://db/shop":                         "write postgres:// in place of jdbc:postgresql://",
		"^mysql+pymysql://db/shop":                           "write mysql:// in place of",
		"^$(DATABASE_URL)":                                   "as in postgres:$(DATABASE_URL)",
		"postgres:^//${HOST}/a":                              "is written $(NAME)",
		"redis://a password=^$REDIS_PASSWORD":                "write a variable as $(NAME)",
		"redis:^//a/cache":                                   "the number of a database",
		"grpc:^//api":                                        "has no port",
		"kafka:^//a/orders":                                  "topic=",
		"postgres://db ca=^$(CA)":                            "write the path out",
		"postgres:^//db?sslrootcert=$(CA)":                   "write the path out",
		"^https://w key=/k":                                  "add cert=",
		"https://w header=^X-Token":                          `header="NAME: VALUE"`,
		"https://w matches=^(":                               "missing closing )",
		"https://w matches=^a*":                              "matches any body",
		"^http://w method=head contains=a":                   "no body to search",
		"exec:^airflow db check":                             "needs quotes",
		"exec:^curl http://a":                                "needs quotes",
		`exec:^"true && false"`:                              "sh -c",
		`exec:^"check $HOST"`:                                "write a variable as $(NAME)",
		`exec:^"A=b check"`:                                  "cannot start with NAME=VALUE",
		"dns:^10.0.0.1":                                      "would pass at once",
		"dns:^db:53":                                         `did you mean "tcp:db:53"?`,
		"http:^web/healthz":                                  "write http://HOST",
		"http:^///healthz":                                   "no valid host",
		"http:^//web:99999":                                  "port is not a number",
		"http:^//web:/a":                                     "port is not a number",
		"http:^//web/%zz":                                    "%-escape",
		"http:^//web:80,cdr:a":                               "put a space after the comma",
		"http://w status=^6xx":                               "not a status code",
		"http://w ^insecure":                                 "write insecure=true|false",
		"crd:a # and then ^service:db\n":                     `start the value with "|"`,
		"^[crd:a":                                            `does not end with "]"`,
		`["crd:^\q"]`:                                        "not a JSON escape",
		"crd:é^\x1b[2J":                                      `invisible character '\x1b'`,
		"crd:a^\u202e":                                       `invisible character '\u202e'`,
		"crd:^\xff":                                          "not valid UTF-8",
	} {
		before, after, _ := strings.Cut(marked, "^")
		lines := strings.Split(before, "\n")
		_, err := requires.Parse(before + after)
		var got *requires.Error
		if assert.ErrorAs(t, err, &got, "%q", marked) {
			assert.Contains(t, got.Message, want, "%q", marked)
			assert.Equal(t, [2]int{len(lines), len([]rune(lines[len(lines)-1])) + 1}, [2]int{got.Line, got.Column}, "%q", marked)
		}
	}
}

func TestNothingToWaitForIsAnError(t *testing.T) {
	for _, text := range []string{"", " \n", ",", "[]", `[""]`, "- \n", "# crd:a"} {
		_, err := requires.Parse(text)
		assert.ErrorContains(t, err, "no requirement is given", "%q", text)
	}
}

func TestErrorsKeepPasswordsAndStayShort(t *testing.T) {
	for _, text := range []string{
		"http://u:hunter2@web:99999", "http://u:hunter2/x@web", "http://u:hunter2 x@web", "http://u:x hunter2@web", "htp://u:hunter2@web",
		"postgres://u:hunter2@db:0", "postgres://u:1/hunter2@db", "jdbc:mysql://db?password=hunter2", "redis://a password=x hunter2",
		"redis://a password=x hunter2=y", "http://w header=A:x hunter2", "tcp:postgres://u:hunter2@db:1", "tcp://u:hunter2@db:1", "tcp:u:hunter2@db:1", "u:hunter2@db",
		"tcp://u:hunter2,x@db:1", "tcp:u:hunter2;x@db:1", "http//u:hunter2@web", "http//u:hunter2,x@web",
		"service:http://u:hunter2@web", "service:db port=http://u:hunter2@web", "service:db port=http://u:hunter2,x@web", "dns://u:hunter2@web",
		"crd:" + strings.Repeat("!", 16000), strings.Repeat("x", 16000) + ":a", strings.Repeat("x", 1<<20),
	} {
		_, err := requires.Parse(text)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2", text)
		assert.Less(t, len(err.Error()), 500)
	}
}

func TestRedactedHidesWhatIsWrittenOut(t *testing.T) {
	for text, want := range map[string]string{
		"redis://a password=hunter2":                                                          "redis://a password=xxxxx",
		"redis://a password=$(P)":                                                             "redis://a password=$(P)",
		"postgres://u:hunter2@a,b/c?sslmode=require&PassWord=hunter2":                         "postgres://u:xxxxx@a,b/c?sslmode=require&PassWord=xxxxx",
		`http://w header="Key: hunter2" header="Host: a" header="Authorization: Bearer $(T)"`: `http://w header="Key: xxxxx" header="Host: a" header="Authorization: Bearer $(T)"`,
	} {
		got, err := requires.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, got[0].Redacted())
		assert.Equal(t, text, got[0].String())
	}
}
