package requires_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/requires"
)

type req = requires.Requirement

func spell(list []req) string {
	lines := make([]string, len(list))
	for i, r := range list {
		lines[i] = r.String()
	}
	return strings.Join(lines, "\n")
}

var canonical = map[string]req{
	"rbac:editor": {Kind: requires.RBAC, Name: "editor"},
	"rbac:a/editor can=get,list:pods/log can=*:tfjobs.kubeflow.org in=*": {Kind: requires.RBAC, Namespace: "a", Name: "editor", RBAC: requires.RBACOptions{In: "*", Can: []requires.Permission{
		{Verbs: []string{"get", "list"}, Resource: "pods", Subresource: "log"}, {Verbs: []string{"*"}, Resource: "tfjobs.kubeflow.org"},
	}}},
	"rbac:oidc:Ann@example.com subject=user can=get:cm name=a in=b": {Kind: requires.RBAC, Name: "oidc:Ann@example.com", RBAC: requires.RBACOptions{Subject: "user",
		ResourceName: "a", In: "b", Can: []requires.Permission{{Verbs: []string{"get"}, Resource: "cm"}}}},
	`rbac:"/CN=Ops, EU" subject=group can=impersonate:userextras/a.io/b name="c d"`: {Kind: requires.RBAC, Name: "/CN=Ops, EU", RBAC: requires.RBACOptions{Subject: "group",
		ResourceName: "c d", Can: []requires.Permission{{Verbs: []string{"impersonate"}, Resource: "userextras", Subresource: "a.io/b"}}}},
	"crd:AuthorizationPolicy.security.istio.io/v1beta1":                   {Kind: requires.CRD, Name: "AuthorizationPolicy.security.istio.io", Version: "v1beta1"},
	"webhook:m.kb.io probe=handshake":                                     {Kind: requires.Webhook, Name: "m.kb.io", Webhook: requires.WebhookOptions{HandshakeOnly: true}},
	"webhook:m.kb.io type=mutating probe=endpoints":                       {Kind: requires.Webhook, Name: "m.kb.io", Webhook: requires.WebhookOptions{Type: "mutating", EndpointsOnly: true}},
	"apiservice:v1beta1.metrics.k8s.io":                                   {Kind: requires.APIService, Name: "v1beta1.metrics.k8s.io"},
	"service:data/db min=2 port=sql":                                      {Kind: requires.Service, Namespace: "data", Name: "db", Min: 2, Port: "sql"},
	"deployment:web min=3":                                                {Kind: requires.Deployment, Name: "web", Min: 3},
	"statefulset:db":                                                      {Kind: requires.StatefulSet, Name: "db"},
	"daemonset:kube-system/cni node=same":                                 {Kind: requires.DaemonSet, Namespace: "kube-system", Name: "cni", SameNode: true},
	"pod:data/db-0":                                                       {Kind: requires.Pod, Namespace: "data", Name: "db-0"},
	"pod:app.kubernetes.io/name=db,type!=spare in=data min=all":           {Kind: requires.Pod, Namespace: "data", Selector: "app.kubernetes.io/name=db,type!=spare", All: true},
	`pod:"tier in (a, b),!canary"`:                                        {Kind: requires.Pod, Selector: "tier in (a, b),!canary"},
	`pod:"app=db,min=2"`:                                                  {Kind: requires.Pod, Selector: "app=db,min=2"},
	`job:"migration"`:                                                     {Kind: requires.Job, Selector: "migration"},
	"job:migrate on-failure=fail":                                         {Kind: requires.Job, Name: "migrate", OnFailure: "fail"},
	"configmap:settings key=a,B_c":                                        {Kind: requires.ConfigMap, Name: "settings", Keys: []string{"a", "B_c"}},
	"secret:tls key=tls.crt":                                              {Kind: requires.Secret, Name: "tls", Keys: []string{"tls.crt"}},
	"certificate:web":                                                     {Kind: requires.Certificate, Name: "web"},
	"object:Kafka.strimzi.io/data/main condition=Ready":                   {Kind: requires.Object, Resource: "Kafka.strimzi.io", Namespace: "data", Name: "main", Test: requires.Test{Condition: "Ready", ConditionStatus: "True"}},
	"object:nodes/a condition=DiskPressure=False":                         {Kind: requires.Object, Resource: "nodes", Name: "a", Test: requires.Test{Condition: "DiskPressure", ConditionStatus: "False"}},
	"helm:a/b version=v1.2.3-rc.1+abc":                                    {Kind: requires.Helm, Namespace: "a", Name: "b", Version: "v1.2.3-rc.1+abc"},
	`object:pvc/a cel="x == 'b, crd:c' # d"`:                              {Kind: requires.Object, Resource: "pvc", Name: "a", Test: requires.Test{CEL: "x == 'b, crd:c' # d"}},
	`object:pvc/a cel="'a' == "'"b"'`:                                     {Kind: requires.Object, Resource: "pvc", Name: "a", Test: requires.Test{CEL: `'a' == "b"`}},
	"object:clusterroles/system:job:x exists=true":                        {Kind: requires.Object, Resource: "clusterroles", Name: "system:job:x", Test: requires.Test{Exists: true}},
	`object:a/b cel="status.up" generation=ignore`:                        {Kind: requires.Object, Resource: "a", Name: "b", Test: requires.Test{CEL: "status.up", IgnoreGeneration: true}},
	"absent:rolebindings/a/system:leader":                                 {Kind: requires.Absent, Resource: "rolebindings", Namespace: "a", Name: "system:leader"},
	"tcp:dns:53":                                                          {Kind: requires.TCP, Address: "dns:53"},
	"tcp:[2001:db8::1]:5432":                                              {Kind: requires.TCP, Address: "[2001:db8::1]:5432"},
	"dns:db.data.svc.":                                                    {Kind: requires.DNS, Name: "db.data.svc."},
	`http:"//[::1]:80/a,crd:b;c?d=$(E)#f"`:                                {Kind: requires.HTTP, Address: "http://[::1]:80/a,crd:b;c?d=$(E)#f"},
	`https://u:p@web/ status=200,401 contains='"ok": true' insecure=true`: {Kind: requires.HTTPS, Address: "https://u:p@web/", HTTP: requires.HTTPOptions{Status: []string{"200", "401"}, Contains: `"ok": true`}, TLS: requires.TLSOptions{Insecure: true}},
	"object:kafkas/events on-failure=fail":                                {Kind: requires.Object, Resource: "kafkas", Name: "events", OnFailure: "fail"},
	"object:kafkas/* condition=Ready selector=a=b,c!=d in=* min=2":        {Kind: requires.Object, Resource: "kafkas", Name: "*", Namespace: "*", Selector: "a=b,c!=d", Min: 2, Test: requires.Test{Condition: "Ready", ConditionStatus: "True"}},
	`deployment:* selector="tier in (a,b)" in=shop on-failure=start`:      {Kind: requires.Deployment, Name: "*", Namespace: "shop", Selector: "tier in (a,b)", OnFailure: "start"},
	"pod:*":                                          {Kind: requires.Pod, Name: "*"},
	"job:* selector=step=1 min=3":                    {Kind: requires.Job, Name: "*", Selector: "step=1", Min: 3},
	`pod:"selector=a,b=c"`:                           {Kind: requires.Pod, Selector: "selector=a,b=c"},
	`pod:"b=c,selector=a"`:                           {Kind: requires.Pod, Selector: "b=c,selector=a"},
	"absent:pods/* selector=app=old":                 {Kind: requires.Absent, Resource: "pods", Name: "*", Selector: "app=old"},
	"namespace:kubeflow on-failure=wait":             {Kind: requires.Namespace, Name: "kubeflow", OnFailure: "wait"},
	"helm:data/postgres":                             {Kind: requires.Helm, Namespace: "data", Name: "postgres"},
	`manifest:"my operator" recursive=true`:          {Kind: requires.Manifest, Name: "my operator", Manifest: requires.ManifestOptions{Recursive: true}},
	"manifest:overlays/ci kustomize=true":            {Kind: requires.Manifest, Name: "overlays/ci", Manifest: requires.ManifestOptions{Kustomize: true}},
	"job:migrate image=same container=web once=true": {Kind: requires.Job, Name: "migrate", SameImage: true, Container: "web", Once: true},
	`job:"once=true,image=same"`:                     {Kind: requires.Job, Selector: "once=true,image=same"},
	"webhook:m.kb.io on-missed=refuse":               {Kind: requires.Webhook, Name: "m.kb.io", Webhook: requires.WebhookOptions{RefuseIfMissed: true}},
	`dryrun:"my file.yaml"`:                          {Kind: requires.DryRun, Name: "my file.yaml"},

	"tcp:$(DB_HOST):$(DB_PORT) container=web": {Kind: requires.TCP, Address: "$(DB_HOST):$(DB_PORT)", Container: "web"},
	"dns:$(POD).db":       {Kind: requires.DNS, Name: "$(POD).db"},
	"http:$(API)/healthz": {Kind: requires.HTTP, Address: "http:$(API)/healthz"},
	`https://$(HOST):8200/v1 method=PUT body="{}" header="X-Token: $(T)" matches="^a+$" ca=/tls/ca.crt cert=/c key=/k`: {Kind: requires.HTTPS,
		Address: "https://$(HOST):8200/v1", HTTP: requires.HTTPOptions{Method: "PUT", Body: "{}", Headers: []string{"X-Token: $(T)"}, Matches: "^a+$"}, TLS: requires.TLSOptions{CAFile: "/tls/ca.crt", CertFile: "/c", KeyFile: "/k"}},
	`postgres:$(URL) query="select 1 > 0" role=primary`: {Kind: requires.Postgres, Address: "postgres:$(URL)", Server: requires.ServerOptions{Query: "select 1 > 0", Primary: true}},
	"postgres://u:$(P)@a,b:5433/shop?sslmode=require":   {Kind: requires.Postgres, Address: "postgres://u:$(P)@a,b:5433/shop?sslmode=require"},
	`mysql://db/shop user=app password="a b"`:           {Kind: requires.MySQL, Address: "mysql://db/shop", Login: requires.Login{User: "app", Password: "a b"}},
	"redis://cache/1 password=$(P)":                     {Kind: requires.Redis, Address: "redis://cache/1", Login: requires.Login{Password: "$(P)"}},
	"rediss://[::1] insecure=true":                      {Kind: requires.RedisTLS, Address: "rediss://[::1]", TLS: requires.TLSOptions{Insecure: true}},
	"mongodb://a,b/?replicaSet=rs0":                     {Kind: requires.MongoDB, Address: "mongodb://a,b/?replicaSet=rs0"},
	"mongodb+srv://db.example.com":                      {Kind: requires.MongoDBSRV, Address: "mongodb+srv://db.example.com"},
	"redis://s:26379 password-file=/p master=main server-name=cache attempt-timeout=9s": {Kind: requires.Redis, Address: "redis://s:26379", AttemptTimeout: 9 * time.Second,
		Login: requires.Login{PasswordFile: "/p"}, Server: requires.ServerOptions{Master: "main"}, TLS: requires.TLSOptions{ServerName: "cache"}},
	"postgres:///shop?host=db&port=$(PORT)": {Kind: requires.Postgres, Address: "postgres:///shop?host=db&port=$(PORT)"},
	"http://web status=200,4xx":             {Kind: requires.HTTP, Address: "http://web", HTTP: requires.HTTPOptions{Status: []string{"200", "4xx"}}},
	"tcp:db:1 attempt-timeout=1s":           {Kind: requires.TCP, Address: "db:1", AttemptTimeout: time.Second},
	"amqp://mq/%2f":                         {Kind: requires.AMQP, Address: "amqp://mq/%2f"},
	"amqps://mq":                            {Kind: requires.AMQPTLS, Address: "amqps://mq"},
	"kafka://kafka:9092,kafka:9093 sasl=plain topic=a,$(B) tls=true":   {Kind: requires.Kafka, Address: "kafka://kafka:9092,kafka:9093", Server: requires.ServerOptions{SASL: "plain", Topics: []string{"a", "$(B)"}}, TLS: requires.TLSOptions{Enabled: true}},
	"grpc://api:50051/shop.Cart":                                       {Kind: requires.GRPC, Address: "grpc://api:50051/shop.Cart"},
	"grpcs://api":                                                      {Kind: requires.GRPCTLS, Address: "grpcs://api"},
	`exec:"sh -c 'a && b' '' $(X)" attempt-timeout=2m0s container=web`: {Kind: requires.Exec, Container: "web", Exec: requires.ExecOptions{Command: []string{"sh", "-c", "a && b", "", "$(X)"}}, AttemptTimeout: 2 * time.Minute},
}

