package gates

import "slices"

// NodeLocal qualifies a Ready result about something that works only from some nodes.
type NodeLocal struct {
	// Nodes are those from which it works, in order.
	Nodes []string
	// Elsewhere is the obstacle on any other node.
	Elsewhere Blocker
	// Unplaced is the obstacle, if there is one, for a waiter whose node is not known.
	Unplaced *Blocker
}

// Includes reports whether it works from a node.
func (l *NodeLocal) Includes(node string) bool {
	_, found := slices.BinarySearch(l.Nodes, node)
	return found
}

// BlockersOn returns what holds a waiter on a node, or with no node. l may be nil.
func (l *NodeLocal) BlockersOn(node string) []Blocker {
	switch {
	case l == nil:
	case node == "" && l.Unplaced != nil:
		return []Blocker{*l.Unplaced}
	case node != "" && !l.Includes(node):
		return []Blocker{l.Elsewhere}
	}
	return nil
}
