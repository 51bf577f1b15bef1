// Package sandbox runs a program as the root of a new user namespace, under an unprivileged host ID
// and with its own mounts, processes and network. A kubelet or container runtime that had the
// machine's real root would rewrite machine-wide settings and cgroups.
package sandbox

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// idCount covers the user IDs that images commonly use, 65532 and 65534 among them.
const idCount = 65536

// identity is what a process can see of who it is.
type identity struct {
	uidMap, gidMap string // as in /proc/self
	uid, gid, pid  int
}

// confined returns nil only for the first process of a sandbox, once it is the sandbox's root.
func (id identity) confined() error {
	if err := excludesHostRoot(id.uidMap); err != nil {
		return fmt.Errorf("uid_map: %w", err)
	}
	if err := excludesHostRoot(id.gidMap); err != nil {
		return fmt.Errorf("gid_map: %w", err)
	}
	if id.uid != 0 || id.gid != 0 {
		return fmt.Errorf("running as %d:%d, not as the namespace's root", id.uid, id.gid)
	}
	if id.pid != 1 {
		return fmt.Errorf("running as process %d, not as the first of its namespace", id.pid)
	}
	return nil
}

func excludesHostRoot(idMap string) error {
	mapsRoot := false
	for line := range strings.Lines(idMap) {
		var inside, outside, count uint32
		if _, err := fmt.Sscanln(line, &inside, &outside, &count); err != nil || count == 0 {
			return fmt.Errorf("cannot read the line %q", line)
		}
		if outside == 0 {
			return errors.New("the host's ID 0 is mapped")
		}
		mapsRoot = mapsRoot || inside == 0
	}
	if !mapsRoot {
		return errors.New("ID 0 is not mapped")
	}
	return nil
}

// subordinateRange finds where a large enough range of the user's starts, in the text of /etc/subuid or /etc/subgid.
func subordinateRange(text, name string, uid int) (int, bool) {
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 3 || fields[0] != name && fields[0] != strconv.Itoa(uid) {
			continue
		}
		start, startErr := strconv.Atoi(fields[1])
		count, countErr := strconv.Atoi(fields[2])
		if startErr == nil && countErr == nil && start > 0 && count >= idCount-1 {
			return start, true
		}
	}
	return 0, false
}
