// Package layout is what the two sides of the built-in cluster's sandbox agree on.
package layout

// Files in a cluster's state folder.
const (
	ControlSocket = "control.sock"
	CACert        = "ca.crt"
	AdminCert     = "admin.crt"
	AdminKey      = "admin.key"
	Logs          = "log"
)

// Files that the node inherits.
const (
	APIListenerFD = 3 // a socket on the host's loopback address
	LockFD        = 4 // held for as long as the cluster lives
)

const (
	NodeName   = "node"
	PauseImage = "local.test/pause:1"
)

// Pinned are the programs that the node finds in its state folder's bin.
var Pinned = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns"}
