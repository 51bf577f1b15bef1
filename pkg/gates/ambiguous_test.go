package gates_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ready.io/readygate/pkg/gates"
)

// serve defines a resource, of kind Backup and short name b$NS, in the group GROUP.$NS.example.com.
func (w *world) serve(plural, group, scope string) {
	w.Helper()
	name := plural + "." + group + ".$NS.example.com"
	w.create("apiextensions.k8s.io/v1 CustomResourceDefinition "+name,
		"spec: {group: %s.$NS.example.com, scope: %s, names: {plural: %s, kind: Backup, shortNames: [b$NS]}, %s}", group, scope, plural, servesV1)
	w.settles("crd:"+name, "")
}

func (w *world) noted(result gates.Result, warning bool, text string) {
	w.Helper()
	require.NotEmpty(w, result.Notes)
	last := result.Notes[len(result.Notes)-1]
	assert.Equal(w, "AmbiguousResource", last.Reason)
	assert.Equal(w, warning, last.Warning)
	assert.Contains(w, last.Message, w.expand(text))
}

func TestAbsentLooksInEveryGroup(t *testing.T) {
	w := newWorld(t)
	w.serve("backups$NS", "a", "Namespaced")
	w.serve("backups$NS", "b", "Namespaced")
	for _, group := range []string{"b", "a"} {
		backup := w.create(group+".$NS.example.com/v1 Backup nightly", "")
		w.held("absent:backups$NS/nightly", "StillExists")
		w.held("absent:b$NS/nightly", "StillExists")
		w.remove(backup)
		w.noted(w.released("absent:backups$NS/nightly"), true, "backups$NS.b.$NS.example.com")
	}
	w.create("b.$NS.example.com/v1 Backup nightly", "")
	assert.Empty(t, w.released("absent:backups$NS.a.$NS.example.com/nightly").Notes)
}

func TestAnotherGroupObeysTheTenancyRules(t *testing.T) {
	w := newWorld(t)
	w.serve("backups$NS", "a", "Namespaced")
	w.serve("backups$NS", "b", "Cluster")
	const absent = "absent:backups$NS/nightly"
	before := w.held(absent, "CrossNamespaceNotAllowed", "backups$NS.b.$NS.example.com")
	assert.Contains(t, before.Hint, "write the group that you mean")
	w.create("b.$NS.example.com/v1 Backup nightly", "")
	assert.Equal(t, before, w.check(absent))
	w.policy.AllowCrossNamespace = true
	w.held(absent, "StillExists", "backups$NS.b.$NS.example.com")

	w.create(rbacV1+"Role r", "rules: [{verbs: [get], apiGroups: [a.$NS.example.com], resources: ['*']}]")
	w.bind("RoleBinding b", "Role r", "{kind: User, name: $NS}")
	w.connect(server.As(w.ns))
	w.settles("absent:backups$NS.a.$NS.example.com/nightly", "")
	w.held(absent, "Forbidden", "backups$NS.b.$NS.example.com")
	w.create("a.$NS.example.com/v1 Backup nightly", "")
	w.noted(w.released("object:backups$NS/nightly exists=true"), true, "was not checked")
}

func TestObjectAndCanSayWhichGroupTheyTook(t *testing.T) {
	w := newWorld(t)
	w.serve("backups$NS", "a", "Namespaced")
	w.serve("backups$NS", "b", "Namespaced")
	const object, can = "object:backups$NS/nightly condition=Ready", "rbac:default can=get:backups$NS"
	other := w.create("b.$NS.example.com/v1 Backup nightly", "")
	assert.Contains(t, w.held(object, "NotFound").Hint, w.expand("backups$NS.b.$NS.example.com"))
	w.status(w.create("a.$NS.example.com/v1 Backup nightly", ""), isReady)
	w.noted(w.released(object), true, "backups$NS.b.$NS.example.com")
	w.status(other, "conditions: [{type: Ready, status: 'False'}]")
	w.held(object, "ConditionNotMet", "backups$NS.b.$NS.example.com")
	w.status(other, isReady)
	w.released(object)
	w.status(other, "conditions: null, phase: Creating")
	w.held("object:backups$NS/nightly", "InProgress", "backups$NS.b.$NS.example.com")

	assert.Contains(t, w.held(can, "PermissionDenied").Hint, w.expand("backups$NS.b.$NS.example.com"))
	w.create(rbacV1+"Role r", "rules: [{verbs: [get], apiGroups: [a.$NS.example.com], resources: ['*']}]")
	w.bind("RoleBinding b", "Role r", theAccount)
	w.noted(w.settles(can, ""), true, "backups$NS.b.$NS.example.com")
}

func TestABuiltInResourceKeepsItsName(t *testing.T) {
	w := newWorld(t)
	assert.Empty(t, w.released("absent:events/x").Notes)
	w.serve("podtemplates", "a", "Namespaced")
	w.create("a.$NS.example.com/v1 Backup x", "")
	w.noted(w.released("absent:podtemplates/x"), false, "podtemplates.a.$NS.example.com")
	assert.Empty(t, w.released("absent:podtemplates.v1/x").Notes)
}