func TestEveryKind(t *testing.T) {
	covered := map[requires.Kind]bool{}
	for text, want := range canonical {
		got, err := requires.ParseArgs([]string{text})
		require.NoError(t, err, text)
		assert.Equal(t, []req{want}, got)
		assert.Equal(t, text, want.String())
		assert.Equal(t, want.Address != "" || want.Kind == requires.DNS || want.Kind == requires.Exec, want.InPod(), text)
		covered[want.Kind] = true
	}
	for _, kind := range requires.Kinds() {
		assert.True(t, covered[kind], "no case for %s", kind)
	}
}

func TestAsPeopleTypeIt(t *testing.T) {
	for want, spellings := range map[string][]string{
		"crd:a\nservice:db min=2": {
			"crd:a,service:db min=2", "crd:a;service:db min=2", "crd:a service:db min=2\n",
			"CRD : a , Svc: db  MIN=2 ,", "crds:a,,services:db\tmin=2;", "\r\ncrd:a\r\n\r\nservice:db min=2\r\n", "crd:a\rservice:db min=2",
			"- crd:a\n- service:db min=2", "- crd:a - service:db min=2", "- crd:a\n- \n-\n- \"\"\n- null\n- 'service:db min=2'",
			"\ufeffcrd:a,\u00a0service:db\u00a0min=2\u200b", "crd:a, service:db min=2, crd:a, svc:db min=2",
			"# first\ncrd:a # replaces crd:old\n# crd:gone\nservice:db min=2 # it's last",
			"crd:a service:db min=2 # crd:gone", "crd:a service:db min=2 # see https://example.com",
			`["crd:a", "", null, "service:db min\u003d2"]`, "[\n  \"crd:a\",\n  \"service:db min=2\"\n]\n",
			"[crd:a service:db min=2]", "['crd:a', 'service:db min=2']", "“crd:a, service:db min=2”",
		},
		"rbac:a can=get,list:pods\npod:b": {
			"rbac:a can=get,list:pods,pod:b", "rbac:a CAN=GET , list : pods , po:b", "rbac:a can=get,list,get:pods can=get,list:pods pod:b",
		},
		"pod:app=db,tier=a in=data\njob:b": {
			"pod:app=db,tier=a in=data,job:b", "pods: app=db , tier=a in=data job:b on-failure=WAIT", "pod:‘app=db,tier=a’ in=data;job:b",
		},
		"rbac:a can=impersonate:user-info:users\npod:b": {"rbac:a can=impersonate:user-info:users,pod:b", `rbac:a can="Impersonate:User-Info : users" pod:b`},
		`rbac:a can="impersonate-on:user-info:get,watch,associated-node:update:pods"` + "\npod:b": {
			"rbac:a can=impersonate-on:user-info:get,watch, associated-node:update:pods,pod:b",
		},
		`rbac:a can="acme:read,acme:write:pods"`:       {`rbac:a can='acme:read, acme:write:pods'`},
		"rbac:a can=impersonate:serviceaccount\npod:b": {"rbac:a can=impersonate:serviceaccount,pod:b"},
		"rbac:A/b subject=user can=get,list:pods":      {"rbac:A/b can=get, list:pods SUBJECT=User", `rbac:"A/b" subject=user can=get,list:pods`},
		"pod:app=db\ncrd:b":                            {"pod:app=db,crd:b", "pod:app=db, CRD : b", "pod:app=db,\ncrd:b", "pod:app=db, # why\ncrd:b"},
		`pod:"env in (a,b)"`:                           {"pod:'env in (a,b)'", "pod:“env\u00a0in  (a,b)”", `["pod:\"env in (a,b)\""]`},
		"secret:a key=x,y\ncrd:b":                      {"secret:a key=x key=y,crd:b", "secret:a key=x, y, x, crd:b"},
		"tcp:db:5432":                                  {"TCP:DB:5432", "tcp : db : 5432", "tcp:db: 05432,", "tcp://db:5432", "tcp://db:5432/"},
		"postgres://db\nredis://a,b":                   {"PostgreSQL://db,valkey://a,b", "postgres://db role=any; redis://a,b,"},
		"exec:\"check --all\"\ncrd:b":                  {"exec:'check  --all', crd:b", "exec: “check '--all'” crd:b"},
		"exec:\"/check\"\ncrd:b":                       {"exec:/check, crd:b", "exec:/check # why\ncrd:b"},
		`http://w contains="db:up,redis:up,size=1"`:    {"http://w contains=db:up,redis:up,size=1", "http://w contains=db:up,redis:up,size=1 # was redis:6379"},
		"http://web/a,b#c\ncrd:b":                      {"HTTP://web/a,b#c, crd:b", "http://web/a,b#c insecure=false;crd:b", `["http:\/\/web\/a,b#c","crd:b"]`},
		"http://w contains=\"a,b\"\ncrd:b":             {"http://w contains=a,b,crd:b", "http://w contains=a,b, crd:b", "http://w contains='a,b';crd:b"},
		`http://w contains="😀"`:                        {"http://w contains=😀", `["http://w contains=\ud83d\ude00"]`},
		"object:a/b condition=Ready":                   {"object:a/b condition=Ready=true", "Object:a/b Condition='Ready'"},
	} {
		for _, text := range spellings {
			got, err := requires.Parse(text)
			if assert.NoError(t, err, "%q", text) {
				assert.Equal(t, want, spell(got), "%q", text)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	var text string
	for i := range 64 {
		text += "crd:a" + strconv.Itoa(i) + "\n"
	}
	got, err := requires.Parse(text + text)
	require.NoError(t, err, "duplicates do not count")
	assert.Len(t, got, 64)
	_, err = requires.Parse(text + "crd:more")
	assert.EqualError(t, err, "line 65, column 1: too many requirements; the limit is 64")

	text += strings.Repeat(" ", 16<<10-len(text))
	_, err = requires.Parse(text)
	require.NoError(t, err)
	_, err = requires.Parse(text + " ")
	assert.ErrorContains(t, err, "the limit is 16 KiB")
	_, err = requires.ParseArgs([]string{text, "crd:a0"})
	assert.ErrorContains(t, err, "the limit is 16 KiB")
}

func TestParseArgs(t *testing.T) {
	for want, spellings := range map[string][][]string{
		"rbac:a can=get:pods\ncrd:b": {
			{"rbac:a", "can=get:pods", "crd:b"}, {"rbac:a can=get:pods, crd:b"}, {"rbac:a", "", "can=get:pods # why", "crd:b"},
		},
		`object:a/b cel="x == 'y z'"`: {
			{"object:a/b", "cel=x == 'y z'"}, {"object:a/b", `cel="x == 'y z'"`}, {"object:a/b", "cel=x ==\n'y z'"},
		},
		`object:a/b cel='"x" == "y"'`:     {{"object:a/b", `cel="x" == "y"`}},
		`http://w contains="# a, crd:b"`:  {{"http://w", "contains=# a, crd:b"}},
		`pod:"env in (a, b)" min=2`:       {{"pod:env in (a, b)", "min=2"}, {`pod:"env in (a, b)" min=2`}},
		`pod:"!canary"`:                   {{"pod:!canary"}},
		"pod:app=db min=2":                {{"pod:app=db min=2"}, {"pod:app=db", "min=2"}},
		"pod:db\ncrd:b":                   {{"pod: db", "crd:b"}, {"pod:db,", "crd:b"}, {"pod:db crd:b"}},
		"dryrun:\"C:\\my f.yaml\"\ncrd:b": {{`dryrun:C:\my f.yaml`, "crd:b"}},
		`exec:"curl http://a"`:            {{"exec:curl http://a"}, {`exec:"curl http://a"`}},
		`mysql://db password="a b"`:       {{"mysql://db", "password=a b"}},
		`dryrun:"-"`:                      {{"dryrun:-"}},
	} {
		for _, args := range spellings {
			got, err := requires.ParseArgs(args)
			if assert.NoError(t, err, "%q", args) {
				assert.Equal(t, want, spell(got), "%q", args)
			}
		}
	}
	_, err := requires.ParseArgs([]string{"crd:a", "servcie:db"})
	assert.EqualError(t, err, `argument 2: unknown kind "servcie"; did you mean "service:db"?`)
	_, err = requires.ParseArgs(nil)
	assert.ErrorContains(t, err, "no requirement is given")
}

func TestSetsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"deploy:shop/*, ns:a":                   "deployment:* in=shop\nnamespace:a",
		`pod:"*" job:'*'`:                       "pod:*\njob:*",
		"Helm:db on-failure=fail":               "helm:db",
		"sts:* selector=a=b, c=d, helm:db":      "statefulset:* selector=a=b,c=d\nhelm:db",
		"object:kafkas/data/* in=data":          "object:kafkas/* in=data",
		"http://web/up,helm:db":                 "http://web/up\nhelm:db",
		"crd:a # made in namespace:b by helm:c": "crd:a",
		"http://web contains=a,namespace:b":     `http://web contains="a,namespace:b"`,
	} {
		got, err := requires.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, spell(got), text)
	}
}
