package names

// NamespaceLabel is a label with which an administrator turns something on for one namespace.
type NamespaceLabel struct{ Key, Value string }

var (
	// Policies lets policies act on the namespace's new pods.
	Policies = NamespaceLabel{Prefix + "policies", "enabled"}
	// AppAccess lets its pods' checks use the app's variables, files and image.
	AppAccess = NamespaceLabel{Prefix + "app-access", "enabled"}
	// Public lets any pod ask whether the namespace, or a release or workload in it, is ready.
	Public = NamespaceLabel{Prefix + "public", "true"}

	// NamespaceLabels has them all.
	NamespaceLabels = []NamespaceLabel{Policies, AppAccess, Public}
)

// In reports whether a namespace's labels turn it on.
func (l NamespaceLabel) In(labels map[string]string) bool { return labels[l.Key] == l.Value }

// IsMistaken is true of a value that neither turns it on nor plainly means off.
func (l NamespaceLabel) IsMistaken(value string) bool {
	return value != l.Value && value != "false" && value != "disabled"
}

func (l NamespaceLabel) String() string { return l.Key + "=" + l.Value }

// Command sets the label, whatever value it has now.
func (l NamespaceLabel) Command(namespace string) string {
	return "kubectl label namespace " + namespace + " " + l.String() + " --overwrite"
}
