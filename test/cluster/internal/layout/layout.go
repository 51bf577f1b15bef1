// Package layout is what the two sides of the built-in cluster's sandbox agree on.
package layout

// Files in a cluster's state folder.
const (
	CACert    = "ca.crt"
	AdminCert = "admin.crt"
	AdminKey  = "admin.key"
	Logs      = "log"
)

// Files that the first node inherits.
const (
	APIListenerFD = 3 // a socket on the host's loopback address
	LockFD        = 4 // held for as long as the cluster lives
)

// What the node program may be told to be.
const (
	RoleOnly   = "only"
	RoleFirst  = "first"
	RoleSecond = "second"
)

const (
	NodeName   = "node"
	PauseImage = "local.test/pause:1"
	APIPort    = "6443"
)

// Node is where a node is found. Each has an API server.
type Node struct {
	Name     string
	IP       string // on its pods' bridge
	PodRange string
	LinkIP   string // on the link to the other node
	// ControlSocket is in the state folder, and the names of its logs there begin with LogPrefix.
	ControlSocket, LogPrefix string
}

// The first node also runs etcd, the controllers and DNS. Only the large shape has the second.
var (
	First  = Node{Name: NodeName, IP: "10.244.0.1", PodRange: "10.244.0.0/16", LinkIP: "10.243.0.1", ControlSocket: "control.sock"}
	Second = Node{Name: "node-2", IP: "10.245.0.1", PodRange: "10.245.0.0/16", LinkIP: "10.243.0.2", ControlSocket: "node-2.sock", LogPrefix: "node-2-"}
)

// APIServer is the address of the node's own.
func (n Node) APIServer() string { return n.IP + ":" + APIPort }

// Pinned are the programs that the node finds in its state folder's bin.
var Pinned = []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy", "coredns"}
