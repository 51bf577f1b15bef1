package tools

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Busybox is where Debian's busybox-static puts its program.
const Busybox = "/bin/busybox"

// ClusterPackages are the Debian packages that the built-in cluster needs.
var ClusterPackages = []string{
	"containerd", "runc", "containernetworking-plugins", "nftables", "iptables", "conntrack",
	"busybox-static", "iproute2", "uidmap",
}

// RacePackages are those that the race detector needs.
var RacePackages = []string{"gcc", "libc6-dev"}

// System makes sure of Debian packages. As root it installs those that are missing; otherwise its
// error gives the command that would.
func System(ctx context.Context, packages ...string) error {
	if len(missing(packages)) == 0 {
		return nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil || os.Geteuid() != 0 {
		return fmt.Errorf("system packages are missing; on Debian, run: sudo apt-get install --no-install-recommends %s",
			strings.Join(missing(packages), " "))
	}
	dir, err := Dir("tools")
	if err != nil {
		return err
	}
	lock, err := Lock(filepath.Join(dir, ".apt.lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	wanted := missing(packages)
	if len(wanted) == 0 {
		return nil
	}
	fmt.Fprintln(os.Stderr, "Installing", strings.Join(wanted, " "))
	install := append([]string{"install", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=300"}, wanted...)
	for _, args := range [][]string{{"update"}, install} {
		// Killing apt-get half-way would leave the package database in need of repair.
		cmd := exec.CommandContext(context.WithoutCancel(ctx), "apt-get", args...)
		// SYSTEMD_OFFLINE keeps the containerd package from starting a daemon as the real root.
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "SYSTEMD_OFFLINE=1")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
	}
	return nil
}

func missing(packages []string) []string {
	return slices.DeleteFunc(slices.Clone(packages), installed)
}

// installed looks for a package's program, so that one from another source will do.
func installed(pkg string) bool {
	program := pkg
	switch pkg {
	case "busybox-static":
		return isStatic(Busybox)
	case "containernetworking-plugins":
		return exists("/usr/lib/cni/bridge")
	case "libc6-dev":
		return exists("/usr/include/stdlib.h")
	case "nftables":
		program = "nft"
	case "iproute2":
		program = "ip"
	case "uidmap":
		program = "newuidmap"
	}
	return slices.ContainsFunc([]string{"/usr/sbin", "/usr/bin", "/sbin", "/bin"}, func(dir string) bool {
		return exists(filepath.Join(dir, program))
	})
}

func isStatic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
